/// The trials of Ray Tune, which are also how Ray Train saved before its second version.
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/formats/read_document.h"
#include "core/frameworks/ray/experiment.h"
#include "core/frameworks/shared/other_bests.h"
#include "core/frameworks/shared/recorded_order.h"
#include "core/frameworks/shared/side_files.h"
#include "core/runs/logs/logs.h"
#include "core/runs/ranking/monitor.h"
#include "core/runs/scan/by_table.h"
#include "core/runs/scan/claim.h"
#include "core/runs/scan/folder_files.h"
#include "core/runs/scan/scan_cache.h"
#include "core/storage/path.h"
#include "core/storage/text_file.h"

#include <fmt/format.h>

#include <algorithm>

namespace cairn {
namespace {

using Rows = std::vector<Checkpoint*>;

constexpr std::string_view savePattern = "checkpoint_#";
constexpr std::string_view resultsName = "result.json";
constexpr std::string_view progressName = "progress.csv";
constexpr std::string_view settingsName = "params.json";
constexpr std::string_view pickledSettingsName = "params.pkl";

/// Releases before 1.3 did not pad the number, but any loop may write such names too.
bool isPadded(std::string_view name) {
    return name.starts_with("checkpoint_00") && name.size() == savePattern.size() + 5;
}

bool isTrial(const Folder& folder) {
    const bool hasLog = folder.hasFile(resultsName) || folder.hasFile(progressName);
    const bool hasPickledSettings = folder.hasFile(pickledSettingsName);
    if (!hasLog && !(folder.hasFile(settingsName) && hasPickledSettings))
        return false;
    return std::ranges::any_of(folder.entries(), [&](const FolderEntry& entry) {
        return entry.type == FileType::Folder && fitsPattern(entry.name, savePattern) &&
               (hasPickledSettings || isPadded(entry.name));
    });
}

bool claim(const Framework& self, Folder& folder, Run& run) {
    if (!isTrial(folder))
        return false;
    for (const FolderEntry& entry : folder.entries()) {
        if (fitsPattern(entry.name, savePattern))
            claimReportedFolder(folder, entry.name, self.name, run);
    }
    if (run.checkpoints.empty())
        return false;
    folder.take(std::string(pickledSettingsName));
    claimCheckpoints(folder, run);
    return true;
}

/// For a scan that starts at one checkpoint.
bool liesInTrial(Folder& folder) {
    const auto parentHas = [&](std::string_view name) {
        return !fileIn(parentPath(folder.path()), name, folder.context()).empty();
    };
    const std::string_view name = fileName(folder.path());
    return fitsPattern(name, savePattern) && parentHas(resultsName) &&
           parentHas(isPadded(name) ? settingsName : pickledSettingsName);
}

/// Releases before 2.7 put the iteration into the checkpoint's folder.
std::optional<std::int64_t> iterationInMetadata(const Checkpoint& save, const Context& context) try {
    for (const CheckpointFile& file : save.files) {
        if (file.path.ends_with(".tune_metadata"))
            return readDocument(file.path, context)->root["iteration"].integer();
    }
    return std::nullopt;
} catch (const Error&) {
    return std::nullopt;
}

class Trial {
public:
    Trial(Run& run, const Experiment& experiment, const Context& context)
        : run_(run), experiment_(experiment), context_(context), name_(realName(run.path, context)) {
        for (Checkpoint& row : run.checkpoints) {
            if (row.isFolder && fitsPattern(row.name, savePattern))
                saves_.push_back(&row);
        }
        std::ranges::stable_sort(saves_, naturalLess, &Checkpoint::name);
    }

    void complete() {
        std::ranges::copy(experiment_.warnings, std::back_inserter(run_.warnings));
        mentionResumePoints();
        readLog();
        for (Checkpoint* save : saves_)
            score(*save);
        adoptRecordedOrder(saves_);
        noteUnmatchedLog();
        adoptObjectives();
        if (run_.monitor.empty())
            adoptReward();
    }

private:
    /// The experiment's state is saved now and then, so after a crash it can be some checkpoints behind.
    void mentionResumePoints() {
        for (const Checkpoint* save : saves_) {
            if (experiment_.mayResumeFromAny)
                run_.mentions.push_back({save->path, "the experiment's state cannot be read, and perhaps"});
            else if (experiment_.resumedFrom.contains(joinPath(name_, save->name)))
                run_.mentions.push_back({save->path, "the experiment's state"});
        }
    }

    void readLog() {
        const std::string path = fileIn(run_.path, resultsName, context_);
        History history;
        if (!path.empty())
            history = readResults(path);
        else if (const std::string table = fileIn(run_.path, progressName, context_); !table.empty())
            history = readTextLog(table, {.step = "training_iteration"}, context_);
        log_ = run_.logs.size();
        if (!history.source.empty() || !experiment_.reports.empty())
            run_.logs.push_back({.path = history.source.empty() ? experiment_.statePath : history.source,
                                 .match = LogMatch{Axis::Step}});
        run_.addHistory(std::move(history));
    }

