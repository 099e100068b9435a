/// The running sums from which a difference is made.
#pragma once

#include "core/document/dtype.h"

namespace cairn {

/// How two runs of values differ, in a form that merges. The sums cover the pairs in which both are finite.
struct PairSums {
    long double squaresOfA = 0;
    long double squaresOfB = 0;
    long double products = 0;
    long double errors = 0; ///< Squared.
    double maxAbs = 0;
    double excess = 0; ///< The most by which an error passes the relative tolerance.
    bool hasNanMismatch = false;
    bool hasInfMismatch = false;

    void merge(const PairSums& other);
};

/// The hot loop of a diff, compiled for every SIMD target. Elements come as `TensorReader` gives them.
PairSums sumPairs(DType dtype, const char* a, const char* b, std::size_t count, double relativeTolerance);

} // namespace cairn
