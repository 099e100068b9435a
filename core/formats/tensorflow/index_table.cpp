#include "core/formats/tensorflow/index_table.h"

#include "core/base/checksum.h"
#include "core/containers/protobuf.h"
#include "core/formats/tensorflow/snappy.h"

namespace cairn::bundle {
namespace {

constexpr std::string_view magic = "\x57\xFB\x80\x8B\x24\x75\x47\xDB";
constexpr std::size_t footerBytes = 48;
/// A byte for the compression, and a checksum.
constexpr std::size_t trailerBytes = 5;
constexpr std::size_t longestKey = 16384;

[[noreturn]] void throwBadTable() {
    throwCorrupt("its index is corrupt");
}

std::string_view take(std::string_view& rest, std::uint64_t length) {
    if (length > rest.size())
        throwBadTable();
    const std::string_view bytes = rest.substr(0, length);
    rest.remove_prefix(length);
    return bytes;
}

std::uint64_t takeVarint(std::string_view& rest) {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        const auto byte = static_cast<std::uint8_t>(take(rest, 1).front());
        value |= std::uint64_t{byte & 0x7FU} << shift;
        if (byte < 0x80)
            return value;
    }
    throwBadTable();
}

/// Takes a block's offset and size from `handle`, and gives its verified bytes.
std::string_view takeBlock(std::string_view& handle, std::string_view table, Arena& arena) {
    const std::uint64_t offset = takeVarint(handle);
    const std::uint64_t size = takeVarint(handle);
    if (!rangeFits(offset, size, table.size() - trailerBytes))
        throwBadTable();
    if (crc32cOf(table.substr(offset, size + 1)) != unmasked(loadLittle<std::uint32_t>(table, offset + size + 1)))
        throwCorrupt("a block of its index fails its checksum");
    std::string_view block = table.substr(offset, size);
    const char compression = table[offset + size];
    if (compression == 0)
        return block;
    if (compression != 1)
        throw Error(ErrorCode::Unsupported, "its index has a compression that Cairn does not know");
    const std::uint64_t wholeSize = takeVarint(block);
    return unsnappy(block, wholeSize, arena);
}

/// Each key gives only what it does not share with the one before.
void addEntries(std::string_view block, Arena& arena, std::vector<TableEntry>& entries) {
    constexpr std::size_t word = sizeof(std::uint32_t);
    if (block.size() < word)
        throwBadTable();
    const std::uint64_t restarts = loadLittle<std::uint32_t>(block, block.size() - word);
    if (restarts >= block.size() / word)
        throwBadTable();
    std::string key;
    for (std::string_view rest = block.substr(0, block.size() - (restarts + 1) * word); !rest.empty();) {
        const std::uint64_t shared = takeVarint(rest);
        const std::uint64_t own = takeVarint(rest);
        const std::uint64_t valueBytes = takeVarint(rest);
        if (shared > key.size())
            throwBadTable();
        key.erase(shared).append(take(rest, own));
        if (key.size() > longestKey)
            limits::throwNameTooLong();
        if (!entries.empty() && key <= entries.back().key)
            throwBadTable();
        if (entries.size() == limits::tensors)
            throw Error(ErrorCode::Limit, "it has more than the limit of 2,000,000 tensors");
        entries.push_back({arena.copy(key), take(rest, valueBytes)});
    }
}

} // namespace

std::vector<TableEntry> readTable(std::string_view table, Arena& arena) {
    if (!endsLikeTable(table))
        throw Error(ErrorCode::Truncated, "its index is truncated; no tensors survive");
    std::string_view footer = table.substr(table.size() - footerBytes);
    takeBlock(footer, table, arena);
    std::vector<TableEntry> blocks;
    addEntries(takeBlock(footer, table, arena), arena, blocks);
    std::vector<TableEntry> entries;
    std::uint64_t bytesRead = 0;
    for (TableEntry& handle : blocks) {
        const std::string_view block = takeBlock(handle.value, table, arena);
        bytesRead += block.size();
        if (bytesRead > limits::headerBytes)
            throw Error(ErrorCode::Limit, "its index is larger than the limit of 100 MB");
        addEntries(block, arena, entries);
    }
    return entries;
}

bool endsLikeTable(std::string_view bytes) {
    return bytes.size() >= footerBytes && bytes.ends_with(magic);
}

std::uint32_t unmasked(std::uint32_t recorded) {
    constexpr std::uint32_t delta = 0xA282EAD8;
    return std::rotl(recorded - delta, 15);
}

} // namespace cairn::bundle
