/// The checksums that file formats use.
#pragma once

#include <cstdint>
#include <string_view>

namespace cairn {

/// The CRC-32 of zip and zlib, continued from `previous`.
std::uint32_t crc32Of(std::string_view bytes, std::uint32_t previous = 0);
/// The CRC-32 of two pieces in a row, from each one's own.
std::uint32_t joinCrc32(std::uint32_t first, std::uint32_t second, std::uint64_t secondLength);
/// The Castagnoli CRC of TensorBoard records.
std::uint32_t crc32cOf(std::string_view bytes);

} // namespace cairn
