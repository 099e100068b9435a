#include "core/analysis/pair_sums.h"

#include "core/analysis/kernels.h"

#include <algorithm>
#include <array>
#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/analysis/pair_sums.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace cairn::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr std::size_t blockSize = 2048;

/// Long doubles hold every 64-bit integer, and the square of any double.
template <class T>
void addExactly(const T* first, const T* second, std::size_t count, double tolerance, PairSums& sums) {
    for (std::size_t i = 0; i < count; ++i) {
        const auto a = static_cast<long double>(first[i]);
        const auto b = static_cast<long double>(second[i]);
        if (!std::isfinite(a) || !std::isfinite(b)) {
            sums.hasNanMismatch = sums.hasNanMismatch || std::isnan(a) != std::isnan(b);
            sums.hasInfMismatch = sums.hasInfMismatch || a < b || a > b;
            continue;
        }
        const long double error = std::abs(a - b);
        sums.squaresOfA += a * a;
        sums.squaresOfB += b * b;
        sums.products += a * b;
        sums.errors += error * error;
        sums.maxAbs = std::max(sums.maxAbs, static_cast<double>(error));
        sums.excess = std::max(sums.excess, static_cast<double>(error - tolerance * std::abs(a)));
    }
}

template <class T>
void addBlock(const T* first, const T* second, std::size_t count, double tolerance, PairSums& sums) {
    const hn::ScalableTag<double> d;
    const hn::Rebind<T, decltype(d)> stored;
    const auto load = [&](const T* values) HWY_ATTR {
        if constexpr (std::is_same_v<T, double>)
            return hn::LoadU(stored, values);
        else
            return hn::PromoteTo(d, hn::LoadU(stored, values));
    };
    const auto allowed = hn::Set(d, tolerance);
    auto squaresOfA = hn::Zero(d), squaresOfB = squaresOfA, products = squaresOfA, errors = squaresOfA;
    auto maxAbs = squaresOfA, excess = squaresOfA;
    std::size_t i = 0;
    for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) {
        const auto a = load(first + i);
        const auto b = load(second + i);
        const auto error = hn::Abs(hn::Sub(a, b));
        squaresOfA = hn::MulAdd(a, a, squaresOfA);
        squaresOfB = hn::MulAdd(b, b, squaresOfB);
        products = hn::MulAdd(a, b, products);
        errors = hn::MulAdd(error, error, errors);
        maxAbs = hn::Max(maxAbs, error);
        excess = hn::Max(excess, hn::NegMulAdd(allowed, hn::Abs(a), error));
    }
    const auto sum = [&](auto lanes) HWY_ATTR { return hn::GetLane(hn::SumOfLanes(d, lanes)); };
    const PairSums fast{sum(squaresOfA),
                        sum(squaresOfB),
                        sum(products),
                        sum(errors),
                        hn::GetLane(hn::MaxOfLanes(d, maxAbs)),
                        hn::GetLane(hn::MaxOfLanes(d, excess))};
    // Finite sums prove that every value is finite. The squares of tiny doubles vanish.
    const bool isAccurate =
        std::isfinite(fast.squaresOfA + fast.squaresOfB + fast.errors) && (fast.maxAbs == 0 || fast.maxAbs > 1e-140);
    if (!isAccurate)
        return addExactly(first, second, count, tolerance, sums);
    sums.merge(fast);
    addExactly(first + i, second + i, count - i, tolerance, sums);
}

template <class T>
const T* as(const char* elements) {
    return reinterpret_cast<const T*>(elements);
}

} // namespace

void addPairs(DType dtype, const char* a, const char* b, std::size_t count, double tolerance, PairSums& sums) {
    const std::size_t width = elementBytes(dtype);
    for (std::size_t done = 0; done < count; done += blockSize, a += blockSize * width, b += blockSize * width) {
        const std::size_t size = std::min(blockSize, count - done);
        if (dtype == DType::Float32) {
            addBlock(as<float>(a), as<float>(b), size, tolerance, sums);
        } else if (dtype == DType::Float16 || dtype == DType::BFloat16) {
            HWY_ALIGN std::array<float, 2 * blockSize> values;
            widen(dtype, a, size, values.data());
            widen(dtype, b, size, values.data() + blockSize);
            addBlock(values.data(), values.data() + blockSize, size, tolerance, sums);
        } else if (dtype == DType::Int64) {
            addExactly(as<std::int64_t>(a), as<std::int64_t>(b), size, tolerance, sums);
        } else if (dtype == DType::UInt64) {
            addExactly(as<std::uint64_t>(a), as<std::uint64_t>(b), size, tolerance, sums);
        } else {
            HWY_ALIGN std::array<double, 2 * blockSize> values;
            decode(dtype, a, {values.data(), size});
            decode(dtype, b, {values.data() + blockSize, size});
            addBlock(values.data(), values.data() + blockSize, size, tolerance, sums);
        }
    }
}

} // namespace cairn::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cairn {

HWY_EXPORT(addPairs);

void PairSums::merge(const PairSums& other) {
    squaresOfA += other.squaresOfA;
    squaresOfB += other.squaresOfB;
    products += other.products;
    errors += other.errors;
    maxAbs = std::max(maxAbs, other.maxAbs);
    excess = std::max(excess, other.excess);
    hasNanMismatch = hasNanMismatch || other.hasNanMismatch;
    hasInfMismatch = hasInfMismatch || other.hasInfMismatch;
}

PairSums sumPairs(DType dtype, const char* a, const char* b, std::size_t count, double relativeTolerance) {
    PairSums sums;
    HWY_DYNAMIC_DISPATCH(addPairs)(dtype, a, b, count, relativeTolerance, sums);
    return sums;
}

} // namespace cairn
#endif
