/// The runs of Ray Train V2, whose snapshot lists its checkpoint folders with their metrics.
#include "core/base/display.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/frameworks/ray/snapshot.h"
#include "core/frameworks/shared/recorded_order.h"
#include "core/frameworks/shared/side_files.h"
#include "core/runs/scan/by_table.h"
#include "core/runs/scan/claim.h"
#include "core/runs/scan/folder_files.h"
#include "core/storage/path.h"
#include "core/storage/text_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace cairn {
namespace {

using FolderNames = std::set<std::string, std::less<>>;

constexpr std::string_view datedPattern = "checkpoint_#-#-#_#-#-#*";

std::string readText(const std::string& path, const Context& context) {
    return readTextFile(path, limits::jsonBytes, context);
}

Snapshot readSnapshot(const std::string& path, const Context& context) try {
    return parseSnapshot(readText(path, context));
} catch (const Error& error) {
    throw error.at(path);
}

/// The user may give the folders any names, even with slashes, which only the snapshot tells.
void claimListedFolders(Folder& top, std::string_view family, Run& run) try {
    for (const Report& report : readSnapshot(top.pathOf(snapshotName), top.context()).reports) {
        const std::vector<std::string_view> parts = split(report.folderName, '/');
        Folder* parent = &top;
        for (std::size_t i = 0; parent != nullptr && i + 1 < parts.size(); ++i)
            parent = parent->subfolder(std::string(parts[i]));
        const std::size_t known = run.checkpoints.size();
        if (parent != nullptr && !parts.empty())
            claimReportedFolder(*parent, std::string(parts.back()), family, run);
        if (run.checkpoints.size() > known)
            run.checkpoints.back().name = report.folderName;
    }
} catch (const Error&) {
    // It is read again with the rest of the run, and then gives its warning.
    return;
}

bool claim(const Framework& self, Folder& folder, Run& run) {
    if (!folder.hasFile(snapshotName))
        return false;
    claimListedFolders(folder, self.name, run);
    for (const FolderEntry& entry : folder.entries()) {
        if (fitsPattern(entry.name, datedPattern))
            claimReportedFolder(folder, entry.name, self.name, run);
    }
    claimCheckpoints(folder, run);
    return !run.checkpoints.empty();
}

/// For a scan that starts at one checkpoint.
bool liesBesideSnapshot(Folder& folder) {
    return fitsPattern(fileName(folder.path()), datedPattern) &&
           !fileIn(parentPath(folder.path()), snapshotName, folder.context()).empty();
}

FolderNames missingFolders(const Snapshot& snapshot, const Run& run, const Context& context) {
    FolderNames missing;
    for (const Report& report : snapshot.reports) {
        if (staysInside(report.folderName) &&
            fileInfo(joinPath(run.path, report.folderName), context).type == FileType::Missing)
            missing.insert(report.folderName);
    }
    return missing;
}

/// The direction in which the metric improves along the list, if it does so throughout.
std::optional<Mode> directionAlong(std::span<const Report> reports, const std::string& metric) {
    std::vector<double> values;
    for (const Report& report : reports) {
        // Those without a score lie at the front.
        if (const auto value = report.value(metric); value && !std::isnan(*value))
            values.push_back(*value);
        else if (!values.empty())
            return std::nullopt;
    }
    if (values.empty() || values.front() == values.back())
        return std::nullopt;
    if (std::ranges::is_sorted(values))
        return Mode::Max;
    return std::ranges::is_sorted(values, std::greater()) ? std::optional(Mode::Min) : std::nullopt;
}

/// The snapshot names no metric. A list that is out of the order of time was sorted by one, though, and every metric
/// that follows the list ranks the checkpoints as that one does.
void deduceMonitor(std::span<const Report> worstFirst, Run& run) {
    if (std::ranges::is_sorted(worstFirst, {}, &Report::position))
        return;
    std::map<std::string, Mode> fitting;
    for (const auto& [metric, value] : worstFirst.back().values) {
        const auto mode = directionAlong(worstFirst, metric);
        if (mode && modeFromName(metric).value_or(*mode) == mode && !isOneOf(metric, {"epoch", "step", "global_step"}))
            fitting[metric] = *mode;
    }
    const auto fitness = [](const auto& named) { return std::pair(isScoreName(named.first), splitOf(named.first)); };
    if (const auto found = std::ranges::max_element(fitting, {}, fitness); found != fitting.end()) {
        run.monitor = found->first;
        run.recordedModes.insert(*found);
        run.laterWinsTie = true;
    }
}

/// Older releases store no indices, and leave only the times in the names.
void numberByName(std::vector<Report>& reports) {
    const auto isDated = [](const Report& report) { return fitsPattern(report.folderName, datedPattern); };
    if (std::ranges::count(reports, 0, &Report::position) == 0 || !std::ranges::all_of(reports, isDated))
        return;
    std::map<std::string_view, Report*> byName;
    for (Report& report : reports)
        byName[report.folderName] = &report;
    std::int64_t position = 0;
    for (const auto& [name, report] : byName)
        report->position = ++position;
}

void mentionNamedFolders(const Snapshot& snapshot, Run& run) {
    const bool isRanked = !std::ranges::is_sorted(snapshot.reports, {}, &Report::position);
    const auto mention = [&](const std::string& name, MentionRole role) {
        run.mentions.push_back({joinPath(run.path, name), std::string(snapshotName), role});
    };
    if (!snapshot.latest.empty())
        mention(snapshot.latest, MentionRole::Latest);
    if (isRanked)
        mention(snapshot.reports.back().folderName, MentionRole::Best);
    for (const std::string& name : snapshot.pending)
        mention(name, MentionRole::Other);
    std::erase_if(run.mentions, [&](const Mention& one) { return run.find(one.path) == nullptr; });
}

void takeReports(std::vector<Report> reports, const std::string& path, Run& run) {
    std::ranges::stable_sort(reports, {}, &Report::position);
    std::map<std::string_view, Checkpoint*> byName;
    for (Checkpoint& row : run.checkpoints)
        byName[row.name] = &row;
    std::vector<Checkpoint*> saves;
    for (const Report& report : reports) {
        if (const auto found = byName.find(report.folderName); found != byName.end()) {
            takeReport(*found->second, report, run.logs.size(), Axis::Row);
            saves.push_back(found->second);
        }
    }
    run.logs.push_back({.path = path, .match = LogMatch{Axis::Row}});
    if (std::ranges::count(reports, 0, &Report::position) > 0)
        return;
    adoptRecordedOrder(saves);
    History history = historyOf(reports);
    history.axis = Axis::Row;
    history.source = path;
    run.addHistory(std::move(history));
}

void complete(const Framework& self, Run& run, const Context& context) {
    completeByTable(self, run, context);
    const std::string path = joinPath(run.path, snapshotName);
    Snapshot snapshot;
    try {
        snapshot = readSnapshot(path, context);
    } catch (const Error& error) {
        run.warnings.emplace_back(error.what());
        for (const Checkpoint& row : run.checkpoints)
            run.mentions.push_back({row.path, fmt::format("{} cannot be read, and perhaps", snapshotName)});
        return;
    }
    numberByName(snapshot.reports);
    mentionNamedFolders(snapshot, run);
    deduceMonitor(snapshot.reports, run);
    takeReports(snapshot.reports, path, run);
    if (const FolderNames missing = missingFolders(snapshot, run, context); !missing.empty())
        run.warnings.push_back(
            fmt::format("{}: it lists {}, which is gone, so the run cannot resume until it is repaired", path,
                        shortened(*missing.begin(), 200)));
}

std::vector<std::string> recordFiles(const Run& run, const Context& /*context*/) {
    return {joinPath(run.path, snapshotName)};
}

std::optional<std::string> textWithout(const std::string& path, const FolderNames& gone, const Context& context) try {
    if (gone.empty())
        return std::nullopt;
    return snapshotWithout(readText(path, context), [&](std::string_view name) { return gone.contains(name); });
} catch (const Error& error) {
    throw error.at(path);
}

std::optional<std::string> recordWithout(const std::string& path, const Run& run, const CheckpointTest& isRemoved,
                                         const Context& context) {
    FolderNames gone;
    for (const Checkpoint& row : run.checkpoints) {
        if (row.isFolder && isRemoved(row))
            gone.insert(row.name);
    }
    return textWithout(path, gone, context);
}

std::optional<RecordEdit> repairRecord(const std::string& path, const Run& run, const Context& context) {
    const FolderNames missing = missingFolders(readSnapshot(path, context), run, context);
    auto text = textWithout(path, missing, context);
    if (!text)
        return std::nullopt;
    return RecordEdit{path, std::move(*text), "drop " + formatCount(missing.size(), "missing checkpoint")};
}

} // namespace

Framework rayTrainFramework() {
    Framework train{"ray-train"};
    train.claim = claim;
    train.holdsSaveBelow = liesBesideSnapshot;
    train.savesOnlyModels = true;
    train.savesAnyFiles = true;
    train.complete = complete;
    train.recordName = snapshotName;
    train.needsAllOnRecord = true;
    train.recordFiles = recordFiles;
    train.recordWithout = recordWithout;
    train.repairRecord = repairRecord;
    return train;
}

} // namespace cairn
