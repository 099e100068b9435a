/// The settings and plain values of the savers in `cairn/training.h`.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace cairn::train {

using Metrics = std::map<std::string, double>;

/// Only rank 0 writes. Unset, it is taken from RANK, SLURM_PROCID or OMPI_COMM_WORLD_RANK, or else is 0.
using Rank = std::optional<int>;

/// How far training had got, in the program's own counting.
struct Position {
    std::int64_t epoch = 0;
    std::int64_t step = 0;
};

struct TopKOptions {
    static constexpr int latestVersion = -1;

    /// Empty for `<root>/<name>/version_<version>/checkpoints`.
    std::string folder;
    /// With Python's format specs, such as "{epoch:03d}-{val_loss:.2f}". Empty for "{epoch}".
    std::string filename;
    /// Empty for `val_loss`, or else `checkpoint_on`. With neither, only the newest checkpoint is kept.
    std::string monitor;
    /// "min", "max" or "auto".
    std::string mode = "auto";
    /// -1 keeps all and 0 saves nothing. Unset, it is 1.
    std::optional<int> saveTopK;
    /// Saves only where `epoch + 1` is a multiple of this.
    int period = 1;
    bool saveLast = false;
    bool weightsOnly = false;
    std::string prefix;

    std::string root = ".";
    std::string name = "lightning_logs";
    /// Unset for a new one; `latestVersion` to carry on in the highest there is.
    std::optional<int> version;
    Rank rank;
};

struct StepPoolOptions {
    /// Empty for `save/<start time>`.
    std::string saveDir;
    /// Saves every so many steps. With 0, it saves at each evaluation that sets a new best.
    std::int64_t saveStep = 0;
    /// How many `<step>/` folders stay. With 1, the files lie in `saveDir` itself.
    int maxSaveNum = 1;
    Rank rank;
};

struct Labels {
    std::optional<std::vector<std::string>> intents;
    std::optional<std::vector<std::string>> slotNames;
};

/// One line of `outputs.jsonl`.
struct Prediction {
    std::vector<std::string> text;
    std::string intent;
    std::vector<std::string> slotNames;
    std::string goldenIntent;
    std::vector<std::string> goldenSlotNames;
};

struct GuardOptions {
    /// Gets `train/` and `log/`.
    std::string root = ".";
    /// The validation metric that has to improve. It may be empty where there is only one.
    std::string monitor;
    /// "min", "max", or "auto" to go by its name: losses and errors go down, and the rest up.
    std::string mode = "auto";
    /// How many validations in a row may fail to improve. One more stops training.
    int patience = 3;
    std::optional<double> maxGradientNorm;
    /// After each validation, sets the learning rate to `max(5e-6, first rate / (epoch + 1))`.
    bool decayLearningRate = false;
    /// Whether the process ends once Ctrl-C has been answered with `earlystop.pkl`.
    bool exitOnInterrupt = true;
    /// Whether log lines also go to standard output.
    bool echo = true;
    /// For the log alone.
    Position total;
    Rank rank;
};

struct DumpOptions {
    std::string folder = ".";
    bool promptIds = true;
    bool inputIds = true;
    bool activationRanges = true;
    bool weights = true;
    bool quantizedWeights = true;
    bool pairs = true;
    Rank rank;
};

} // namespace cairn::train
