/// What Lightning stores in a checkpoint about its counters and callbacks.
#pragma once

#include "core/base/context.h"
#include "core/document/value.h"
#include "core/runs/run.h"

namespace cairn {

/// One `ModelCheckpoint`, as a checkpoint stores it.
struct CallbackState {
    std::string monitor; ///< Empty before Lightning 1.1, and where nothing is monitored.
    std::optional<Mode> mode;
    bool savesMidEpoch = false; ///< Triggered by steps or time, and so not by validation.
    std::optional<double> bestScore;
    std::string bestPath;
    std::string lastPath;
    std::string folder;                 ///< Its `dirpath`.
    std::optional<double> currentScore; ///< Of the newest top-k save, which need not be this file.
    std::string currentPath;            ///< The file that `currentScore` belongs to, where the record tells.
    std::optional<double> listedScore;  ///< What the record holds under this file's own name.
    bool hasRecord = false;

    /// Monitoring a counter is how Lightning keeps the last k, and ranks nothing.
    bool monitorsScore() const;
    bool namesFile(std::string_view name) const;
};

struct LightningState {
    bool countsAhead = false;        ///< Up to 1.5, stored counters are those to resume at.
    bool savedAfterTraining = false; ///< The epoch counter has then moved on too.
    std::optional<std::int64_t> loggedStep;
    std::vector<CallbackState> callbacks;
};

struct RecordedScore {
    std::string path;
    std::string monitor;
    std::optional<double> score;
    std::string folder;
};

constexpr std::string_view lightningName = "lightning";

/// Null for a checkpoint that Lightning did not write.
const LightningState* lightningStateOf(const Checkpoint& checkpoint);
bool isWrittenByLightning(Value root);
/// Null for a document that Lightning did not write. Reads at most three scalars per callback.
std::shared_ptr<const LightningState> readLightningState(Value root, std::string_view ownName, SourceCache& cache);
/// The whole embedded `best_k_models` of every callback.
std::vector<RecordedScore> readEmbeddedRecord(Value root, SourceCache& cache);
/// That of the callbacks which save into the checkpoint's folder. Opens the checkpoint again.
std::vector<RecordedScore> readOwnRecord(const Checkpoint& checkpoint, const Context& context);
/// Whether a monitor's name is that of a counter.
bool isCounterMonitor(std::string_view monitor);
/// Whether a recorded path names the checkpoint called `name`.
bool recordNames(std::string_view recordedPath, std::string_view name);

} // namespace cairn
