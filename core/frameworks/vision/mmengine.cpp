/// The runs of MMEngine, on which MMDetection, MMSegmentation and the rest of OpenMMLab train.
#include "core/base/text.h"
#include "core/document/document.h"
#include "core/frameworks/own_checkpoints.h"
#include "core/frameworks/vision/last_checkpoint.h"
#include "core/frameworks/vision/mmengine_log.h"
#include "core/frameworks/vision/mmengine_state.h"
#include "core/runs/scan/folder_files.h"
#include "core/storage/path.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace cairn {
namespace {

constexpr std::string_view frameworkName = "mmengine";

const MmengineState& mmengineStateOf(const Checkpoint& checkpoint) {
    return stateOf<MmengineState>(checkpoint);
}

bool wrote(const Document& document) {
    const Value root = document.root;
    return !root["state_dict"].isNone() && !root["meta"].isNone() &&
           (!root["message_hub"].isNone() || !root["meta"]["mmengine_version"].isNone());
}

std::shared_ptr<const void> readState(Value root, std::string_view /*ownName*/, SourceCache& cache) {
    return std::make_shared<MmengineState>(readMmengineState(root, cache));
}

/// The parts of "best_<metric>_epoch_3-<8 hex digits>.pth", of which only the counter has to be there.
struct SaveName {
    std::string_view bestBy; ///< With underscores for slashes.
    std::optional<std::int64_t> epoch;
    std::optional<std::int64_t> iteration;
    std::string original; ///< For a published copy, the name of the file that it was made from.
};

SaveName parseSaveName(std::string_view name) {
    constexpr std::size_t hashLength = 8;
    constexpr std::string_view bestMark = "best_";
    SaveName parts;
    std::string_view stem = fileStem(name);
    const std::size_t dash = stem.rfind('-');
    if (dash != std::string_view::npos && stem.size() - dash == hashLength + 1 &&
        stem.find_first_not_of("0123456789abcdef", dash + 1) == std::string_view::npos) {
        stem = stem.substr(0, dash);
        parts.original = std::string(stem) + ".pth";
    }
    const std::vector<std::string_view> pieces = split(stem, '_');
    if (pieces.size() < 2 || !isOneOf(pieces[pieces.size() - 2], {"epoch", "iter"}))
        return parts;
    const std::string_view unit = pieces[pieces.size() - 2];
    (unit == "epoch" ? parts.epoch : parts.iteration) = parseInteger(pieces.back());
    const std::size_t counterLength = unit.size() + pieces.back().size() + 2;
    if (stem.starts_with(bestMark) && stem.size() > bestMark.size() + counterLength)
        parts.bestBy = stem.substr(bestMark.size(), stem.size() - bestMark.size() - counterLength);
    return parts;
}

/// Older releases store the next iteration in a best file, so names and the regular save of that epoch count for more.
void settleCounters(const OwnCheckpoints& own) {
    std::map<std::pair<std::string_view, std::optional<double>>, std::optional<std::int64_t>> stepOfEpoch;
    for (Checkpoint* row : own) {
        const SaveName name = parseSaveName(row->name);
        if (name.iteration)
            row->step = name.iteration;
        if (name.epoch)
            row->epoch = static_cast<double>(*name.epoch);
        // A save by iteration stores the epochs that were finished before it, and a loop without epochs stores 0.
        if (name.iteration || row->epoch == 0)
            row->epoch.reset();
        if (name.epoch && name.bestBy.empty() && row->step)
            stepOfEpoch[{mmengineStateOf(*row).experiment, row->epoch}] = row->step;
    }
    for (Checkpoint* row : own) {
        const auto regular = stepOfEpoch.find({mmengineStateOf(*row).experiment, row->epoch});
        if (regular != stepOfEpoch.end())
            row->step = regular->second;
    }
}

/// A published copy is a series of its own, so that it stays. It may have lost everything but its weights.
void describePublished(const OwnCheckpoints& own) {
    for (Checkpoint* row : own) {
        const SaveName name = parseSaveName(row->name);
        if (name.original.empty())
            continue;
        row->isVouchedFor = true;
        row->training = row->name;
        const Checkpoint* original = findNamed(own, name.original);
        if (original != nullptr && original->fingerprint == row->fingerprint && !row->frameworkState) {
            row->epoch = original->epoch;
            row->step = original->step;
            row->metrics = original->metrics;
            row->logPosition = original->logPosition;
        }
    }
}

/// Finds the validation of each checkpoint. A second training in the folder validates the same epochs again, so a
/// checkpoint that names its launch takes no row from another.
class Validations {
public:
    explicit Validations(std::span<const Launch> launches) : launches_(launches) {
        for (const Launch& launch : launches) {
            for (const LoggedScalars& row : launch.rows)
                add(launch, row);
        }
    }

