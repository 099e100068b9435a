/// Fitting a LoRA to its base: which weight each update changes, and what else becomes of the model.
#pragma once

#include "core/frameworks/hub/model_configuration.h"
#include "core/frameworks/lora/lora.h"

namespace cairn {

struct FittedUpdate {
    const LoraUpdate* update;
    std::size_t weight; ///< A position among the model's weights, like the one below.
    std::optional<std::size_t> bias;
    bool isTransposed = false; ///< The weight has a row for each input, and not for each output.
};

struct FittedLora {
    WeightList weights; ///< The base's, with what the adapter saved whole. One that has no tensor is to be left out.
    std::vector<FittedUpdate> updates;
    std::set<std::size_t> replaced;
    std::vector<std::string> dropped; ///< The base's head, where the adapter brings one for another task.
    ConfigurationChanges changes;
};

/// Throws where this cannot be the base that the LoRA was trained on, or where the result would be a guess.
FittedLora fitLora(const Lora& lora, WeightList base, const ModelConfiguration& configuration);

} // namespace cairn
