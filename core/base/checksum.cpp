#include "core/base/checksum.h"

#include "core/base/crc32c.h"
#include "core/base/cursor.h"

#include <libdeflate.h>
#include <zlib.h>

#include <array>

namespace cairn {
namespace {

constexpr std::uint32_t castagnoli = 0x82F63B78;

std::uint32_t crc32cByTable(std::uint32_t previous, std::string_view bytes) {
    static constexpr auto table = [] {
        std::array<std::uint32_t, 256> entries{};
        for (std::uint32_t byte = 0; byte < entries.size(); ++byte) {
            std::uint32_t crc = byte;
            for (int bit = 0; bit < 8; ++bit)
                crc = (crc >> 1) ^ ((crc & 1) != 0 ? castagnoli : 0);
            entries[byte] = crc;
        }
        return entries;
    }();
    std::uint32_t crc = ~previous;
    for (const char byte : bytes)
        crc = table[(crc ^ static_cast<std::uint8_t>(byte)) & 0xFF] ^ (crc >> 8);
    return ~crc;
}

/// The product of two polynomials, modulo that of the CRC. The highest bit stands for x^0.
constexpr std::uint32_t product(std::uint32_t a, std::uint32_t b) {
    std::uint32_t sum = 0;
    for (; a != 0; a <<= 1) {
        sum ^= (a >> 31) != 0 ? b : 0;
        b = (b >> 1) ^ ((b & 1) != 0 ? castagnoli : 0);
    }
    return sum;
}

/// The factor that moves a CRC past this many bytes.
constexpr std::uint32_t shiftPast(std::uint64_t bytes) {
    std::uint32_t factor = 1U << 31;
    for (std::uint32_t square = 1U << 23; bytes != 0; bytes >>= 1, square = product(square, square)) {
        if ((bytes & 1) != 0)
            factor = product(factor, square);
    }
    return factor;
}

#ifdef __x86_64__
[[gnu::target("sse4.2")]] std::uint32_t crc32cByInstruction(std::uint32_t previous, std::string_view bytes) {
    constexpr std::size_t laneBytes = 16384;
    constexpr std::uint32_t pastLane = shiftPast(laneBytes);
    unsigned long long crc = ~previous;
    // The instruction takes three cycles, and a new one can start in each.
    for (; bytes.size() >= 3 * laneBytes; bytes.remove_prefix(3 * laneBytes)) {
        unsigned long long second = 0;
        unsigned long long third = 0;
        for (std::size_t at = 0; at < laneBytes; at += sizeof crc) {
            crc = __builtin_ia32_crc32di(crc, loadLittle<std::uint64_t>(bytes, at));
            second = __builtin_ia32_crc32di(second, loadLittle<std::uint64_t>(bytes, laneBytes + at));
            third = __builtin_ia32_crc32di(third, loadLittle<std::uint64_t>(bytes, 2 * laneBytes + at));
        }
        crc = product(pastLane, static_cast<std::uint32_t>(crc)) ^ second;
        crc = product(pastLane, static_cast<std::uint32_t>(crc)) ^ third;
    }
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
    return continueCrc32c(0, bytes);
}

std::uint32_t continueCrc32c(std::uint32_t previous, std::string_view bytes) {
#ifdef __x86_64__
    if (__builtin_cpu_supports("sse4.2"))
        return crc32cByInstruction(previous, bytes);
#endif
    return crc32cByTable(previous, bytes);
}

std::uint32_t joinCrc32c(std::uint32_t first, std::uint32_t second, std::uint64_t secondLength) {
    return product(shiftPast(secondLength), first) ^ second;
}

} // namespace cairn
