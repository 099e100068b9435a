/// Reading the weights of a protobuf graph, for the formats that are one.
#pragma once

#include "core/containers/protobuf.h"
#include "core/formats/format.h"

namespace cairn {

/// One weight of a graph file, as its message describes it.
struct GraphTensor {
    std::string name;
    std::uint64_t typeCode = 0;
    std::optional<DType> dtype; ///< Empty where Cairn does not know the code.
    std::vector<std::int64_t> dims;
    const Storage* bytes = nullptr;
    std::string externalFile;
    std::uint64_t externalOffset = 0;
};

/// ONNX and MindIR both hold a graph that lists its weights, under different field numbers.
struct GraphSchema {
    std::uint64_t textField; ///< Of the model. It is shown as the entry `textKey`.
    std::string_view textKey;
    std::uint64_t graphField;  ///< Of the model.
    std::uint64_t tensorField; ///< Of the graph.
    GraphTensor (*readTensor)(ProtoMessage message, const FormatInput& input);
    std::uint64_t sparseField = 0; ///< Of the graph, where the format has sparse weights.
};

/// A dict of the weights. Those before a truncation are kept, and those that cannot be read are noted as `unread`.
Value readGraphWeights(const FormatInput& input, const GraphSchema& schema);

/// The data type codes 1 to 16, which both formats share.
std::optional<DType> sharedGraphDType(std::uint64_t code);

} // namespace cairn
