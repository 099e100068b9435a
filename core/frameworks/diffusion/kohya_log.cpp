#include "core/frameworks/diffusion/kohya_log.h"

#include "core/base/text.h"
#include "core/frameworks/launch_logs.h"
#include "core/runs/matching/logged_scores.h"
#include "core/storage/path.h"

#include <algorithm>
#include <cmath>

namespace cairn {
namespace {

constexpr std::size_t mostLaunchFolders = 500;

/// Many trainings share a folder of logs. A training opens its own after it starts, and before its first save.
std::string logOf(std::span<const KohyaSave> saves, std::span<const std::string> logs, bool isAlone) {
    const std::optional<double> startedAt = saves.front().session->startedAt;
    double firstSavedAt = INFINITY;
    for (const KohyaSave& save : saves)
        firstSavedAt = std::min(firstSavedAt, save.session->savedAt.value_or(INFINITY));
    if (!startedAt)
        return isAlone && logs.size() == 1 ? logs.front() : "";
    std::vector<std::string> fitting;
    std::ranges::copy_if(logs, std::back_inserter(fitting), [&](const std::string& path) {
        const auto opened = static_cast<double>(startOfEventFile(path).value_or(0));
        return opened >= std::floor(*startedAt) && opened <= firstSavedAt;
    });
    return fitting.size() == 1 ? fitting.front() : "";
}

double stepsPerEpochOf(std::span<const KohyaSave> saves) {
    for (const KohyaSave& save : saves) {
        if (save.session->stepsPerEpoch)
            return *save.session->stepsPerEpoch;
    }
    const Checkpoint& last = *saves.back().row;
    return last.step && last.epoch >= 1 ? static_cast<double>(*last.step) / *last.epoch : 1;
}

/// The curves that are logged once an epoch have the epoch in the place of the step. This moves them onto steps.
History takeEpochCurves(History& history, std::span<const KohyaSave> saves) {
    std::map<double, std::int64_t> savedSteps;
    for (const KohyaSave& save : saves) {
        if (save.endsEpoch && save.row->epoch && save.row->step)
            savedSteps[*save.row->epoch] = *save.row->step;
    }
    const double stepsPerEpoch = stepsPerEpochOf(saves);
    History byEpoch;
    for (auto& [name, curve] : history.curves) {
        if (!name.starts_with("loss/") || !contains(name, "epoch"))
            continue;
        for (Point& point : curve) {
            point.epoch = static_cast<double>(point.step);
            const auto saved = savedSteps.find(point.epoch);
            point.step = saved != savedSteps.end() ? saved->second
                                                   : wholeNumber(std::round(point.epoch * stepsPerEpoch)).value_or(0);
        }
        byEpoch.curves[name] = std::move(curve);
    }
    std::erase_if(history.curves, [&](const auto& named) { return byEpoch.curves.contains(named.first); });
    byEpoch.tidy();
    return byEpoch;
}

} // namespace

std::vector<std::string> findKohyaLogs(const std::string& output, const Context& context) {
    std::vector<std::string> launches;
    for (const std::string& above : {output, parentPath(output)}) {
        for (const std::string_view name : {"log", "logs", "_logs"})
            std::ranges::move(subfoldersOf(joinPath(above, name), context), std::back_inserter(launches));
    }
    std::vector<std::string> logs;
    for (const std::string& launch : std::span(launches).last(std::min(launches.size(), mostLaunchFolders))) {
        for (const std::string& project : subfoldersOf(launch, context))
            std::ranges::move(eventFilesIn(project, context), std::back_inserter(logs));
    }
    return logs;
}

void addKohyaLog(std::span<const KohyaSave> saves, std::span<const std::string> logs, bool isAlone, Run& run,
                 const Context& context) {
    const std::string path = logOf(saves, logs, isAlone);
    if (path.empty())
        return;
    History history = readLaunches({&path, 1}, context);
    // These are of single validation batches, and are logged at steps that are yet to come.
    std::erase_if(history.curves, [](const auto& named) {
        return named.first.starts_with("loss/validation/") && named.first.ends_with("_current");
    });
    History byEpoch = takeEpochCurves(history, saves);
    std::vector<Checkpoint*> all;
    std::vector<Checkpoint*> atEpochEnds;
    for (const KohyaSave& save : saves) {
        all.push_back(save.row);
        if (save.endsEpoch)
            atEpochEnds.push_back(save.row);
    }
    const LogMatch byStep{Axis::Step};
    takeLoggedScores(atEpochEnds, byEpoch, {Axis::Epoch}, run.logs.size());
    takeLoggedScores(all, history, byStep, run.logs.size());
    run.logs.push_back({.path = path, .match = byStep});
    history.curves.merge(byEpoch.curves);
    run.addHistory(std::move(history));
}

} // namespace cairn
