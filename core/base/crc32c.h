/// The Castagnoli CRC of bytes that come in pieces.
#pragma once

#include <cstdint>
#include <string_view>

namespace cairn {

std::uint32_t continueCrc32c(std::uint32_t previous, std::string_view bytes);
/// The CRC of two pieces in a row, from each one's own.
std::uint32_t joinCrc32c(std::uint32_t first, std::uint32_t second, std::uint64_t secondLength);

} // namespace cairn
