#pragma once

#include "core/formats/document.h"
#include "core/runs/checkpoint.h"

namespace cairn {

std::string_view nameOf(Section section);

/// The section of each of the document's tensors, in their order.
std::vector<Section> classifyTensors(const Document& document, FileRole role);
/// The elements of the weights, buffers included. Tied weights count once.
std::int64_t countParameters(const Document& document, std::span<const Section> sections);

struct OptimizerState {
    std::string name; ///< Its dotted path in the document.
    Value value;      ///< Has `state` and `param_groups`.
};
std::vector<OptimizerState> findOptimizers(Value root);

} // namespace cairn
