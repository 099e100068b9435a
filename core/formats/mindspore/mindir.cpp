#include "core/formats/graphs/graph_weights.h"

#include "core/base/text.h"

namespace cairn {
namespace {

enum ModelField { modelVersion = 5, mainGraph = 7 };
enum GraphField { parameter = 3 };
enum TensorField { dims = 1, dataType = 2, name = 7, rawData = 9, externalData = 12, compression = 16 };
enum ExternalField { location = 1, offset = 2 };

bool recognises(const Sample& sample) {
    return sample.head.starts_with('\x0A') && contains(sample.head.substr(0, 32), "\x12\x09MindSpore");
}

std::optional<DType> dtypeOf(std::uint64_t code) {
    if (code == 17)
        return DType::Float64;
    return code == 18 ? DType::Int4 : sharedGraphDType(code);
}

void readExternal(ProtoMessage message, GraphTensor& tensor) {
    while (const auto field = message.next()) {
        if (field->is(location))
            tensor.externalFile = message.text(*field);
        else if (field->is(offset, WireType::Varint))
            tensor.externalOffset = field->value;
    }
}

GraphTensor readParameter(ProtoMessage message, const FormatInput& input) {
    GraphTensor tensor;
    bool isCompressed = false;
    while (const auto field = message.next()) {
        if (field->number == dims)
            message.appendIntegers(*field, tensor.dims, limits::dimensions);
        else if (field->is(dataType, WireType::Varint))
            tensor.typeCode = field->value;
        else if (field->is(name))
            tensor.name = message.text(*field);
        else if (field->is(rawData))
            tensor.bytes = input.range(field->offset, field->value);
        else if (field->is(externalData))
            readExternal(message.message(*field), tensor);
        else if (field->is(compression, WireType::Varint))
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
    return readGraphWeights(input, {modelVersion, "__mindspore_version__", mainGraph, parameter, readParameter});
}

} // namespace

const Format mindirFormat{"mindir", recognises, read};

} // namespace cairn
