/// The LevelDB table in which a bundle keeps its index.
#pragma once

#include "core/document/arena.h"

#include <vector>

namespace cairn::bundle {

struct TableEntry {
    std::string_view key;   ///< It lives in the arena.
    std::string_view value; ///< It lies in the table's own bytes, or in the arena.
};

/// In the order of their keys. Each block's checksum is verified.
std::vector<TableEntry> readTable(std::string_view table, Arena& arena);
/// Whether the bytes end as a table does.
bool endsLikeTable(std::string_view bytes);
/// The CRC-32C that a recorded one stands for. TensorFlow scrambles them, since they may be checksummed in turn.
std::uint32_t unmasked(std::uint32_t recorded);

} // namespace cairn::bundle
