/// Finding and reading the logs of Stable-Baselines3's agents, which may lie in any folder near them.
#pragma once

#include "core/base/context.h"
#include "core/document/document.h"
#include "core/runs/run.h"

namespace cairn {

class ScanCache;

constexpr std::string_view evaluationsName = "evaluations.npz";
constexpr std::string_view bestAgentName = "best_model.zip";
/// As the trainer's own logger calls it.
constexpr std::string_view meanReward = "eval/mean_reward";

/// What a zip says of the call of `learn` that saved it.
struct AgentState {
    std::optional<double> startTime; ///< In seconds.
    std::optional<std::int64_t> step;
    std::optional<std::int64_t> firstStep; ///< Old releases do not store it.
    std::optional<std::int64_t> lastStep;  ///< Where the call was to end.
    std::string boardFolder;               ///< Its `tensorboard_log`.

    static AgentState of(Value root);
    /// Null for anything but a zip that could be read.
    static const AgentState* of(const Checkpoint& checkpoint);
};

/// The end of `learn` updates the weights once more after the callbacks of its last step. The agent needs a state.
bool wasSavedAfterLearning(const Checkpoint& agent);
/// The mean of each row of an `evaluations.npz`, by step. Throws where the arrays are not those.
History readEvaluations(const Document& document, const Context& context);
/// Adds the curves of the agents' logs to the run, and gives each agent the evaluation of its own weights.
/// `Checkpoint::generation` must already tell the trainings apart.
void addAgentLogs(Run& run, std::span<Checkpoint* const> agents, ScanCache& cache, const Context& context);

} // namespace cairn
