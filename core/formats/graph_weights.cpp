#include "core/formats/graph_weights.h"

#include <array>
#include <map>

namespace cairn {
namespace {

using ExternalFiles = std::map<std::string, const Storage*>;

/// None for a dtype that Cairn does not know.
Value makeWeight(const GraphTensor& tensor, const FormatInput& input, ExternalFiles& externalFiles) {
    if (!tensor.dtype)
        return {};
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
