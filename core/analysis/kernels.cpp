#include "core/analysis/kernels.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <span>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/analysis/kernels.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cairn::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Small enough to stay in the L1 cache between loops, and a multiple of any vector's length.
constexpr std::size_t blockSize = 4096;

struct Sums {
    double deviations = 0;
    double squares = 0;
};

/// Sums in double precision around one of the values, so a large mean cannot swamp a small spread.
template <class T, bool HasPivot = true>
Sums sumAround(double pivot, const T* values, std::size_t count) {
    const hn::ScalableTag<double> d;
    const hn::Rebind<T, decltype(d)> stored;
    const std::size_t lanes = hn::Lanes(d);
    const auto centre = hn::Set(d, pivot);
    const auto add = [&](std::size_t at, auto& sum, auto& squares) HWY_ATTR {
        hn::Vec<decltype(d)> deviation;
        if constexpr (std::is_same_v<T, double>)
            deviation = hn::LoadU(stored, values + at);
        else
            deviation = hn::PromoteTo(d, hn::LoadU(stored, values + at));
        deviation = HasPivot ? hn::Sub(deviation, centre) : deviation;
        sum = hn::Add(sum, deviation);
        squares = hn::MulAdd(deviation, deviation, squares);
    };
    auto sum0 = hn::Zero(d), sum1 = sum0, sum2 = sum0, sum3 = sum0;
    auto squares0 = sum0, squares1 = sum0, squares2 = sum0, squares3 = sum0;
    std::size_t i = 0;
    for (; i + 4 * lanes <= count; i += 4 * lanes) {
        add(i, sum0, squares0);
        add(i + lanes, sum1, squares1);
        add(i + 2 * lanes, sum2, squares2);
        add(i + 3 * lanes, sum3, squares3);
    }
    Sums sums{hn::GetLane(hn::SumOfLanes(d, hn::Add(hn::Add(sum0, sum1), hn::Add(sum2, sum3)))),
              hn::GetLane(hn::SumOfLanes(d, hn::Add(hn::Add(squares0, squares1), hn::Add(squares2, squares3))))};
    for (const T value : std::span(values + i, count - i)) {
        const double deviation = static_cast<double>(value) - pivot;
        sums.deviations += deviation;
        sums.squares += deviation * deviation;
    }
    return sums;
}

template <class T>
void findExtremes(const T* values, std::size_t count, Moments& moments) {
    const hn::ScalableTag<T> d;
    const std::size_t lanes = hn::Lanes(d);
    auto low0 = hn::Set(d, values[0]), low1 = low0, high0 = low0, high1 = low0;
    std::size_t zeros = 0;
    std::size_t i = 0;
    for (; i + 2 * lanes <= count; i += 2 * lanes) {
        const auto first = hn::LoadU(d, values + i);
        const auto second = hn::LoadU(d, values + i + lanes);
        low0 = hn::Min(low0, first);
        low1 = hn::Min(low1, second);
        high0 = hn::Max(high0, first);
        high1 = hn::Max(high1, second);
        zeros += hn::CountTrue(d, hn::Eq(first, hn::Zero(d))) + hn::CountTrue(d, hn::Eq(second, hn::Zero(d)));
    }
    T low = hn::GetLane(hn::MinOfLanes(d, hn::Min(low0, low1)));
    T high = hn::GetLane(hn::MaxOfLanes(d, hn::Max(high0, high1)));
    for (; i < count; ++i) {
        low = std::min(low, values[i]);
        high = std::max(high, values[i]);
        zeros += values[i] == 0 ? 1 : 0;
    }
    moments.min = static_cast<double>(low);
    moments.max = static_cast<double>(high);
    moments.zeros = static_cast<std::int64_t>(zeros);
}

template <class T>
Moments finiteMoments(const T* values, std::size_t count, Sums sums) {
    Moments moments;
    moments.finite = static_cast<std::int64_t>(count);
    findExtremes(values, count, moments);
    const auto pivot = static_cast<long double>(values[0]);
    long double deviations = sums.deviations;
    long double squares = sums.squares;
    // Only doubles can be so far apart, or so close, that their squares leave double's range.
    if (const double range = moments.max - moments.min; range > 1e140 || (range > 0 && range < 1e-140)) {
        deviations = squares = 0;
        for (std::size_t i = 0; i < count; ++i) {
            deviations += values[i] - pivot;
            squares += (values[i] - pivot) * (values[i] - pivot);
        }
    }
    const long double shift = deviations / static_cast<long double>(count);
    moments.mean = pivot + shift;
    moments.squaredDeviations = std::max(0.0L, squares - deviations * shift);
    return moments;
}

