/// torchtitan, which saves through `torch.distributed.checkpoint` with the model's keys at the top level.
#include "core/base/clock.h"
#include "core/frameworks/large/iteration_pointer.h"
#include "core/frameworks/launch_logs.h"
#include "core/frameworks/registry.h"
#include "core/runs/matching/logged_scores.h"
#include "core/runs/ranking/monitor.h"
#include "core/runs/scan/by_table.h"
#include "core/runs/scan/folder.h"
#include "core/runs/scan/folder_files.h"
#include "core/runs/scan/run_home.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::string_view stepsFolder = "checkpoint";

bool holdsSave(const Folder& folder) {
    if (!fitsPattern(realName(folder.path(), folder.context()), "step-#") ||
        realName(parentPath(folder.path()), folder.context()) != stepsFolder)
        return false;
    return folder.hasFile(".metadata") || folder.hasFileLike("*.distcp") ||
           folder.hasFile("model.safetensors.index.json");
}

/// A final save in the Hub's form keeps the ranks' pieces beside the shards that were joined from them.
void reviewContents(const Checkpoint& /*checkpoint*/, Contents& contents) {
    for (Part& part : contents.parts) {
        if (part.name.starts_with("sharded/")) {
            part.use = Use::Aside;
            part.isSlice = true;
        }
    }
}

/// All jobs share one output folder by default, and by default they save nothing. So a launch that began after the
/// last save, and yet resumed from none, is of another training.
bool isOfAnotherTraining(std::span<const std::string> files, const Run& run, const Context& context) {
    const std::int64_t lastSavedNs = std::ranges::max_element(run.checkpoints, {}, &Checkpoint::modifiedNs)->modifiedNs;
    if (files.empty() || startOfEventFile(files.front()) <= lastSavedNs / nanosecondsPerSecond)
        return false;
    std::int64_t firstSaved = INT64_MAX;
    for (const Checkpoint& row : run.checkpoints) {
        // Step 0 holds only the initial weights.
        if (row.step.value_or(0) > 0)
            firstSaved = std::min(firstSaved, row.step.value_or(0));
    }
    return std::ranges::any_of(readLaunches(files, context).curves,
                               [&](const auto& named) { return named.second.front().step <= firstSaved; });
}

std::vector<std::string> findEventFiles(const Run& run, const Context& context) {
    std::vector<std::string> all;
    for (const std::string& launch : subfoldersOf(joinPath(run.home, "tb"), context)) {
        std::vector<std::string> files = eventFilesIn(launch, context);
        if (files.empty())
            files = eventFilesIn(joinPath(launch, "rank_0"), context);
        if (all.empty() || !isOfAnotherTraining(files, run, context))
            std::ranges::move(files, std::back_inserter(all));
    }
    return all;
}

void complete(const Framework& self, Run& run, const Context& context) {
    completeByTable(self, run, context);
    const std::string steps = folderOfSteps(run);
    const std::string above = parentPath(steps);
    if (realName(steps, context) == stepsFolder || fileInfo(joinPath(above, "tb"), context).type == FileType::Folder)
        run.home = above;
    findSettingsFile(run, allFrameworks(), context);
    const Checkpoint& newest = *std::ranges::max_element(run.checkpoints, {}, &Checkpoint::step);
    if (newest.isWholeModel() && !newest.resumable && std::ranges::any_of(run.checkpoints, &Checkpoint::resumable))
        run.notes.push_back("torchtitan would load " + newest.name +
                            ", which holds only weights, unless it is given a step.");
    History history = readLaunches(findEventFiles(run, context), context);
    const std::string source = history.source;
    addLogByRule(run, source, std::move(history), Axis::Step, 0);
    const std::vector<std::string> known = run.metricNames();
    for (const char* name : {"validation_metrics/loss", "loss_metrics/global_avg_loss"}) {
        if (std::ranges::count(known, name) > 0)
            return adoptMonitor(run, name);
    }
}

} // namespace

Framework torchtitanFramework() {
    Framework titan{"torchtitan"};
    titan.holdsSave = holdsSave;
    titan.wrote = [](const Document& document) {
        return !document.nesting.isNone() && !document.root["train_state.step"].isNone();
    };
    titan.stepKey = "train_state.step";
    titan.savesOnlyModels = true;
    titan.complete = complete;
    titan.reviewContents = reviewContents;
    return titan;
}

} // namespace cairn
