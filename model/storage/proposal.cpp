#include "model/storage/proposal.h"

#include "core/base/display.h"
#include "core/base/text.h"
#include "core/storage/path.h"
#include "model/shell/advice.h"
#include "model/shell/qt_text.h"

#include <QDateTime>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace cairn {
namespace {

/// A change's title, and its summary, start with the command that made it.
std::string inWindowsWords(const std::string& text) {
    return text == "rm" || text.starts_with("rm,") ? "removal" + text.substr(2) : text;
}

OutlineRow outlineOf(const TrashedChange& change) {
    const ChangeId& id = change.id;
    const QString time = QDateTime::fromSecsSinceEpoch(id.timeNs / nanosecondsPerSecond).toString("yyyy-MM-dd hh:mm");
    OutlineRow row =
        textRow({time.toStdString() + "  " + std::string(fileName(id.folder)), inWindowsWords(change.summary)},
                Tone::Heading, joinPath(id.trashRoot, std::to_string(id.number)));
    for (const TrashedStep& step : change.steps)
        row.children.push_back(textRow({step.path, pastTenseOf(step.kind)}));
    return row;
}

/// "a.pt, b.pt, c.pt and 4 more"
std::string someOf(const std::vector<std::string>& paths) {
    constexpr std::size_t most = 3;
    const std::size_t shown = std::min(most, paths.size());
    const std::string rest = paths.size() > shown ? fmt::format(" and {} more", paths.size() - shown) : "";
    return fmt::format("{}{}", fmt::join(std::span(paths).first(shown), ", "), rest);
}

/// With its folder's name, since many runs have a "version_0" or a "last.ckpt".
std::string shortName(const std::string& path) {
    return joinPath(fileName(parentPath(path)), fileName(path));
}

std::string nameOrCount(const std::vector<std::string>& paths) {
    return paths.size() == 1 ? shortName(paths.front()) : formatCount(paths.size(), "item");
}

std::string describe(const UndoReport& report) {
    std::string text = fmt::format("Undid the {}.", inWindowsWords(report.title));
    if (!report.lost.empty())
        text += " No longer in the trash, and so not brought back: " + someOf(report.lost) + ".";
    if (!report.conflicts.empty())
        text += " Something newer is at " + someOf(report.conflicts) +
                ", so the old one stays in the trash. Move the newer one away and undo again.";
    return text;
}

} // namespace

Proposal proposeRepair(const std::string& folder, const JobLane::Job& job) {
    const PlannedRepair plan = job.ask(request::PlanRepair{folder});
    const LeasePtr lease = job.lease(plan.plan);
    Proposal proposal{{}, QObject::tr("Nothing to repair."), {}};
    for (const Repair& repair : plan.repairs)
        proposal.outline.push_back(
            textRow({relativePath(repair.path, folder), repair.description}, Tone::Normal, repair.path));
    for (const std::string& warning : plan.warnings)
        proposal.outline.push_back(textRow({"warning", warning}, Tone::Bad));
    if (plan.repairs.empty())
        return proposal;
    const std::string files = formatCount(plan.repairs.size(), "file");
    proposal.summary = toQt(files + " to change. The originals go to the trash.");
    proposal.work = [lease, files](const JobLane::Job& own) {
        ChangeOutcome outcome{"Repaired " + files + "."};
        if (const auto change = own.ask(request::Apply{lease->id()}).report.change)
            outcome.undoable.push_back(*change);
        return outcome;
    };
    return proposal;
}

