#include "core/formats/graphs/graph_weights.h"

#include "core/base/text.h"
#include "core/formats/graphs/refilling.h"
#include "core/storage/path.h"

#include <fmt/format.h>

namespace cairn {
namespace {

/// The numbers of the fields in mind_ir.proto.
enum ModelField { ModelVersion = 5, MainGraph = 7 };
enum GraphField { Parameter = 3 };
enum TensorField { Shape = 1, DataType = 2, Name = 7, RawData = 9, ExternalData = 12, Compression = 16 };
enum ExternalField { Location = 1, Offset = 2 };

bool recognises(const Sample& sample) {
    return sample.head.starts_with('\x0A') && contains(sample.head.substr(0, 32), "\x12\x09MindSpore");
}

std::optional<DType> dtypeOf(std::uint64_t code) {
    constexpr std::uint64_t float64Code = 17;
    constexpr std::uint64_t int4Code = 18;
    if (code == float64Code)
        return DType::Float64;
    return code == int4Code ? DType::Int4 : sharedGraphDType(code);
}

void readExternal(ProtoMessage message, GraphTensor& tensor) {
    while (const auto field = message.next()) {
        if (field->is(Location))
            tensor.externalFile = message.text(*field);
        else if (field->is(Offset, WireType::Varint))
            tensor.externalOffset = field->value;
    }
}

GraphTensor readParameter(ProtoMessage message, const FormatInput& input) {
    GraphTensor tensor;
    bool isCompressed = false;
    while (const auto field = message.next()) {
        if (field->number == Shape)
            message.appendIntegers(*field, tensor.dims, limits::dimensions);
        else if (field->is(DataType, WireType::Varint))
            tensor.typeCode = field->value;
        else if (field->is(Name))
            tensor.name = message.text(*field);
        else if (field->is(RawData))
            tensor.bytes = input.range(field->offset, field->value);
        else if (field->is(ExternalData))
            readExternal(message.message(*field), tensor);
        else if (field->is(Compression, WireType::Varint))
            isCompressed = field->value != 0;
    }
    tensor.dtype = dtypeOf(tensor.typeCode);
    if (isCompressed) {
        tensor.bytes = nullptr;
        tensor.externalFile.clear();
    }
    // The network's own name for it follows that of the graph.
    tensor.name.erase(0, tensor.name.find(':') + 1);
    return tensor;
}

Value read(const FormatInput& input) {
    return readGraphWeights(input, {ModelVersion, "__mindspore_version__", MainGraph, Parameter, readParameter});
}

std::string dataFileName(const std::string& output, std::size_t index) {
    constexpr std::string_view graphEnding = "_graph";
    std::string_view stem = fileStem(output);
    if (stem.ends_with(graphEnding))
        stem.remove_suffix(graphEnding.size());
    return fmt::format("{}_variables/data_{}", stem, index);
}

std::vector<GraphFile> refillGraph(const GraphRefill& refill, const Context& context) {
    return refillProtobufGraph(refill, {"\x0A", dataFileName}, context);
}

} // namespace

extern constexpr Format mindirFormat{
    .name = "mindir",
    .suffixes = {".mindir"},
    .recognises = recognises,
    .read = read,
    .structure = Structure::Graph,
    .writing = {.label = "MindIR", .suffixes = {".mindir"}, .refill = refillGraph},
};

extern constexpr Format airFormat{
    .name = "air",
    .writing = {.label = "AIR",
                .suffixes = {".air"},
                .refusal = "AIR can only be compiled on Ascend hardware, but a MindIR graph can be filled"},
};

} // namespace cairn
