#include "core/document/narrowing.h"

#include <array>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/document/narrowing.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cairn::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Words = hn::ScalableTag<std::int32_t>;

constexpr std::int32_t infinity = 0x7F800000;

/// Highway's own demotions truncate on some targets, so these round to even in integer arithmetic. They take the bits
/// of a magnitude that is no greater than infinity.
hn::Vec<Words> roundToBFloat16(hn::Vec<Words> bits) {
    const Words d;
    const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(d, 1));
    return hn::ShiftRight<16>(hn::Add(hn::Add(bits, hn::Set(d, 0x7FFF)), odd));
}

hn::Vec<Words> roundToFloat16(hn::Vec<Words> bits) {
    const Words d;
    const hn::Rebind<float, Words> floats;
    constexpr std::int32_t biasDifference = (127 - 15) << 23;
    const auto odd = hn::And(hn::ShiftRight<13>(bits), hn::Set(d, 1));
    const auto normal = hn::ShiftRight<13>(hn::Add(hn::Add(bits, hn::Set(d, 0xFFF - biasDifference)), odd));
    // Next to 0.5 a float's last place is worth 2^-24, like a subnormal half's, so adding it does the rounding.
    const auto half = hn::Set(floats, 0.5F);
    const auto subnormal = hn::Sub(hn::BitCast(d, hn::Add(hn::BitCast(floats, bits), half)), hn::BitCast(d, half));
    return hn::IfThenElse(hn::Lt(bits, hn::Set(d, biasDifference + (1 << 23))), subnormal,
                          hn::Min(normal, hn::Set(d, 0x7C00)));
}

template <bool IsHalf>
bool narrowVectors(const char* floats, std::size_t count, char* out) {
    const Words d;
    const hn::Rebind<std::uint16_t, Words> shorts;
    auto overflows = hn::Zero(d);
    for (std::size_t i = 0; i < count; i += hn::Lanes(d)) {
        const auto bits = hn::LoadU(d, reinterpret_cast<const std::int32_t*>(floats) + i);
        const auto magnitude = hn::And(bits, hn::Set(d, 0x7FFFFFFF));
        const auto clamped = hn::Min(magnitude, hn::Set(d, infinity));
        const auto rounded = IsHalf ? roundToFloat16(clamped) : roundToBFloat16(clamped);
        const auto sign = hn::And(hn::ShiftRight<16>(bits), hn::Set(d, 0x8000));
        const auto nan = IsHalf ? hn::Or(sign, hn::Set(d, 0x7E00)) : hn::Set(d, 0x7FC0);
        overflows = hn::Max(overflows, hn::IfThenElseZero(hn::Lt(magnitude, hn::Set(d, infinity)), rounded));
        const auto result = hn::IfThenElse(hn::Gt(magnitude, hn::Set(d, infinity)), nan, hn::Or(rounded, sign));
        hn::StoreU(hn::DemoteTo(shorts, result), shorts, reinterpret_cast<std::uint16_t*>(out) + i);
    }
    return hn::GetLane(hn::MaxOfLanes(d, overflows)) == (IsHalf ? 0x7C00 : 0x7F80);
}

} // namespace

bool narrowAll(const char* floats, std::size_t count, DType dtype, char* out) {
    constexpr std::size_t group = 64;
    const auto vectors = dtype == DType::Float16 ? narrowVectors<true> : narrowVectors<false>;
    const std::size_t whole = count / group * group;
    std::array<float, group> tail{};
    std::array<std::uint16_t, group> tailOut{};
    std::memcpy(tail.data(), floats + 4 * whole, 4 * (count - whole));
    const bool tailOverflows =
        vectors(reinterpret_cast<const char*>(tail.data()), group, reinterpret_cast<char*>(tailOut.data()));
    std::memcpy(out + 2 * whole, tailOut.data(), 2 * (count - whole));
    return vectors(floats, whole, out) || tailOverflows;
}

} // namespace cairn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cairn {

HWY_EXPORT(narrowAll);

bool narrow(const char* floats, std::size_t count, DType dtype, char* out) {
    return HWY_DYNAMIC_DISPATCH(narrowAll)(floats, count, dtype, out);
}

} // namespace cairn
#endif
