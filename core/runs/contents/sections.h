#pragma once

#include "core/document/document.h"
#include "core/runs/checkpoint.h"

namespace cairn {

std::string_view nameOf(Section section);

/// Whether MindSpore saved it, in its own format or as safetensors.
bool isMindspore(const Document& document);
/// Lightning's `WeightAveraging` puts the average in `state_dict`, and the weights that train on elsewhere.
bool shipsAverage(const Document& document);
/// Whether a dict's own keys are the names of a model's tensors.
bool isStateDict(Value value);

/// The section of each of the document's tensors, in their order. Whatever is not known to be something else counts as
/// `Weights`. In a file of the role `State`, only what looks like part of a network does.
std::vector<Section> classifyTensors(const Document& document, FileRole role);

/// The places where a document keeps weights that are not part of its model: an earlier copy of it, or a callback's.
class SpareWeights {
public:
    explicit SpareWeights(const Document& document);
    bool contains(std::string_view tensorName) const;

private:
    std::vector<std::string> prefixes_;
};

/// The elements of the weights, without buffers and spare weights. Tied weights count once.
std::int64_t countParameters(const Document& document, std::span<const Section> sections);

struct OptimizerState {
    std::string name; ///< Its dotted path in the document.
    Value value;      ///< Has `state` and `param_groups`.
};
std::vector<OptimizerState> findOptimizers(Value root);

} // namespace cairn
