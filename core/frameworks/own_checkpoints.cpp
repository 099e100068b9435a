#include "core/frameworks/own_checkpoints.h"

#include "core/formats/registry.h"
#include "core/frameworks/registry.h"
#include "core/runs/matching/logged_scores.h"
#include "core/runs/naming/apply_name.h"
#include "core/runs/ranking/ranking.h"
#include "core/runs/scan/by_table.h"
#include "core/runs/scan/folder_files.h"
#include "core/storage/path.h"

#include <algorithm>
#include <set>

namespace cairn {
namespace {

/// The framework that has more of the run's models than `own`, or null. An export has the stem of its source.
const Framework* findLargerOwner(const Framework& self, const Run& run, const OwnCheckpoints& own) {
    std::set<std::string_view> ownStems;
    for (const Checkpoint* row : own)
        ownStems.insert(fileStem(row->name));
    std::map<const Framework*, std::size_t> counts;
    for (const Checkpoint& row : run.checkpoints) {
        if (!row.isWholeModel() || row.family == self.name || ownStems.contains(fileStem(row.name)) ||
            formatNamed(row.format).holdsGraph())
            continue;
        const Framework& family = allFrameworks().named(row.family);
        // A later framework might hand the run back.
        ++counts[&family < &self ? &family : &allFrameworks().fallback()];
    }
    const auto most = std::ranges::max_element(counts, {}, [](const auto& counted) { return counted.second; });
    return most != counts.end() && most->second > own.size() ? most->first : nullptr;
}

bool gotFurther(const Checkpoint& row, const Checkpoint& than) {
    if (row.step && than.step)
        return row.step > than.step;
    return than.epoch && row.epoch > than.epoch;
}

} // namespace

bool isUnreadSave(const Checkpoint& checkpoint, const Patterns& names) {
    return checkpoint.problem && !checkpoint.frameworkState && fitsAny(checkpoint.name, names);
}

OwnCheckpoints findOwnCheckpoints(const Framework& self, Run& run, const CheckpointTest& isOwn,
                                  const Context& context) {
    OwnCheckpoints own;
    std::vector<Checkpoint*> others;
    for (Checkpoint& row : run.checkpoints)
        (row.holds == Holding::Model && isOwn(row) ? own : others).push_back(&row);
    if (const Framework* owner = findLargerOwner(self, run, own)) {
        run.layout = owner->name;
        (owner->complete != nullptr ? owner->complete : completeByTable)(*owner, run, context);
        return {};
    }
    for (Checkpoint* row : others)
        applyName(*row, fieldsOf(*row, run));
    return own;
}

Checkpoint* findNamed(std::span<Checkpoint* const> checkpoints, std::string_view name) {
    const auto found = std::ranges::find(checkpoints, name, &Checkpoint::name);
    return found != checkpoints.end() ? *found : nullptr;
}

void addOwnLog(Run& run, std::span<Checkpoint* const> checkpoints, History history, Axis counter, int offset) {
    if (!history.curves.empty()) {
        takeLoggedScores(checkpoints, history, {counter, 0, Proof::Rule}, run.logs.size());
        run.logs.push_back({.path = history.source, .match = LogMatch{counter, offset, Proof::Rule}});
    }
    run.addHistory(std::move(history));
}

void setLeftoversApart(Run& run, std::span<Checkpoint* const> checkpoints, const Checkpoint& last) {
    const auto isLeftover = [&](const Checkpoint* row) { return gotFurther(*row, last); };
    if (!last.isWholeModel() || std::ranges::none_of(checkpoints, isLeftover))
        return;
    for (Checkpoint* row : checkpoints)
        row->generation = isLeftover(row) ? 0 : 1;
    run.notes.push_back("The files that got further than " + last.name + " are left from an earlier training.");
}

void adoptHeadlineMetric(Run& run, std::span<const std::string> metrics) {
    std::set<std::optional<std::int64_t>> leadingSteps;
    for (const std::string& metric : metrics) {
        const std::vector<const Checkpoint*> ranked = rankedBy(run, metric, Mode::Max);
        if (ranked.empty())
            continue;
        const auto isRecordedBest = [&](const Checkpoint* row) {
            return isNamedBest(row->name) && row->score(metric) == ranked.front()->score(metric);
        };
        const bool isConfirmed = std::ranges::any_of(ranked, isRecordedBest);
        if (leadingSteps.empty() || isConfirmed)
            run.monitor = metric;
        run.mode = Mode::Max;
        run.modeSource = ModeSource::Name;
        leadingSteps.insert(ranked.front()->step);
        run.monitorBasis = isConfirmed || leadingSteps.size() == 1 ? Basis::Stored : Basis::Guessed;
        if (isConfirmed)
            break;
    }
    // A file that is named as the best, and that has no score, may have been better than any that has.
    const auto isUnscoredBest = [&](const Checkpoint& row) { return isNamedBest(row.name) && !row.score(run.monitor); };
    if (!leadingSteps.empty() && run.monitorBasis == Basis::Stored &&
        std::ranges::any_of(run.checkpoints, isUnscoredBest))
        run.monitorBasis = Basis::Labelled;
    for (const std::string& metric : metrics)
        run.recordedModes.emplace(metric, Mode::Max);
}

void describeEmptyRun(Run& run, History history, const Patterns& metrics) {
    for (const std::string_view metric : metrics) {
        for (const auto& [name, curve] : history.curves) {
            if (run.monitor.empty() && fitsPattern(name, metric))
                run.monitor = name;
        }
    }
    run.logs.push_back({.path = history.source, .whyUnmatched = "the run has no checkpoint"});
    run.addHistory(std::move(history));
}

void noteSettingsFile(Run& run, std::string_view name, const Context& context) {
    if (std::string path = joinPath(run.home, name); fileInfo(path, context).type == FileType::Regular)
        run.hyperparameterFile = std::move(path);
}

} // namespace cairn
