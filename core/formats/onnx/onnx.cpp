#include "core/formats/graphs/graph_weights.h"

#include "core/base/text.h"

#include <array>

namespace cairn {
namespace {

enum ModelField { irVersion = 1, producer = 2, mainGraph = 7 };
enum GraphField { initializer = 5, sparseInitializer = 15 };
// clang-format off
enum TensorField {
    dims = 1, dataType = 2, floatData = 4, int32Data = 5, int64Data = 7, name = 8, rawData = 9, doubleData = 10,
    uint64Data = 11, externalData = 13,
};
// clang-format on

/// The first few fields of a message that may be cut short.
std::vector<ProtoField> leadingFields(std::string_view head) {
    std::vector<ProtoField> fields;
    const SourcePtr source = memorySource(head);
    Cursor cursor(*source, 0, 256);
    ProtoMessage message(cursor);
    try {
        for (auto field = message.next(); field && fields.size() < 8; field = message.next())
            fields.push_back(*field);
    } catch (const Error&) {
        return fields;
    }
    return fields;
}

/// There is no signature: a model is a small version number, a few names, and then a graph.
bool recognises(const Sample& sample) {
    const auto fields = leadingFields(sample.head);
    if (fields.empty() || !fields[0].is(irVersion, WireType::Varint) || fields[0].value > 100)
        return false;
    for (std::size_t i = 1; i < fields.size() && fields[i].number > fields[i - 1].number; ++i) {
        if (fields[i].is(mainGraph))
            return true;
    }
    return false;
}

std::optional<DType> dtypeOf(std::uint64_t code) {
    using enum DType;
    constexpr std::uint64_t firstOwnCode = 17;
    constexpr std::array own{Float8E4M3, Float8E4M3Fnuz, Float8E5M2, Float8E5M2Fnuz, UInt4, Int4, Float4, Float8E8M0};
    return code - firstOwnCode < own.size() ? own.at(code - firstOwnCode) : sharedGraphDType(code);
}

/// Integers stored as varints, decoded when they are first read.
class VarintStorage final : public Storage {
public:
    VarintStorage(const Storage& encoded, std::size_t width, std::uint64_t size)
        : encoded_(encoded), width_(width), size_(size) {}
    std::uint64_t size() const override { return size_; }
    std::uint64_t available() const override { return std::min(size_, encoded_.available() * width_); }

private:
    SourcePtr open(SourceCache& cache) const override {
        const SourcePtr source = cache.open(encoded_);
        Cursor cursor(*source);
        std::string bytes;
        while (bytes.size() < size_) {
            const std::uint64_t value = readVarint(cursor);
            bytes.append(reinterpret_cast<const char*>(&value), width_);
        }
        return owningSource(std::move(bytes));
    }

    const Storage& encoded_;
    std::size_t width_;
    std::uint64_t size_;
};

void readExternalSetting(ProtoMessage message, GraphTensor& tensor) {
    std::array<std::string, 3> texts;
    while (const auto field = message.next()) {
        if (field->is(1) || field->is(2))
            texts.at(field->number) = message.text(*field);
    }
    if (texts[1] == "location")
        tensor.externalFile = texts[2];
    else if (texts[1] == "offset")
        tensor.externalOffset = static_cast<std::uint64_t>(parseInteger(texts[2]).value_or(-1));
}

GraphTensor readInitializer(ProtoMessage message, const FormatInput& input) {
    GraphTensor tensor;
    const Storage* varints = nullptr;
    while (const auto field = message.next()) {
        if (field->number == dims)
            message.appendIntegers(*field, tensor.dims, limits::dimensions);
        else if (field->is(dataType, WireType::Varint))
            tensor.typeCode = field->value;
        else if (field->is(name))
            tensor.name = message.text(*field);
        else if (field->is(rawData) || field->is(floatData) || field->is(doubleData))
            tensor.bytes = input.range(field->offset, field->value);
        else if (field->is(int32Data) || field->is(int64Data) || field->is(uint64Data))
            varints = input.range(field->offset, field->value);
        else if (field->is(externalData))
            readExternalSetting(message.message(*field), tensor);
    }
    tensor.dtype = dtypeOf(tensor.typeCode);
    if (varints != nullptr && tensor.dtype)
        tensor.bytes = input.arena().make<VarintStorage>(*varints, elementBytes(componentType(*tensor.dtype)),
                                                         bytesFor(*tensor.dtype, elementCount(tensor.dims)));
    return tensor;
}

Value read(const FormatInput& input) {
    return readGraphWeights(input,
                            {producer, "__producer__", mainGraph, initializer, readInitializer, sparseInitializer});
}

} // namespace

const Format onnxFormat{"onnx", recognises, read};

} // namespace cairn
