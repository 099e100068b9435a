#include "core/formats/graph_weights.h"

#include <array>

namespace cairn {

Value GraphWeights::read(const std::function<void(ProtoMessage&)>& readModel) {
    const SourcePtr source = input_.open();
    Cursor cursor(*source, 0, 4096);
    ProtoMessage model(cursor);
    try {
        readModel(model);
    } catch (const Error& error) {
        if (error.code() != ErrorCode::Truncated)
            throw;
        input_.noteFault(FaultKind::Truncated, "truncated, so later tensors may be lost");
    }
    return root_;
}

void GraphWeights::add(const Description& description) {
    Arena& arena = input_.arena();
    if (!description.dtype)
        return addEntry(arena, root_, description.name, {});
    const Storage* bytes = description.bytes;
    if (!description.externalFile.empty()) {
        const Storage*& file = externalFiles_[description.externalFile];
        if (file == nullptr)
            file = input_.sideFile(description.externalFile);
        bytes = arena.make<RangeStorage>(*file, description.externalOffset,
                                         bytesFor(*description.dtype, elementCount(description.dims)));
    }
    if (bytes == nullptr && elementCount(description.dims) == 0)
        bytes = arena.make<MemoryStorage>("");
    Tensor* tensor = makeRowMajor(arena, *description.dtype, description.dims, bytes);
    tensor->bigEndian = description.bigEndian;
    addEntry(arena, root_, description.name, Value(tensor));
}

void GraphWeights::addText(std::string_view key, std::string_view text) {
    addEntry(input_.arena(), root_, key, makeString(input_.arena(), text));
}

std::optional<DType> sharedGraphDType(std::uint64_t code) {
    using enum DType;
    constexpr std::array<std::optional<DType>, 17> types{
        std::nullopt, Float32, UInt8,   Int8,   UInt16, Int16,     Int32,      Int64,   std::nullopt,
        Bool,         Float16, Float64, UInt32, UInt64, Complex64, Complex128, BFloat16};
    return code < types.size() ? types.at(code) : std::nullopt;
}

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

} // namespace cairn
