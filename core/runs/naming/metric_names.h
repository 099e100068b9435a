/// What the name of a metric says about it.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace cairn {

enum class Mode : std::uint8_t { Min, Max };

/// The data that a metric was measured on, from the least to the most telling of a model's quality.
enum class Split : std::uint8_t {
    Training, ///< Includes a bare `loss`, which is nearly always that of the training batches.
    Unstated,
    Test,
    Validation,
};

/// Losses and errors go down, and accuracies go up. Nothing for a name that leaves any room for doubt.
std::optional<Mode> modeFromName(std::string_view metric);
/// Whether it measures quality, as `val_score` does, and is not a setting, as `val_split` or `loss_scale` is.
bool isScoreName(std::string_view name);
bool isLossName(std::string_view metric);
/// As `val_loss` and `val_total_loss` are, and `val_aux_loss` is not.
bool isWholeLossName(std::string_view metric);
Split splitOf(std::string_view metric);
/// Whether it is measured on validation or test data.
bool isHeldOut(std::string_view metric);
/// Whether it is the best value so far, as `best_acc1` and `max_accuracy` are, and not that of one moment.
bool isRunningBestName(std::string_view metric);
/// Whether a lower-case word can stand before a metric's own name, as "val" and "mean" do.
bool qualifiesMetric(std::string_view word);

} // namespace cairn
