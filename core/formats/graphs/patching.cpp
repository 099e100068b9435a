#include "core/formats/graphs/patching.h"

#include "core/containers/protobuf.h"
#include "core/document/arena.h"

namespace cairn {
namespace {

/// Adds a patch for each length that changes, and returns by how much the message grows.
std::int64_t correctLengths(ProtoMessage& message, const Patches& contents, Arena& arena, Patches& all, int depth) {
    if (depth > 64)
        throw Error(ErrorCode::Limit, "its messages nest deeper than the limit of 64 levels");
    std::int64_t growth = 0;
    while (const auto field = message.next()) {
        const auto patch = contents.lower_bound(field->offset);
        if (field->type != WireType::Delimited || patch == contents.end() ||
            patch->first >= field->offset + field->value)
            continue;
        std::int64_t own = static_cast<std::int64_t>(patch->second.bytes->size() - patch->second.length);
        if (patch->first != field->offset || patch->second.length != field->value) {
            ProtoMessage inner = message.message(*field);
            own = correctLengths(inner, contents, arena, all, depth + 1);
        }
        if (own == 0)
            continue;
        const std::size_t oldBytes = encodeVarint(field->value).size();
        const std::string length = encodeVarint(field->value + static_cast<std::uint64_t>(own));
        all[field->offset - oldBytes] = {oldBytes, arena.make<MemoryStorage>(arena.copy(length))};
        growth += own + std::ssize(length) - static_cast<std::int64_t>(oldBytes);
    }
    return growth;
}

} // namespace

const Storage* patched(Arena& arena, const Storage& original, const Patches& patches) {
    std::vector<const Storage*> parts;
    std::uint64_t end = 0;
    for (const auto& [offset, patch] : patches) {
        if (offset < end || !rangeFits(offset, patch.length, original.size()))
            throwCorrupt("its parameters overlap");
        parts.push_back(arena.make<RangeStorage>(original, end, offset - end));
        parts.push_back(patch.bytes);
        end = offset + patch.length;
    }
    parts.push_back(arena.make<RangeStorage>(original, end, original.size() - end));
    return arena.make<JoinedStorage>(arena.copyOf<const Storage*>(parts));
}

const Storage* patchedProtobuf(Arena& arena, const Storage& original, const Patches& patches, const Context& context) {
    Patches resizing = patches;
    std::erase_if(resizing, [](const auto& patch) { return patch.second.length == patch.second.bytes->size(); });
    SourceCache cache(context);
    const SourcePtr source = cache.open(original);
    Cursor cursor(*source, 0, 4096);
    ProtoMessage file(cursor);
    Patches all = patches;
    correctLengths(file, resizing, arena, all, 0);
    return patched(arena, original, all);
}

} // namespace cairn
