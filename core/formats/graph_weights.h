#pragma once

#include "core/formats/format.h"
#include "core/io/protobuf.h"

#include <map>

namespace cairn {

/// Collects the weights of a graph file. ONNX and MindIR describe a tensor alike, under different field numbers.
class GraphWeights {
public:
    struct Description {
        std::string name;
        std::optional<DType> dtype;
        std::vector<std::int64_t> dims;
        const Storage* bytes = nullptr;
        std::string externalFile;
        std::uint64_t externalOffset = 0;
        bool bigEndian = false;
    };

    explicit GraphWeights(const FormatInput& input) : input_(input), root_(makeContainer(input.arena(), Kind::Dict)) {}

    /// Runs `readModel` over the file, keeping what it added before any truncation.
    Value read(const std::function<void(ProtoMessage&)>& readModel);
    void add(const Description& description);
    void addText(std::string_view key, std::string_view text);

private:
    const FormatInput& input_;
    Value root_;
    std::map<std::string, const Storage*> externalFiles_;
};

/// The data type codes 1 to 16, which both formats share.
std::optional<DType> sharedGraphDType(std::uint64_t code);
/// The numbers of the first fields of a message that is cut short, each with the wire type that it has.
std::vector<ProtoField> leadingFields(std::string_view head);

} // namespace cairn
