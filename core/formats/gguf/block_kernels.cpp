#include "core/formats/gguf/block_kernels.h"

#include <array>
#include <bit>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/formats/gguf/block_kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cairn::gguf::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Every type is made of runs of this many codes that share a scale, and that lie in successive bytes.
constexpr std::size_t runLength = 16;

using Byte = std::uint8_t;
using Floats = hn::CappedTag<float, runLength>;
using Integers = hn::RebindToSigned<Floats>;
using Codes = hn::Vec<Integers>;
using Levels = std::array<float, 16>;

constexpr Levels nonLinearLevels{-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};
constexpr Levels doubledFloat4Levels{0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

template <class T>
HWY_INLINE T load(const Byte* bytes) {
    T value;
    std::memcpy(&value, bytes, sizeof value);
    return value;
}

HWY_INLINE float loadHalf(const Byte* bytes) {
    const std::uint32_t bits = load<std::uint16_t>(bytes);
    const std::uint32_t magnitude = bits & 0x7FFFU;
    const std::uint32_t rebias = magnitude >= 0x7C00 ? 224U << 23U : 112U << 23U;
    const std::uint32_t value = magnitude < 0x400
                                    ? std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F)
                                    : (magnitude << 13U) + rebias;
    return std::bit_cast<float>(value | (bits ^ magnitude) << 16U);
}

/// `width` bits of each byte, from bit `shift` up.
HWY_INLINE Codes fields(const Byte* bytes, std::size_t shift, int width) {
    const Codes whole = hn::PromoteTo(Integers(), hn::LoadU(hn::Rebind<Byte, Integers>(), bytes));
    return hn::And(hn::ShiftRightSame(whole, static_cast<int>(shift)), hn::Set(Integers(), (1 << width) - 1));
}

HWY_INLINE Codes signedBytes(const Byte* bytes) {
    const auto* codes = reinterpret_cast<const std::int8_t*>(bytes);
    return hn::PromoteTo(Integers(), hn::LoadU(hn::Rebind<std::int8_t, Integers>(), codes));
}

HWY_INLINE Codes minus(Codes codes, int offset) {
    return hn::Sub(codes, hn::Set(Integers(), offset));
}

/// Writes one run as `scale * code`. `codesAt(i)` gives the vector that starts with the run's i-th code.
template <class CodesAt>
HWY_INLINE void writeScaled(float scale, float* out, const CodesAt& codesAt) {
    const Floats d;
    for (std::size_t i = 0; i < runLength; i += hn::Lanes(d))
        hn::StoreU(hn::Mul(hn::Set(d, scale), hn::ConvertTo(d, codesAt(i))), d, out + i);
}

/// The same for `scale * code + offset`. The product is always exact, so fusing the two steps changes no bit.
template <class CodesAt>
HWY_INLINE void writeOffset(float scale, float offset, float* out, const CodesAt& codesAt) {
    const Floats d;
    for (std::size_t i = 0; i < runLength; i += hn::Lanes(d))
        hn::StoreU(hn::MulAdd(hn::Set(d, scale), hn::ConvertTo(d, codesAt(i)), hn::Set(d, offset)), d, out + i);
}

/// Writes two runs: the levels that the low nibbles of 16 bytes choose, and then those of the high ones.
HWY_INLINE void writeLevels(float scale, const Levels& levels, const Byte* nibbles, float* out) {
    const Floats d;
    for (std::size_t run = 0; run < 2; ++run) {
        for (std::size_t i = 0; i < runLength; i += hn::Lanes(d)) {
            const auto chosen = hn::GatherIndex(d, levels.data(), fields(nibbles + i, 4 * run, 4));
            hn::StoreU(hn::Mul(hn::Set(d, scale), chosen), d, out + run * runLength + i);
        }
    }
}

HWY_INLINE void writeSignedBytes(float scale, const Byte* codes, std::size_t count, float* out) {
    for (std::size_t at = 0; at < count; at += runLength)
        writeScaled(scale, out + at, [&](std::size_t i) HWY_ATTR { return signedBytes(codes + at + i); });
}

/// Four bytes have the fifth bit of each of 32 codes, and their nibbles follow.
HWY_INLINE Codes fiveBitCodes(const Byte* bytes, std::size_t run, std::size_t i) {
    static constexpr std::array<std::int32_t, runLength> bitOfLane{1,   2,   4,    8,    16,   32,   64,    128,
                                                                   256, 512, 1024, 2048, 4096, 8192, 16384, 32768};
    const Integers d;
    const auto isHigh = hn::TestBit(hn::Set(d, load<std::uint16_t>(bytes + 2 * run)), hn::LoadU(d, &bitOfLane[i]));
    return hn::Or(fields(bytes + 4 + i, 4 * run, 4), hn::IfThenElseZero(isHigh, hn::Set(d, 16)));
}