    const Launch* launchOf(const Checkpoint& checkpoint) const {
        const std::string& experiment = mmengineStateOf(checkpoint).experiment;
        const auto named = std::ranges::find_if(
            launches_, [&](const Launch& launch) { return !launch.name.empty() && experiment.ends_with(launch.name); });
        return named != launches_.end() ? &*named : nullptr;
    }

    void score(Checkpoint& checkpoint) const {
        const Launch* launch = launchOf(checkpoint);
        const bool isRenamed = launches_.size() == 1 && !fitsPattern(launches_.front().name, "#_#");
        if (launch == nullptr && !isRenamed && !mmengineStateOf(checkpoint).experiment.empty())
            return;
        auto found = rows_.find({launch, Axis::Step, checkpoint.step.value_or(-1)});
        if (found == rows_.end())
            found = rows_.find({launch, Axis::Epoch, wholeNumber(checkpoint.epoch.value_or(-1)).value_or(-1)});
        checkpoint.logPosition = checkpoint.step;
        if (found == rows_.end())
            return;
        const auto& [owner, counter, position] = found->first;
        const auto [row, log] = found->second;
        checkpoint.logPosition = row->position;
        for (const auto& [name, value] : row->values)
            checkpoint.offerLogged(name, value, {log, counter, static_cast<double>(position)});
    }

    /// In the order of the first row that has each.
    const std::vector<std::string>& metrics() const { return metrics_; }
    Axis counter() const { return counter_; }

private:
    struct Found {
        const LoggedScalars* row = nullptr;
        std::size_t log = 0; ///< The position of its launch, which is also that among the run's logs.
    };

    void add(const Launch& launch, const LoggedScalars& row) {
        if (!row.isValidation)
            return;
        const Found found{&row, static_cast<std::size_t>(&launch - launches_.data())};
        for (const Launch* owner : {&launch, static_cast<const Launch*>(nullptr)}) {
            if (row.epoch)
                rows_[{owner, Axis::Epoch, *row.epoch}] = found;
            if (row.iteration)
                rows_[{owner, Axis::Step, *row.iteration}] = found;
        }
        counter_ = row.epoch ? Axis::Epoch : Axis::Step;
        for (const auto& [name, value] : row.values) {
            if (known_.insert(name).second)
                metrics_.push_back(name);
        }
    }