Proposal proposeRemoval(const std::vector<std::string>& paths, bool isPermanent, const JobLane::Job& job) {
    const PlannedRemoval plan = job.ask(request::PlanRemoval{paths});
    const LeasePtr lease = job.lease(plan.plan);
    const Removals& removals = plan.removals;
    Proposal proposal;
    for (const RemovedItem& item : removals.items) {
        const std::string name = item.isRun ? shortName(item.path) : item.path;
        OutlineRow& row =
            proposal.outline.emplace_back(textRow({name, formatBytes(item.bytesFreed)}, Tone::Heading, item.path));
        if (item.isRun)
            row.children.push_back(textRow({"The whole folder, with " + item.describeContents()}));
    }
    for (const std::string& warning : removals.warnings)
        proposal.outline.push_back(textRow({"Mind"}, Tone::Heading).with(IconRole, "warning").add(warning));
    if (!plan.hasTrash && !isPermanent) {
        proposal.summary = QObject::tr("A remote has no trash, so these can only be removed permanently.");
        return proposal;
    }
    const std::string what = removals.describeItems();
    const std::string bytes = formatBytes(removals.bytesFreed());
    proposal.summary =
        toQt(fmt::format("{}, {}. {}", what, bytes, isPermanent ? "This cannot be undone." : "Undo brings them back."));
    proposal.work = [lease, what, bytes, isPermanent](const JobLane::Job& own) -> ChangeOutcome {
        const auto change = own.ask(request::Apply{lease->id(), isPermanent}).report.change;
        if (!change)
            return {fmt::format("Removed {}, which freed {}.", what, bytes)};
        return {.message = fmt::format("Removed {}. Emptying the trash frees {}.", what, bytes),
                .undoable = {*change},
                .fillsTrash = true};
    };
    return proposal;
}

Changes::Work pinWork(const std::vector<std::string>& paths, const std::string& note) {
    return [paths, note](const JobLane::Job& job) -> ChangeOutcome {
        job.ask(request::Pin{paths, note});
        return {fmt::format("Pinned {}, which no prune will remove.", nameOrCount(paths))};
    };
}

Changes::Work unpinWork(const std::vector<std::string>& paths) {
    return [paths](const JobLane::Job& job) -> ChangeOutcome {
        const std::vector<std::string> freed = job.ask(request::Unpin{paths});
        return {freed.empty() ? "The pin is on the whole run. Select the run to unpin it."
                              : fmt::format("Unpinned {}.", nameOrCount(freed))};
    };
}

Outline trashOutline(const Trash& trash) {
    Outline outline;
    std::transform(trash.changes.rbegin(), trash.changes.rend(), std::back_inserter(outline),
                   [](const TrashedChange& change) { return outlineOf(change); });
    return outline;
}

Changes::Work undoWork(const std::vector<ChangeId>& changes) {
    return [changes](const JobLane::Job& job) -> ChangeOutcome {
        UndoReport total;
        std::vector<ChangeId> blocked;
        for (auto newest = changes.rbegin(); newest != changes.rend(); ++newest) {
            const ChangeId& change = *newest;
            const auto report = job.ask(request::UndoChange{change});
            if (!report)
                continue;
            total.title = report->title;
            std::ranges::copy(report->restored, std::back_inserter(total.restored));
            std::ranges::copy(report->lost, std::back_inserter(total.lost));
            std::ranges::copy(report->conflicts, std::back_inserter(total.conflicts));
            if (!report->conflicts.empty())
                blocked.insert(blocked.begin(), change);
        }
        if (total.title.empty())
            return {"That change is no longer in the trash, so nothing was undone."};
        return {describe(total), blocked};
    };
}

Proposal proposeUndo(const std::vector<std::string>& folders, const JobLane::Job& job) {
    const auto next = job.ask(request::FindNextUndo{folders});
    if (!next)
        return {{}, QObject::tr("There is nothing to undo."), {}};
    return {{outlineOf(*next)}, QObject::tr("This change will be reversed."), undoWork({next->id})};
}

Proposal proposePurge(const std::vector<std::string>& folders, const JobLane::Job& job) {
    const PlannedPurge plan = job.ask(request::PlanPurge{folders});
    const LeasePtr lease = job.lease(plan.plan);
    Proposal proposal{trashOutline(plan.trash), QObject::tr("The trash is empty."), {}};
    if (proposal.outline.empty())
        return proposal;
    proposal.summary = toQt("Emptying the trash frees " + formatBytes(plan.trash.bytes) +
                            ". These changes can then no longer be undone.");
    proposal.work = [lease](const JobLane::Job& own) {
        return ChangeOutcome{"Freed " + formatBytes(own.ask(request::Apply{lease->id()}).bytesPurged) + "."};
    };
    return proposal;
}

} // namespace cairn
