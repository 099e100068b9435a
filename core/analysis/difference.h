/// How far two tensors of one shape are apart.
#pragma once

#include "core/base/context.h"
#include "core/document/tensor.h"

#include <string>

namespace cairn {

/// Values agree where |a - b| <= absolute + relative * |a|.
struct ErrorBounds {
    double absolute = 0;
    double relative = 0;
};

/// NaN equals NaN, and an infinity itself. Any other pair with such a value makes the errors NaN or infinite,
/// and the cosine NaN.
struct Difference {
    double maxAbs = 0;
    double relativeL2 = 0;        ///< To A.
    std::optional<double> cosine; ///< Over the finite pairs. Absent where just one side is all zeros.
    bool isWithinTolerance = true;
};

/// Of one shape, and any dtypes. Complex values are compared by their parts.
struct TensorPair {
    const Tensor* a;
    const Tensor* b;
};

struct DifferenceResult {
    std::optional<Difference> difference;
    std::string problem; ///< Why there is none.
};

/// One streamed pass on all cores, in flat memory.
std::vector<DifferenceResult> computeDifferences(std::span<const TensorPair> pairs, ErrorBounds tolerance,
                                                 const Context& context);

/// B - A as a tensor that is worked out as it is read. It is zero where both hold the same NaN or infinity.
const Tensor* subtracted(Arena& arena, TensorPair pair);

} // namespace cairn
