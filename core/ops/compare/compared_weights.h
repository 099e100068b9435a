/// The weights of two checkpoints as their exports would have them.
#pragma once

#include "core/base/context.h"
#include "core/document/document.h"
#include "core/runs/checkpoint.h"

namespace cairn {

struct ComparedWeights {
    std::vector<TensorHandle> a;
    std::vector<TensorHandle> b;
    std::vector<std::string> notes;
};

/// An adapter is merged into `base`, or into the one that it names. It stays as it is where the other side has only
/// factors to compare it with. Packed weights are decoded, and a GGUF file takes the names and layout of the other
/// side.
ComparedWeights findComparedWeights(const Checkpoint& a, const Checkpoint& b, const std::string& base,
                                    const Context& context);

} // namespace cairn
