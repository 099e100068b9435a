#include "core/analysis/moments.h"

#include <algorithm>
#include <utility>

namespace cairn {

void Moments::merge(const Moments& other) {
    nan += other.nan;
    inf += other.inf;
    zeros += other.zeros;
    if (other.finite == 0)
        return;
    const long double share = static_cast<long double>(other.finite) / static_cast<long double>(finite + other.finite);
    const long double shift = other.mean - mean;
    squaredDeviations += other.squaredDeviations + shift * shift * share * static_cast<long double>(finite);
    mean += shift * share;
    finite += other.finite;
    min = std::min(min, other.min);
    max = std::max(max, other.max);
}

void Moments::repeat(std::int64_t times) {
    for (std::int64_t* count : {&finite, &nan, &inf, &zeros})
        *count *= times;
    squaredDeviations *= static_cast<long double>(times);
}

void Moments::negate() {
    std::swap(min, max);
    min = -min;
    max = -max;
    mean = -mean;
}

} // namespace cairn