template <class T>
Moments blockMoments(const T* values, std::size_t count) {
    // A finite sum proves that every value is finite, which spares the common case any masking.
    if (const Sums sums = sumAround(static_cast<double>(values[0]), values, count); std::isfinite(sums.deviations))
        return finiteMoments(values, count, sums);

    std::array<T, blockSize> finite;
    std::size_t kept = 0;
    std::int64_t nan = 0;
    for (std::size_t i = 0; i < count; ++i) {
        finite[kept] = values[i];
        kept += std::isfinite(values[i]) ? 1 : 0;
        nan += std::isnan(values[i]) ? 1 : 0;
    }
    Moments moments;
    if (kept > 0)
        moments = finiteMoments(finite.data(), kept, sumAround(static_cast<double>(finite[0]), finite.data(), kept));
    moments.nan = nan;
    moments.inf = static_cast<std::int64_t>(count - kept) - nan;
    return moments;
}

/// Whether the target has an instruction that widens float16.
constexpr bool convertsHalves = HWY_ARCH_X86 != 0 && HWY_TARGET <= HWY_AVX2;

/// By hand, since Highway's own conversion mangles NaN and infinity on targets that lack the instruction.
template <class D, class Bits>
auto halfToFloat(D d, Bits bits) {
    const hn::RebindToUnsigned<D> du;
    const hn::RebindToSigned<D> di;
    const auto magnitude = hn::And(bits, hn::Set(du, 0x7FFF));
    const auto order = hn::BitCast(di, magnitude);
    const auto rebias = hn::IfThenElse(hn::RebindMask(du, hn::Gt(order, hn::Set(di, 0x7BFF))), hn::Set(du, 224U << 23),
                                       hn::Set(du, 112U << 23));
    const auto normal = hn::BitCast(d, hn::Add(hn::ShiftLeft<13>(magnitude), rebias));
    const auto subnormal = hn::Mul(hn::ConvertTo(d, order), hn::Set(d, 0x1p-24F));
    const auto value = hn::IfThenElse(hn::RebindMask(d, hn::Lt(order, hn::Set(di, 0x400))), subnormal, normal);
    return hn::Or(value, hn::BitCast(d, hn::ShiftLeft<16>(hn::Xor(bits, magnitude))));
}

template <DType Type, class D>
std::size_t widenVectors(D d, const std::uint16_t* halves, std::size_t first, std::size_t count, float* out) {
    const hn::RebindToUnsigned<D> du;
    const hn::Rebind<std::uint16_t, D> stored;
    for (; first + hn::Lanes(d) <= count; first += hn::Lanes(d)) {
        const auto halfBits = hn::LoadU(stored, halves + first);
        const auto bits = hn::PromoteTo(du, halfBits);
        if constexpr (Type == DType::BFloat16)
            hn::StoreU(hn::BitCast(d, hn::ShiftLeft<16>(bits)), d, out + first);
        else if constexpr (convertsHalves)
            hn::StoreU(hn::PromoteTo(d, hn::BitCast(hn::Rebind<hwy::float16_t, D>(), halfBits)), d, out + first);
        else
            hn::StoreU(halfToFloat(d, bits), d, out + first);
    }
    return first;
}

template <DType Type>
void widenAll(const char* elements, std::size_t count, float* out) {
    const auto* halves = reinterpret_cast<const std::uint16_t*>(elements);
    const std::size_t done = widenVectors<Type>(hn::ScalableTag<float>(), halves, 0, count, out);
    widenVectors<Type>(hn::CappedTag<float, 1>(), halves, done, count, out);
}

template <DType Type>
Moments halfMoments(const char* elements, std::size_t count) {
    HWY_ALIGN std::array<float, blockSize> values;
    widenAll<Type>(elements, count, values.data());
    return blockMoments(values.data(), count);
}

/// Takes the values in pairs, of which each half is the top of a float. Returns how many are zero.
template <class D, class V>
std::size_t widenPairs(D d, const char* elements, float* out, V& low, V& high) {
    const hn::RebindToUnsigned<D> du;
    const hn::RebindToSigned<D> di;
    const std::size_t lanes = hn::Lanes(d);
    auto zeros = hn::Zero(di);
    for (std::size_t i = 0; i < blockSize / 2; i += lanes) {
        const auto pairs = hn::LoadU(du, reinterpret_cast<const std::uint32_t*>(elements) + i);
        const auto first = hn::BitCast(d, hn::ShiftLeft<16>(pairs));
        const auto second = hn::BitCast(d, hn::And(pairs, hn::Set(du, 0xFFFF0000U)));
        hn::Store(first, d, out + 2 * i);
        hn::Store(second, d, out + 2 * i + lanes);
        low = hn::Min(low, hn::Min(first, second));
        high = hn::Max(high, hn::Max(first, second));
        zeros = hn::Sub(zeros, hn::Add(hn::BitCast(di, hn::VecFromMask(d, hn::Eq(first, hn::Zero(d)))),
                                       hn::BitCast(di, hn::VecFromMask(d, hn::Eq(second, hn::Zero(d))))));
    }
    return static_cast<std::size_t>(hn::GetLane(hn::SumOfLanes(di, zeros)));
}

