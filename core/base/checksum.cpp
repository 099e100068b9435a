#include "core/base/checksum.h"

#include "core/base/cursor.h"

#include <libdeflate.h>
#include <zlib.h>

#include <array>

namespace cairn {
namespace {

std::uint32_t crc32cByTable(std::string_view bytes) {
    static constexpr auto table = [] {
        std::array<std::uint32_t, 256> entries{};
        for (std::uint32_t byte = 0; byte < entries.size(); ++byte) {
            std::uint32_t crc = byte;
            for (int bit = 0; bit < 8; ++bit)
                crc = (crc >> 1) ^ ((crc & 1) != 0 ? 0x82F63B78 : 0);
            entries[byte] = crc;
        }
        return entries;
    }();
    std::uint32_t crc = ~0U;
    for (const char byte : bytes)
        crc = table[(crc ^ static_cast<std::uint8_t>(byte)) & 0xFF] ^ (crc >> 8);
    return ~crc;
}

#ifdef __x86_64__
[[gnu::target("sse4.2")]] std::uint32_t crc32cByInstruction(std::string_view bytes) {
    unsigned long long crc = ~0U;
    for (; bytes.size() >= sizeof crc; bytes.remove_prefix(sizeof crc))
        crc = __builtin_ia32_crc32di(crc, loadLittle<std::uint64_t>(bytes));
    auto rest = static_cast<std::uint32_t>(crc);
    for (const char byte : bytes)
        rest = __builtin_ia32_crc32qi(rest, static_cast<std::uint8_t>(byte));
    return ~rest;
}
#endif

} // namespace

std::uint32_t crc32Of(std::string_view bytes, std::uint32_t previous) {
    return bytes.empty() ? previous : libdeflate_crc32(previous, bytes.data(), bytes.size());
}

std::uint32_t joinCrc32(std::uint32_t first, std::uint32_t second, std::uint64_t secondLength) {
    return static_cast<std::uint32_t>(crc32_combine(first, second, static_cast<z_off_t>(secondLength)));
}

std::uint32_t crc32cOf(std::string_view bytes) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("sse4.2"))
        return crc32cByInstruction(bytes);
#endif
    return crc32cByTable(bytes);
}

} // namespace cairn
