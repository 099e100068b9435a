/// Writes small TensorBoard event files.
#pragma once

#include <string>
#include <vector>

namespace cairn::test {

struct Scalar {
    std::string name; ///< Empty for the mark of a restart.
    int step;
    float value = 0;
};
using Scalars = std::vector<Scalar>;

/// The bytes of a file whose first scalar was written at `time`, and each of the others a second later.
std::string eventFile(const Scalars& scalars, double time = 0);

} // namespace cairn::test