/// Each 32 bytes hold 128 codes, two bits at a time.
HWY_INLINE Codes twoBitCodes(const Byte* bytes, std::size_t run, std::size_t i) {
    return fields(bytes + run / 8 * 32 + run % 2 * runLength + i, run / 2 % 4 * 2, 2);
}

/// Each 32 bytes hold 64 codes, a nibble at a time.
HWY_INLINE Codes fourBitCodes(const Byte* bytes, std::size_t run, std::size_t i) {
    return fields(bytes + run / 4 * 32 + run % 2 * runLength + i, run / 2 % 2 * 4, 4);
}

/// 32 bytes hold one bit for each of 256 codes.
HWY_INLINE Codes highBits(const Byte* bytes, std::size_t run, std::size_t i) {
    return fields(bytes + run % 2 * runLength + i, run / 2, 1);
}

/// Q4_K and Q5_K start with two halves, and 12 bytes with a six-bit scale and minimum for each of 8 groups.
template <class CodesAt>
HWY_INLINE void writeGroupsWithMinimums(const Byte* block, float* out, const CodesAt& codesAt) {
    const float scale = loadHalf(block);
    const float minimum = loadHalf(block + 2);
    const Byte* packed = block + 4;
    for (std::size_t group = 0; group < 8; ++group) {
        const bool isWhole = group < 4;
        const int ownScale = isWhole ? packed[group] & 63 : (packed[group + 4] & 15) | (packed[group - 4] >> 6 << 4);
        const int ownMinimum = isWhole ? packed[group + 4] & 63 : (packed[group + 4] >> 4) | (packed[group] >> 6 << 4);
        for (std::size_t run = 2 * group; run < 2 * group + 2; ++run)
            writeOffset(scale * static_cast<float>(ownScale), -(minimum * static_cast<float>(ownMinimum)),
                        out + run * runLength, [&](std::size_t i) HWY_ATTR { return codesAt(run, i); });
    }
}

template <BlockKind Kind>
void decodeBlock(const Byte* block, float* out);

template <>
HWY_INLINE void decodeBlock<BlockKind::Q4_0>(const Byte* block, float* out) {
    for (std::size_t run = 0; run < 2; ++run)
        writeScaled(loadHalf(block), out + run * runLength,
                    [&](std::size_t i) HWY_ATTR { return minus(fields(block + 2 + i, 4 * run, 4), 8); });
}

template <>
HWY_INLINE void decodeBlock<BlockKind::Q4_1>(const Byte* block, float* out) {
    for (std::size_t run = 0; run < 2; ++run)
        writeOffset(loadHalf(block), loadHalf(block + 2), out + run * runLength,
                    [&](std::size_t i) HWY_ATTR { return fields(block + 4 + i, 4 * run, 4); });
}

template <>
HWY_INLINE void decodeBlock<BlockKind::Q5_0>(const Byte* block, float* out) {
    for (std::size_t run = 0; run < 2; ++run)
        writeScaled(loadHalf(block), out + run * runLength,
                    [&](std::size_t i) HWY_ATTR { return minus(fiveBitCodes(block + 2, run, i), 16); });
}

template <>
HWY_INLINE void decodeBlock<BlockKind::Q5_1>(const Byte* block, float* out) {
    for (std::size_t run = 0; run < 2; ++run)
        writeOffset(loadHalf(block), loadHalf(block + 2), out + run * runLength,
                    [&](std::size_t i) HWY_ATTR { return fiveBitCodes(block + 4, run, i); });
}

template <>
HWY_INLINE void decodeBlock<BlockKind::Q8_0>(const Byte* block, float* out) {
    writeSignedBytes(loadHalf(block), block + 2, 32, out);
}

/// Its second half is the sum of the values, which only products need.
template <>
HWY_INLINE void decodeBlock<BlockKind::Q8_1>(const Byte* block, float* out) {
    writeSignedBytes(loadHalf(block), block + 4, 32, out);
}

template <>
HWY_INLINE void decodeBlock<BlockKind::Q2_K>(const Byte* block, float* out) {
    const float scale = loadHalf(block + 80);
    const float minimum = loadHalf(block + 82);
    for (std::size_t run = 0; run < 16; ++run)
        writeOffset(scale * static_cast<float>(block[run] & 15), -(minimum * static_cast<float>(block[run] >> 4)),
                    out + run * runLength, [&](std::size_t i) HWY_ATTR { return twoBitCodes(block + 16, run, i); });
}

