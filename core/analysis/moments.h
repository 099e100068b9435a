/// The running sums from which statistics are made.
#pragma once

#include <cstdint>
#include <limits>

namespace cairn {

/// Statistics of some values, in a form that merges without losing precision.
struct Moments {
    std::int64_t finite = 0;
    std::int64_t nan = 0;
    std::int64_t inf = 0;
    std::int64_t zeros = 0;
    double min = std::numeric_limits<double>::infinity();
    double max = -std::numeric_limits<double>::infinity();
    /// Long doubles have the range for the squares of any double.
    long double mean = 0;
    long double squaredDeviations = 0;

    static Moments ofZeros(std::int64_t count) { return count == 0 ? Moments() : Moments{count, 0, 0, count, 0, 0}; }
    void merge(const Moments& other);
    /// As if each value occurred `times` times.
    void repeat(std::int64_t times);
    void negate();
};

} // namespace cairn
