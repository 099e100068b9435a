#include "core/formats/graphs/graph_weights.h"

#include <array>
#include <map>

namespace cairn {
namespace {

using ExternalFiles = std::map<std::string, const Storage*>;

/// Both formats give text this code. It is never a weight.
constexpr std::uint64_t textTypeCode = 8;

Value makeWeight(const GraphTensor& tensor, const FormatInput& input, ExternalFiles& externalFiles) {
    if (!tensor.dtype) {
        if (tensor.typeCode != textTypeCode)
            input.document.unread.push_back(
                {tensor.name, "Cairn does not know its data type, number " + std::to_string(tensor.typeCode)});
        return {};
    }
    Arena& arena = input.arena();
    const Storage* bytes = tensor.bytes;
    if (!tensor.externalFile.empty()) {
        const Storage*& file = externalFiles[tensor.externalFile];
        if (file == nullptr)
            file = input.sideFile(tensor.externalFile);
        bytes =
            arena.make<RangeStorage>(*file, tensor.externalOffset, bytesFor(*tensor.dtype, elementCount(tensor.dims)));
    }
    if (bytes == nullptr && elementCount(tensor.dims) == 0)
        bytes = arena.make<MemoryStorage>("");
    return Value(makeRowMajor(arena, *tensor.dtype, tensor.dims, bytes));
}

/// A sparse weight takes its name from the tensor of its values.
void noteSparseWeight(ProtoMessage sparse, const FormatInput& input, const GraphSchema& schema) {
    constexpr std::uint64_t valuesField = 1;
    while (const auto field = sparse.next()) {
        if (field->is(valuesField))
            input.document.unread.push_back({schema.readTensor(sparse.message(*field), input).name,
                                             "Cairn does not read a graph's sparse weights"});
    }
}

} // namespace

Value readGraphWeights(const FormatInput& input, const GraphSchema& schema) {
    Arena& arena = input.arena();
    const Value root = makeContainer(arena, Kind::Dict);
    ExternalFiles externalFiles;
    const SourcePtr source = input.open();
    Cursor cursor(*source, 0, 4096);
    ProtoMessage model(cursor);
    try {
        while (const auto field = model.next()) {
            if (field->is(schema.textField))
                addEntry(arena, root, schema.textKey, makeString(arena, model.text(*field)));
            if (!field->is(schema.graphField))
                continue;
            ProtoMessage graph = model.message(*field);
            while (const auto part = graph.next()) {
                if (schema.sparseField != 0 && part->is(schema.sparseField))
                    noteSparseWeight(graph.message(*part), input, schema);
                if (!part->is(schema.tensorField))
                    continue;
                const GraphTensor tensor = schema.readTensor(graph.message(*part), input);
                addEntry(arena, root, tensor.name, makeWeight(tensor, input, externalFiles));
            }
        }
    } catch (const Error& error) {
        if (error.code() != ErrorCode::Truncated)
            throw;
        input.noteFault(FaultKind::Truncated, "truncated, so later tensors may be lost");
    }
    return root;
}

std::optional<DType> sharedGraphDType(std::uint64_t code) {
    using enum DType;
    constexpr std::array<std::optional<DType>, 17> types{
        std::nullopt, Float32, UInt8,   Int8,   UInt16, Int16,     Int32,      Int64,   std::nullopt,
        Bool,         Float16, Float64, UInt32, UInt64, Complex64, Complex128, BFloat16};
    return code < types.size() ? types.at(code) : std::nullopt;
}

} // namespace cairn