    std::span<const Launch> launches_;
    /// A null launch stands for the latest that has such a row.
    std::map<std::tuple<const Launch*, Axis, std::int64_t>, Found> rows_;
    std::set<std::string> known_;
    std::vector<std::string> metrics_;
    Axis counter_ = Axis::Step;
};

/// A launch that started afresh and saved nothing would only wipe out the curves of the checkpoints that there are.
History curvesOf(std::span<const Launch> launches, const Validations& validations, const OwnCheckpoints& own) {
    std::set<const Launch*> saving;
    for (const Checkpoint* row : own)
        saving.insert(validations.launchOf(*row));
    saving.erase(nullptr);
    std::vector<const Launch*> drawn;
    for (const Launch& launch : launches) {
        if (launch.rows.empty())
            continue;
        const bool startsAfresh =
            !drawn.empty() && launch.rows.front().position <= drawn.front()->rows.front().position;
        if (!startsAfresh || saving.empty() || saving.contains(&launch))
            drawn.push_back(&launch);
    }
    History history = joinLaunches(drawn);
    for (const Launch& launch : launches)
        history.warnings.insert(history.warnings.end(), launch.warnings.begin(), launch.warnings.end());
    return history;
}

/// Undoes what a file's name did to the slashes of a metric.
std::string metricSpelled(std::string_view inName, const MmengineState& state, std::vector<std::string> known) {
    for (const SavedBest& best : state.savedBests)
        known.push_back(best.metric);
    known.insert(known.end(), state.validatedMetrics.begin(), state.validatedMetrics.end());
    for (const std::string& metric : known) {
        std::string spelled = metric;
        std::ranges::replace(spelled, '/', '_');
        if (spelled == inName)
            return validationName(metric);
    }
    return validationName(inName);
}

/// A running best is a file's own where the best file that it names is of the same moment. Any other score in a
/// checkpoint is that of an earlier validation.
void takeOwnBestScores(Checkpoint& row, const std::vector<std::string>& logged) {
    const MmengineState& state = mmengineStateOf(row);
    for (const RunningBest& best : state.runningBests) {
        const bool isUnnamed = best.fileName.empty() && state.runningBests.size() == 1;
        const SaveName name = parseSaveName(isUnnamed ? row.name : best.fileName);
        const bool isOwnEpoch = name.epoch && row.epoch == static_cast<double>(*name.epoch);
        if (!name.bestBy.empty() && (isOwnEpoch || (name.iteration && name.iteration == row.step)))
            row.offerMetric(metricSpelled(name.bestBy, state, logged), best.score, MetricSource::Checkpoint);
    }
}

/// A best file is the extreme of its launch, which shows the direction where no settings were stored.
std::optional<Mode> modeShownBy(const Checkpoint& best, const std::string& metric, const OwnCheckpoints& own) {
    std::set<Mode> modes;
    const auto bestScore = best.score(metric);
    for (const Checkpoint* row : own) {
        const auto score = row->score(metric);
        const bool isOfLaunch = mmengineStateOf(*row).experiment == mmengineStateOf(best).experiment;
        if (isOfLaunch && score && bestScore && std::isfinite(*score) && !sameScore(*score, *bestScore))
            modes.insert(*bestScore < *score ? Mode::Min : Mode::Max);
    }
    return modes.size() == 1 ? std::optional(*modes.begin()) : std::nullopt;
}

/// The metrics that the hook keeps a best file for: those of its settings, and then those that names show.
std::vector<SavedBest> findSavedBests(const MmengineState& state, const OwnCheckpoints& own,
                                      const std::vector<std::string>& logged) {
    std::vector<SavedBest> bests;
    std::optional<Mode> automaticMode;
    for (const SavedBest& best : state.savedBests) {
        if (best.metric.empty())
            automaticMode = best.mode;
        else
            bests.push_back({validationName(best.metric), best.mode});
    }
    for (const Checkpoint* row : own) {
        const SaveName name = parseSaveName(row->name);
        if (name.bestBy.empty() || findNamed(own, name.original) != nullptr)
            continue;
        const std::string metric = metricSpelled(name.bestBy, mmengineStateOf(*row), logged);
        if (std::ranges::count(bests, metric, &SavedBest::metric) > 0)
            continue;
        const auto mode = automaticMode ? automaticMode : modeShownBy(*row, metric, own);
        bests.push_back({metric, mode ? mode : mmengineModeOf(metric)});
    }
    if (bests.empty() && !state.savedBests.empty() && !logged.empty())
        bests.push_back({logged.front(), automaticMode ? automaticMode : mmengineModeOf(logged.front())});
    return bests;
}

/// What the papers of each task go by.
Patterns headlineMetrics() {
    return {"*/bbox_mAP", "*/segm_mAP", "*/mAP", "*/AP", "*/PQ", "mIoU", "*/NDS", "*/top1", "*/hmean"};
}

void chooseMonitor(Run& run, const std::vector<SavedBest>& bests, std::vector<std::string> logged) {
    for (const SavedBest& best : bests) {
        if (best.mode)
            run.recordedModes.emplace(best.metric, *best.mode);
    }
    if (!bests.empty()) {
        run.monitor = bests.front().metric;
        run.mode = bests.front().mode;
        return;
    }
    std::erase_if(logged, [&](const std::string& metric) { return !fitsAny(metric, headlineMetrics()); });
    adoptHeadlineMetric(run, logged);
}

/// A resumed training deletes the best file that its checkpoint names once it does better, and counts on it until then.
void mentionRecordedBests(Run& run, const OwnCheckpoints& own, const Checkpoint& newest) {
    for (const RunningBest& best : mmengineStateOf(newest).runningBests) {
        if (const Checkpoint* row = findNamed(own, best.fileName))
            run.mentions.push_back({row->path, "the best_ckpt in " + newest.name, MentionRole::Other});
    }
}

bool isOwn(const Checkpoint& row) {
    if (row.frameworkState || !row.family.empty())
        return row.family == frameworkName;
    const SaveName name = parseSaveName(row.name);
    return (name.epoch || name.iteration) && (row.problem || !name.original.empty());
}

void complete(const Framework& self, Run& run, const Context& context) {
    const OwnCheckpoints own = findOwnCheckpoints(self, run, isOwn, context);
    if (own.empty())
        return;
    settleCounters(own);
    const Checkpoint& newest = **std::ranges::max_element(own, {}, [](const Checkpoint* row) {
        return std::tuple(row->frameworkState != nullptr, mmengineStateOf(*row).experiment, row->step, row->resumable);
    });
    const MmengineState& state = mmengineStateOf(newest);
    const std::vector<Launch> launches = readLaunches(run.home, state.validationPlan, context);
    const Validations validations(launches);
    for (Checkpoint* row : own) {
        takeOwnBestScores(*row, validations.metrics());
        validations.score(*row);
    }
    for (const Launch& launch : launches)
        run.logs.push_back({.path = launch.path, .match = LogMatch{validations.counter(), 0, Proof::Rule}});
    run.addHistory(curvesOf(launches, validations, own));
    describePublished(own);
    mentionRecordedBests(run, own, newest);
    chooseMonitor(run, findSavedBests(state, own, validations.metrics()), validations.metrics());
}

/// The launches in one folder are one run.
bool completeEmpty(const Framework& /*self*/, Run& run, const Context& context) {
    const std::string launchFolder = parentPath(run.path);
    if (fileName(run.path) != "vis_data" || !fitsPattern(fileName(launchFolder), "#_#"))
        return false;
    run.path = run.home = parentPath(launchFolder);
    const std::vector<Launch> launches = readLaunches(run.home, {}, context);
    if (launches.empty())
        return false;
    describeEmptyRun(run, curvesOf(launches, Validations(launches), {}), headlineMetrics());
    return true;
}

std::optional<RecordEdit> repairRecord(const std::string& path, const Run& run, const Context& context) {
    return repairLastCheckpoint(path, PointerSpelling::AbsolutePath, run, context);
}

} // namespace

Framework mmengineFramework() {
    Framework mmengine{frameworkName};
    mmengine.wrote = wrote;
    mmengine.savesOnlyModels = true;
    mmengine.takesTopLevelScores = false;
    // The EMA hook swaps the two before it saves.
    mmengine.shippedAverage = {"state_dict", "ema_state_dict"};
    mmengine.nativeFile = {"state_dict", {"ema_state_dict", "optimizer", "param_schedulers", "message_hub"}};
    mmengine.readState = readState;
    mmengine.readSettings = readMmengineSettings;
    mmengine.complete = complete;
    mmengine.completeEmpty = completeEmpty;
    mmengine.recordFiles = lastCheckpointFiles;
    mmengine.repairRecord = repairRecord;
    return mmengine;
}

} // namespace cairn
