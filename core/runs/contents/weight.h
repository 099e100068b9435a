/// One tensor of a model, on its way out of a checkpoint.
#pragma once

#include "core/document/document.h"

namespace cairn {

struct Weight {
    std::string name;       ///< As the model's own `state_dict()` has it.
    std::string storedName; ///< From the file's root.
    const Tensor* tensor;
    const Document* file = nullptr; ///< The one that it comes from, or in which the tensor that it replaces lies.
};
using WeightList = std::vector<Weight>;

} // namespace cairn
