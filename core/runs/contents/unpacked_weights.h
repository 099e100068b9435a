/// A model's packed weights as the tensors that they stand for.
#pragma once

#include "core/runs/contents/weight.h"

namespace cairn {

struct Part;

/// Reads nothing.
bool holdsPackedWeights(const WeightList& weights);

struct UnpackedWeights {
    WeightList weights;                ///< Each unpacked one is in the place and the file of its codes.
    std::vector<std::string> problems; ///< Of those that stay as they are stored.
    std::vector<std::string> notes;    ///< What a comparison of the values should know.
};

/// The new tensors live in `arena`, and point into the weights' files.
UnpackedWeights unpacked(const WeightList& weights, Arena& arena, const Context& context);

/// What to add to a count of the stored elements of a model's shards, to get that of its weights.
std::int64_t elementsGainedByUnpacking(std::span<const Part* const> shards);

} // namespace cairn
