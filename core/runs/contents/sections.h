/// Sorting a document's tensors into weights, averages, optimizer state and the rest.
#pragma once

#include "core/runs/checkpoint.h"
#include "core/runs/contents/dialect.h"

namespace cairn {

std::string_view nameOf(Section section);

/// Whether a tensor at the top of a document is a score or a counter.
bool isLoneScore(const NamedTensor& named);
/// Whether a dict's own keys are the names of a model's tensors.
bool isStateDict(Value value);

/// The section of each of the document's tensors, in their order. Whatever is not known to be something else counts as
/// `Weights`. In a file of the role `State`, only what looks like part of a network does.
std::vector<Section> classifyTensors(const Document& document, FileRole role, const Dialect& dialect);

/// The elements of the weights, without buffers and spare weights. Tied weights count once.
std::int64_t countParameters(const Document& document, std::span<const Section> sections, const Dialect& dialect);

struct OptimizerState {
    std::string name; ///< Its dotted path in the document.
    Value value;      ///< Has `state` and `param_groups`.
};
std::vector<OptimizerState> findOptimizers(Value root);

} // namespace cairn