/// For a whole block. With eight significant bits, values that lie close together have exact sums in double precision,
/// so no pivot is needed.
Moments brainFloatMoments(const char* elements) {
    const hn::ScalableTag<float> d;
    HWY_ALIGN std::array<float, blockSize> values;
    auto low = hn::Set(d, INFINITY);
    auto high = hn::Neg(low);
    Moments moments;
    moments.zeros = static_cast<std::int64_t>(widenPairs(d, elements, values.data(), low, high));
    const Sums sums = sumAround<float, false>(0, values.data(), blockSize);
    if (!std::isfinite(sums.deviations))
        return blockMoments(values.data(), blockSize);
    moments.finite = blockSize;
    moments.min = hn::GetLane(hn::MinOfLanes(d, low));
    moments.max = hn::GetLane(hn::MaxOfLanes(d, high));
    moments.mean = static_cast<long double>(sums.deviations) / blockSize;
    moments.squaredDeviations = std::max(0.0L, sums.squares - sums.deviations * moments.mean);
    return moments;
}

Moments anyBlockMoments(DType dtype, const char* elements, std::size_t count) {
    switch (dtype) {
    case DType::Float32:
        return blockMoments(reinterpret_cast<const float*>(elements), count);
    case DType::Float64:
        return blockMoments(reinterpret_cast<const double*>(elements), count);
    case DType::BFloat16:
        return count == blockSize && reinterpret_cast<std::uintptr_t>(elements) % 4 == 0
                   ? brainFloatMoments(elements)
                   : halfMoments<DType::BFloat16>(elements, count);
    case DType::Float16:
        return halfMoments<DType::Float16>(elements, count);
    default:
        HWY_ALIGN std::array<double, blockSize> values;
        decode(dtype, elements, {values.data(), count});
        return blockMoments(values.data(), count);
    }
}

template <class Bits>
bool anyExponentFull(const char* elements, std::size_t count, Bits exponent) {
    const hn::ScalableTag<Bits> d;
    const auto* values = reinterpret_cast<const Bits*>(elements);
    const auto mask = hn::Set(d, exponent);
    auto found = hn::FirstN(d, 0);
    std::size_t i = 0;
    for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d))
        found = hn::Or(found, hn::Eq(hn::And(hn::LoadU(d, values + i), mask), mask));
    bool any = !hn::AllFalse(d, found);
    for (; i < count; ++i)
        any = any || (values[i] & exponent) == exponent;
    return any;
}

} // namespace

void summarizeInto(DType dtype, const char* elements, std::size_t count, Moments& total) {
    const std::size_t size = elementBytes(dtype);
    for (std::size_t first = 0; first < count; first += blockSize)
        total.merge(anyBlockMoments(dtype, elements + first * size, std::min(blockSize, count - first)));
}

void widenHalves(DType dtype, const char* elements, std::size_t count, float* out) {
    if (dtype == DType::BFloat16)
        widenAll<DType::BFloat16>(elements, count, out);
    else
        widenAll<DType::Float16>(elements, count, out);
}

bool findNonFinite(DType dtype, const char* elements, std::size_t count) {
    switch (dtype) {
    case DType::Float16:
        return anyExponentFull<std::uint16_t>(elements, count, 0x7C00);
    case DType::BFloat16:
        return anyExponentFull<std::uint16_t>(elements, count, 0x7F80);
    case DType::Float32:
        return anyExponentFull<std::uint32_t>(elements, count, 0x7F800000);
    case DType::Float64:
        return anyExponentFull<std::uint64_t>(elements, count, 0x7FF0000000000000);
    default:
        Moments moments;
        summarizeInto(dtype, elements, count, moments);
        return moments.nan + moments.inf > 0;
    }
}

} // namespace cairn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cairn {

HWY_EXPORT(summarizeInto);
HWY_EXPORT(widenHalves);
HWY_EXPORT(findNonFinite);

Moments summarize(DType dtype, const char* elements, std::size_t count) {
    Moments moments;
    HWY_DYNAMIC_DISPATCH(summarizeInto)(dtype, elements, count, moments);
    return moments;
}

void widen(DType dtype, const char* elements, std::size_t count, float* out) {
    HWY_DYNAMIC_DISPATCH(widenHalves)(dtype, elements, count, out);
}

bool anyNonFinite(DType dtype, const char* elements, std::size_t count) {
    const DTypeKind kind = info(dtype).kind;
    if (kind != DTypeKind::Float && kind != DTypeKind::Complex)
        return false;
    return HWY_DYNAMIC_DISPATCH(findNonFinite)(componentType(dtype), elements,
                                               kind == DTypeKind::Complex ? 2 * count : count);
}

} // namespace cairn
#endif
