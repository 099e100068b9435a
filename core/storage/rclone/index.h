/// A SQLite file in the user's cache that keeps the bytes which listings have read, by path, size and time. It is only
/// ever a short cut: where it is missing, damaged, busy or unwritable, it is rebuilt or done without.
#pragma once

#include "core/storage/file_system.h"

namespace cairn::remote {

struct IndexKey {
    std::string path;
    std::uint64_t size;
    std::int64_t modifiedNs;
    auto operator<=>(const IndexKey&) const = default;
};

std::optional<std::string> findInIndex(const IndexKey& file, std::uint64_t block);
/// Also drops what it held of other versions of the file, which a block with other bytes reveals too.
void addToIndex(const IndexKey& file, std::uint64_t block, std::string_view bytes);
void dropFromIndex(const std::string& path);

} // namespace cairn::remote
