/// A copy of some bytes with parts of them exchanged, and all the rest as it was.
#pragma once

#include "core/document/storage.h"

#include <map>

namespace cairn {

class Arena;

struct Patch {
    std::uint64_t length; ///< Of what it replaces.
    const Storage* bytes;
};
/// By offset. They must not overlap.
using Patches = std::map<std::uint64_t, Patch>;

const Storage* patched(Arena& arena, const Storage& original, const Patches& patches);
/// For patches that each replace the whole content of a protobuf field, at any depth. The lengths of the messages
/// around them are corrected.
const Storage* patchedProtobuf(Arena& arena, const Storage& original, const Patches& patches, const Context& context);

} // namespace cairn
