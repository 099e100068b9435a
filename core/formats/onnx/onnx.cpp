#include "core/formats/graphs/graph_weights.h"

#include "core/base/text.h"
#include "core/formats/graphs/refilling.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <array>

namespace cairn {
namespace {

/// The numbers of the fields in onnx.proto.
enum ModelField { IrVersion = 1, Producer = 2, MainGraph = 7 };
enum GraphField { Initializer = 5, SparseInitializer = 15 };
// clang-format off
enum TensorField {
    Shape = 1, DataType = 2, FloatData = 4, Int32Data = 5, Int64Data = 7, Name = 8, RawData = 9, DoubleData = 10,
    UInt64Data = 11, ExternalData = 13,
};
// clang-format on
enum SettingField { SettingKey = 1, SettingValue = 2 };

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
    if (fields.empty() || !fields[0].is(IrVersion, WireType::Varint) || fields[0].value > 100)
        return false;
    for (std::size_t i = 1; i < fields.size() && fields[i].number > fields[i - 1].number; ++i) {
        if (fields[i].is(MainGraph))
            return true;
    }
    return false;
}

std::optional<DType> dtypeOf(std::uint64_t code) {
    using enum DType;
    constexpr std::uint64_t firstOwnCode = 17;
    constexpr std::array own{Float8E4M3, Float8E4M3Fnuz, Float8E5M2, Float8E5M2Fnuz, UInt4, Int4, Float4, Float8E8M0};
    if (code >= firstOwnCode && code < firstOwnCode + own.size())
        return own.at(code - firstOwnCode);
    return sharedGraphDType(code);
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
    std::string key;
    std::string value;
    while (const auto field = message.next()) {
        if (field->is(SettingKey))
            key = message.text(*field);
        else if (field->is(SettingValue))
            value = message.text(*field);
    }
    if (key == "location")
        tensor.externalFile = value;
    else if (key == "offset")
        tensor.externalOffset = static_cast<std::uint64_t>(parseInteger(value).value_or(invalidSize));
}

GraphTensor readInitializer(ProtoMessage message, const FormatInput& input) {
    GraphTensor tensor;
    const Storage* varints = nullptr;
    while (const auto field = message.next()) {
        if (field->number == Shape)
            message.appendIntegers(*field, tensor.dims, limits::dimensions);
        else if (field->is(DataType, WireType::Varint))
            tensor.typeCode = field->value;
        else if (field->is(Name))
            tensor.name = message.text(*field);
        else if (field->is(RawData) || field->is(FloatData) || field->is(DoubleData))
            tensor.bytes = input.range(field->offset, field->value);
        else if (field->is(Int32Data) || field->is(Int64Data) || field->is(UInt64Data))
            varints = input.range(field->offset, field->value);
        else if (field->is(ExternalData))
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
                            {Producer, "__producer__", MainGraph, Initializer, readInitializer, SparseInitializer});
}

std::string python(const PythonLoad& load) {
    return fmt::format(
        "import onnx\n"
        "tensor = next(onnx.numpy_helper.to_array(t) for t in onnx.load({}).graph.initializer if t.name == {})\n",
        load.path, load.name);
}

std::string dataFileName(const std::string& output, std::size_t index) {
    const std::string first = std::string(fileName(output)) + ".data";
    return index == 0 ? first : fmt::format("{}.{}", first, index);
}

std::vector<GraphFile> refillGraph(const GraphRefill& refill, const Context& context) {
    return refillProtobufGraph(refill, {"location\x12", dataFileName}, context);
}

} // namespace

extern constexpr Format onnxFormat{
    .name = "onnx",
    .suffixes = {".onnx"},
    .recognises = recognises,
    .hasWeakSignature = true,
    .read = read,
    .structure = Structure::Graph,
    .python = python,
    .writing = {.label = "ONNX", .suffixes = {".onnx"}, .refill = refillGraph},
};

} // namespace cairn
