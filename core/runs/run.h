/// A run: the checkpoints of one save folder, with its history, monitor and direction.
#pragma once

#include "core/document/dtype.h"
#include "core/runs/checkpoint.h"
#include "core/runs/contents/property.h"
#include "core/runs/logs/history.h"
#include "core/runs/naming/metric_names.h"
#include "core/runs/naming/pattern.h"

namespace cairn {

enum class ModeSource : std::uint8_t {
    Stated,  ///< By the run's own files, or its framework's fixed rule.
    Record,  ///< Deduced from which score the run called its best.
    Name,    ///< The metric's name leaves no doubt.
    Default, ///< A guess: the framework's default, for a name that gives no hint.
    Option,  ///< Chosen by the user.
};
enum class RecordState : std::uint8_t { Present, Missing, Untracked };

std::string_view nameOf(Mode mode);
std::string_view nameOf(ModeSource source);
std::string_view nameOf(RecordState state);

/// One line of a run's record of its best checkpoints, set against what is on disk.
struct BestKEntry {
    std::string name;
    std::string path; ///< Empty where missing.
    std::string monitor;
    std::optional<double> score;
    RecordState state = RecordState::Present;
    std::string origin; ///< Which records list it.
};

enum class MentionRole : std::uint8_t { Latest, Best, Other };

/// A checkpoint that a pointer file or a trainer's state names.
struct Mention {
    std::string path;
    std::string origin; ///< What names it, such as "last_checkpoint".
    MentionRole role = MentionRole::Other;
};

/// One tensor of a quantization dump.
struct Dump {
    std::string path;
    std::string kind; ///< Its folder, such as "weights" or "x_tensor".
    std::string name; ///< Without its shape and suffix.
    std::string layer;
    std::optional<std::vector<std::int64_t>> namedShape;
    std::optional<DType> dtype;
    std::vector<std::int64_t> shape;
    std::uint64_t bytes = 0;
    std::int64_t modifiedNs = 0;
    std::optional<Problem> problem;

    bool contradictsName() const { return dtype && namedShape && *namedShape != shape; }
    bool hasProblem() const { return problem || contradictsName(); }
    /// What is wrong with the file or its name, or "".
    std::string explanation() const;
};

struct Run {
    std::string path;
    /// Holds its logs and settings too. It lies above `path` where that is a folder such as "weights".
    std::string home;
    std::string name;        ///< What its tracker calls it, or "".
    std::string_view layout; ///< The name of its framework.
    /// Parts of a path that tell no runs apart: a folder on the way, as "logs/", or the last one, as "/version_0".
    std::vector<std::string> labelFillers;
    std::vector<Checkpoint> checkpoints; ///< Oldest first, and then the files that hold no model.
    std::vector<Dump> dumps;             ///< By layer.
    std::string monitor;                 ///< Empty where there is none.
    Basis monitorBasis = Basis::Stored;  ///< Guessed for a training loss that nothing says was monitored.
    bool isMonitorChosen = false;        ///< By the user, who thereby accepts guessed scores.
    std::optional<Mode> mode;
    ModeSource modeSource = ModeSource::Stated;
    std::map<std::string, Mode> recordedModes; ///< Of each metric for which a record states or shows one.
    bool laterWinsTie = false;                 ///< Its framework takes the later of two equal scores for the best.
    std::vector<RunLog> logs;
    /// Set where a log has validation scores that could not be matched to the checkpoints.
    std::optional<Doubt> logDoubt;
    std::vector<NamePattern> patterns;
    std::vector<std::string> pointerFiles;
    std::vector<Mention> mentions;
    std::shared_ptr<const History> history = std::make_shared<History>();
    std::vector<BestKEntry> bestK;
    std::string hyperparameterFile;
    Properties trackedHyperparameters; ///< Those that its trackers recorded.
    std::vector<std::string> notes;    ///< How to read its figures.
    std::vector<std::string> warnings; ///< Logs and records that could not be read whole.
    std::optional<std::string> pin;    ///< Its note, where the whole run is pinned.
    bool stepsLead = true;             ///< False where steps restart each epoch, or only some files have one.
    bool isComplete = false;           ///< False in the early snapshots of a long scan.

    std::uint64_t bytes() const;
    Basis modeBasis() const;
    /// The rows that hold a model, whatever their status.
    std::size_t modelCount() const;
    /// The monitor first, then by name.
    std::vector<std::string> metricNames() const;
    const Checkpoint* find(std::string_view checkpointPath) const;
    void setHistory(History logged);
    /// Takes the curves that its history lacks.
    void addHistory(History logged);
};

using RunPtr = std::shared_ptr<const Run>;

} // namespace cairn
