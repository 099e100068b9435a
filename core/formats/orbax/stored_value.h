/// A value of the key-value store in which arrays lie, whether that is a folder or an OCDBT database.
#pragma once

#include "core/document/storage.h"

namespace cairn {

struct StoredValue {
    const Storage* file = nullptr; ///< Null where the store has no such key.
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    std::string_view fileName; ///< Relative to the store. It lives in the arena.

    bool isWhole() const { return file != nullptr && rangeFits(offset, size, file->available()); }
};

} // namespace cairn
