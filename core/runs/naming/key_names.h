/// What the keys of a checkpoint say about the values under them. A key that says nothing may hold trained weights.
#pragma once

#include "core/document/tensor.h"

#include <optional>
#include <string_view>

namespace cairn {

/// How usual a key is for the model itself, with 0 for the most usual. Empty for any other key.
std::optional<std::size_t> usualnessAsModelKey(std::string_view key);
/// A moving average of the weights.
bool namesAverage(std::string_view key);
bool namesOptimizer(std::string_view key);
/// Scores, counters, settings and random states. The last noun decides, so "hyper_net" and "metric_fc" do not count.
bool namesBookkeeping(std::string_view key);
/// Settings, which may hold a module that was passed as an argument.
bool namesSettings(std::string_view key);
/// A result on some part of the data, such as "best_dice".
bool namesResult(std::string_view key);
/// A single number that is learnt, such as "log_alpha" or "logit_scale".
bool namesTrainedScalar(std::string_view key);
/// A file that is named after part of a network, such as "soft_prompt" or "mm_projector".
bool namesNetwork(std::string_view stem);
/// The model at another moment or precision, such as "best_state_dict".
bool namesCopy(std::string_view key);
/// The weight or bias of a layer, by its dotted name.
bool namesLayerTensor(std::string_view name);
/// Running statistics, masks and position tables: a model needs them, but they are not parameters.
bool isBuffer(std::string_view name, const Tensor& tensor);

} // namespace cairn