template <>
HWY_INLINE void decodeBlock<BlockKind::Q3_K>(const Byte* block, float* out) {
    const Byte* scales = block + 96;
    const float scale = loadHalf(block + 108);
    for (std::size_t run = 0; run < 16; ++run) {
        const int low = scales[run % 8] >> (run / 8 * 4) & 15;
        const int high = scales[8 + run % 4] >> (run / 4 * 2) & 3;
        writeScaled(scale * static_cast<float>((low | high << 4) - 32), out + run * runLength,
                    [&](std::size_t i) HWY_ATTR {
                        const Codes third = hn::ShiftLeft<2>(highBits(block, run, i));
                        return minus(hn::Or(twoBitCodes(block + 32, run, i), third), 4);
                    });
    }
}

template <>
HWY_INLINE void decodeBlock<BlockKind::Q4_K>(const Byte* block, float* out) {
    writeGroupsWithMinimums(block, out,
                            [&](std::size_t run, std::size_t i) HWY_ATTR { return fourBitCodes(block + 16, run, i); });
}

template <>
HWY_INLINE void decodeBlock<BlockKind::Q5_K>(const Byte* block, float* out) {
    writeGroupsWithMinimums(block, out, [&](std::size_t run, std::size_t i) HWY_ATTR {
        return hn::Or(fourBitCodes(block + 48, run, i), hn::ShiftLeft<4>(highBits(block + 16, run, i)));
    });
}

template <>
HWY_INLINE void decodeBlock<BlockKind::Q6_K>(const Byte* block, float* out) {
    const float scale = loadHalf(block + 208);
    for (std::size_t run = 0; run < 16; ++run) {
        const auto ownScale = static_cast<float>(load<std::int8_t>(block + 192 + run));
        writeScaled(scale * ownScale, out + run * runLength, [&](std::size_t i) HWY_ATTR {
            const Codes low = fields(block + run / 8 * 64 + run % 4 * runLength + i, run / 4 % 2 * 4, 4);
            return minus(hn::Or(low, hn::ShiftLeft<4>(twoBitCodes(block + 128, run, i))), 32);
        });
    }
}

template <>
HWY_INLINE void decodeBlock<BlockKind::Q8_K>(const Byte* block, float* out) {
    writeSignedBytes(load<float>(block), block + 4, 256, out);
}

template <>
HWY_INLINE void decodeBlock<BlockKind::IQ4_NL>(const Byte* block, float* out) {
    writeLevels(loadHalf(block), nonLinearLevels, block + 2, out);
}

template <>
HWY_INLINE void decodeBlock<BlockKind::IQ4_XS>(const Byte* block, float* out) {
    const float scale = loadHalf(block);
    for (std::size_t group = 0; group < 8; ++group) {
        const int low = block[4 + group / 2] >> (group % 2 * 4) & 15;
        const int high = load<std::uint16_t>(block + 2) >> (2 * group) & 3;
        writeLevels(scale * static_cast<float>((low | high << 4) - 32), nonLinearLevels, block + 8 + group * runLength,
                    out + group * 32);
    }
}

template <>
HWY_INLINE void decodeBlock<BlockKind::MXFP4>(const Byte* block, float* out) {
    // Half of 2^(exponent - 127), since the levels are doubled. The two smallest are subnormal.
    const std::uint32_t exponent = block[0];
    const std::uint32_t scale = exponent < 2 ? 0x00200000U << exponent : (exponent - 1) << 23U;
    writeLevels(std::bit_cast<float>(scale), doubledFloat4Levels, block + 1, out);
}

/// Does nothing unless the type is of that kind.
template <BlockKind Kind>
void decodeIfOfKind(const BlockType& type, const Byte* blocks, std::int64_t blockCount, float* out) {
    if (type.id != static_cast<std::uint32_t>(Kind))
        return;
    for (std::int64_t i = 0; i < blockCount; ++i)
        decodeBlock<Kind>(blocks + i * type.bytes, out + i * type.elements);
}

template <BlockKind... Kinds>
void decodeOneOf(const BlockType& type, const Byte* blocks, std::int64_t blockCount, float* out) {
    (decodeIfOfKind<Kinds>(type, blocks, blockCount, out), ...);
}

} // namespace

void decodeAnyBlocks(const BlockType& type, const char* blocks, std::int64_t blockCount, float* out) {
    using enum BlockKind;
    decodeOneOf<Q4_0, Q4_1, Q5_0, Q5_1, Q8_0, Q8_1, Q2_K, Q3_K, Q4_K, Q5_K, Q6_K, Q8_K, IQ4_NL, IQ4_XS, MXFP4>(
        type, reinterpret_cast<const Byte*>(blocks), blockCount, out);
}

} // namespace cairn::gguf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cairn::gguf {

HWY_EXPORT(decodeAnyBlocks);

void decodeBlocks(const BlockType& type, const char* blocks, std::int64_t blockCount, float* out) {
    HWY_DYNAMIC_DISPATCH(decodeAnyBlocks)(type, blocks, blockCount, out);
}

} // namespace cairn::gguf
#endif