    /// After a restart the later row counts, as it does for Ray.
    History readResults(const std::string& path) {
        try {
            results_ = parseReports(readTextFile(path, limits::logBytes, context_), context_);
        } catch (const Error& error) {
            results_.warnings = {error.cause()};
        }
        for (const Report& report : results_.reports) {
            byFolder_[report.folderName] = &report;
            byIteration_[report.position] = &report;
        }
        History history = historyOf(results_.reports);
        history.source = path;
        for (const std::string& warning : results_.warnings)
            history.warnings.push_back(fmt::format("{}: {}", path, warning));
        return history;
    }

    /// The number in a folder's name counts saves, so it never finds the row. A class's rows name no folder.
    const Report* reportOf(const Checkpoint& save) const {
        if (const auto named = byFolder_.find(save.name); named != byFolder_.end())
            return named->second;
        if (const auto held = experiment_.reports.find(joinPath(name_, save.name)); held != experiment_.reports.end())
            return &held->second;
        const auto counted = byIteration_.find(iterationInMetadata(save, context_).value_or(0));
        return counted != byIteration_.end() ? counted->second : nullptr;
    }

    void score(Checkpoint& save) const {
        const Report* report = reportOf(save);
        if (report != nullptr)
            takeReport(save, *report, log_, Axis::Step);
        if (!save.step)
            save.step =
                report != nullptr && report->position > 0 ? report->position : iterationInMetadata(save, context_);
    }

    /// Without the experiment's state, as after a trial was moved, nothing ties a class's rows to its folders.
    void noteUnmatchedLog() {
        const auto hasReport = [&](const Checkpoint* save) { return reportOf(*save) != nullptr; };
        if (saves_.empty() || log_ == run_.logs.size() || std::ranges::any_of(saves_, hasReport))
            return;
        RunLog& log = run_.logs[log_];
        log.match.reset();
        log.whyUnmatched = "its rows name no checkpoint, and the experiment's state is missing";
        run_.logDoubt =
            Doubt{fmt::format("{} is not matched to the checkpoints: {}", fileName(log.path), log.whyUnmatched),
                  Remedy::NameOne};
    }

    bool isReported(const std::string& metric) const {
        if (saves_.empty())
            return run_.history->curves.contains(metric);
        return std::ranges::any_of(saves_, [&](const Checkpoint* save) { return save->score(metric).has_value(); });
    }

    /// Of the hundreds of values that RLlib reports, people go by the mean return.
    void adoptReward() {
        for (const std::string metric : {"evaluation/env_runners/episode_return_mean", "evaluation/episode_reward_mean",
                                         "env_runners/episode_return_mean", "episode_reward_mean"}) {
            if (isReported(metric))
                return adoptMonitor(run_, metric);
        }
    }

    void adoptObjectives() {
        for (const Objective& objective : experiment_.objectives) {
            if (!isReported(objective.metric))
                continue;
            if (objective.mode)
                run_.recordedModes.emplace(objective.metric, *objective.mode);
            if (run_.monitor.empty()) {
                run_.monitor = objective.metric;
                run_.mode = objective.mode;
            } else if (objective.mode) {
                mentionBestBy(run_, objective.metric, *objective.mode, "the experiment's");
            }
        }
    }

    Run& run_;
    const Experiment& experiment_;
    const Context& context_;
    std::string name_;
    Rows saves_;
    ReportLog results_;
    std::size_t log_ = 0;
    std::map<std::string, const Report*> byFolder_;
    std::map<std::int64_t, const Report*> byIteration_;
};

void complete(const Framework& self, Run& run, std::vector<FoundLog>& /*records*/, ScanCache& cache,
              const Context& context) {
    completeByTable(self, run, context);
    const std::string folder = parentPath(run.path);
    const auto read = [&](const Context& recording) { return readExperiment(folder, recording); };
    Trial(run, cache.once<Experiment>(folder, context, read), context).complete();
}

/// Most trials of a search save nothing.
bool completeEmpty(const Framework& /*self*/, Run& run, const Context& context) {
    run.hyperparameterFile = fileIn(run.path, settingsName, context);
    if (run.hyperparameterFile.empty() || fileIn(run.path, resultsName, context).empty())
        return false;
    const Experiment experiment = readTuner(parentPath(run.path), context);
    Trial(run, experiment, context).complete();
    return !run.history->curves.empty();
}

} // namespace

Framework rayTuneFramework() {
    Framework tune{"ray-tune"};
    tune.claim = claim;
    tune.saveMarkers = {".is_checkpoint", "rllib_checkpoint.json"};
    tune.holdsSaveBelow = liesInTrial;
    tune.savesOnlyModels = true;
    tune.savesAnyFiles = true;
    tune.files = {{.pattern = "checkpoint", .role = FileRole::State},
                  {.pattern = "checkpoint-#", .role = FileRole::State},
                  {.pattern = "model", .role = FileRole::State}};
    tune.settingsFile = settingsName;
    tune.completeInScan = complete;
    tune.completeEmpty = completeEmpty;
    return tune;
}

} // namespace cairn
