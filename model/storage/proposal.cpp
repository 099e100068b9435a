#include "model/storage/proposal.h"

#include "core/analysis/conversion.h"
#include "core/base/display.h"
#include "core/base/text.h"
#include "core/ops/export/average.h"
#include "core/ops/export/resave.h"
#include "core/ops/journal/trash.h"
#include "core/ops/repair/repair.h"
#include "core/storage/path.h"
#include "model/shell/outlines.h"
#include "model/shell/qt_text.h"

#include <QDateTime>
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace cairn {
namespace {

std::string fieldOf(const OutputForm& form, const std::string& name) {
    const auto found = form.find(name);
    return found == form.end() ? "" : found->second;
}

std::vector<std::string> wordsOf(const OutputForm& form, const std::string& name) {
    std::vector<std::string> found;
    const std::string text = fieldOf(form, name);
    for (const std::string_view word : split(text, ' ')) {
        if (!word.empty())
            found.emplace_back(word);
    }
    return found;
}

std::optional<DType> dtypeOf(const OutputForm& form) {
    return form.contains("dtype") ? std::optional(parseCastTarget(form.at("dtype"))) : std::nullopt;
}

ExportOptions exportOptionsOf(const OutputForm& form) {
    ExportOptions options{fieldOf(form, "output"),
                          fieldOf(form, "format"),
                          dtypeOf(form),
                          {fieldOf(form, "section"), form.contains("salvage")}};
    std::ranges::transform(wordsOf(form, "rename"), std::back_inserter(options.renaming.prefixes), parseRename);
    options.renaming.isGnmt = form.contains("preset");
    if (form.contains("max-shard-size"))
        options.maxShardBytes = parseSize(form.at("max-shard-size"));
    options.graph = {fieldOf(form, "graph"), fieldOf(form, "reference"), wordsOf(form, "input"),
                     form.contains("allow-unused")};
    return options;
}

ResaveOptions resaveOptionsOf(const OutputForm& form) {
    return {.output = form.contains("in-place") ? "" : fieldOf(form, "output"),
            .weightsOnly = form.contains("weights-only"),
            .dtype = dtypeOf(form),
            .compacts = form.contains("compact"),
            .makesSafe = form.contains("safe"),
            .movesToCpu = form.contains("cpu"),
            .sparsity =
                form.contains("sparsity") ? std::optional(parseNumber(form.at("sparsity")).value_or(-1)) : std::nullopt,
            .perLayer = form.contains("per-layer"),
            .salvages = form.contains("salvage")};
}

std::vector<OutputPlan> planOutputs(OutputKind kind, const std::vector<Selected>& selection, const OutputForm& form,
                                    const Context& context) {
    if (!form.contains("output") && !form.contains("in-place"))
        throw Error(ErrorCode::Usage, "Say where to write.");
    std::vector<const Checkpoint*> checkpoints;
    for (const auto& [run, checkpoint] : selection) {
        const Checkpoint* target = run->find(checkpoint->linkTarget);
        if (target = target != nullptr ? target : checkpoint; std::ranges::count(checkpoints, target) == 0)
            checkpoints.push_back(target);
    }
    if (kind == OutputKind::Average)
        return {planAverage(checkpoints, exportOptionsOf(form), context)};
    const std::vector<std::string> names = distinctNames(checkpoints);
    std::vector<OutputPlan> plans;
    for (std::size_t i = 0; i < checkpoints.size(); ++i) {
        ExportOptions exporting = exportOptionsOf(form);
        ResaveOptions resaving = resaveOptionsOf(form);
        if (selection.size() > 1) {
            const std::string stem = checkpoints[i]->isFolder ? names[i] : std::string(fileStem(names[i]));
            exporting.output = joinPath(exporting.output, stem + suffixFor(exporting));
            resaving.output = resaving.output.empty() ? "" : joinPath(resaving.output, names[i]);
        }
        plans.push_back(kind == OutputKind::Export ? planExport(*checkpoints[i], exporting, context)
                                                   : planResave(*checkpoints[i], resaving, context));
    }
    return plans;
}

OutlineRow outlineOf(const OutputPlan& plan) {
    OutlineRow file =
        textRow({fileName(plan.files.front().path), plan.summary()}, Tone::Heading, plan.files.front().path);
    for (const Note& note : plan.notes)
        file.children.push_back(textRow({"note", note.text}));
    for (const Effect effect : effectsByConcern) {
        Outline lines;
        for (const PlanLine& line : plan.lines) {
            if (line.effect == effect)
                lines.push_back(textRow({line.name, line.detail}));
        }
        if (!lines.empty()) {
            file.children.push_back(textRow({nameOf(effect), formatCount(lines.size(), "item")},
                                            effect == Effect::Lost ? Tone::Bad : Tone::Faint));
            file.children.back().children = std::move(lines);
        }
    }
    return file;
}

OutlineRow outlineOf(const TrashEntry& entry) {
    const QString time =
        QDateTime::fromSecsSinceEpoch(entry.journal.timeNs / nanosecondsPerSecond).toString("yyyy-MM-dd hh:mm");
    OutlineRow row = textRow({time.toStdString() + "  " + std::string(fileName(entry.id().folder)), entry.summary()},
                             Tone::Heading, entry.folder.path());
    for (const JournalStep& step : entry.journal.steps)
        row.children.push_back(textRow({step.path, pastTenseOf(step.kind)}));
    return row;
}

/// Oldest first. An open file stands for its folder.
std::vector<TrashEntry> trashOf(const std::vector<std::string>& paths, const Context& context) {
    std::vector<TrashEntry> entries;
    for (const std::string& path : paths) {
        for (TrashEntry& entry :
             listTrash(fileInfo(path).type == FileType::Folder ? path : parentPath(path), context)) {
            if (std::ranges::none_of(
                    entries, [&](const TrashEntry& known) { return known.folder.path() == entry.folder.path(); }))
                entries.push_back(std::move(entry));
        }
    }
    std::ranges::stable_sort(entries, {}, [](const TrashEntry& entry) { return entry.journal.timeNs; });
    return entries;
}

ChangeOutcome writeAll(const std::vector<OutputPlan>& plans, bool force, const Context& context) {
    const OutputPlan& last = plans.back();
    ChangeOutcome outcome{plans.size() > 1 ? "Wrote " + formatCount(plans.size(), "checkpoint") + "."
                                           : "Wrote " + last.files.front().path + ": " + last.summary() + "."};
    for (const OutputPlan& plan : plans) {
        const OutputReport report = writeOutput(plan, force, context);
        for (const std::string& remark : report.all())
            outcome.message += " " + remark;
        if (report.change)
            outcome.undoable.push_back(*report.change);
    }
    return outcome;
}

/// "a.pt, b.pt, c.pt and 4 more"
std::string someOf(const std::vector<std::string>& paths) {
    constexpr std::size_t most = 3;
    const std::size_t shown = std::min(most, paths.size());
    const std::string rest = paths.size() > shown ? fmt::format(" and {} more", paths.size() - shown) : "";
    return fmt::format("{}{}", fmt::join(std::span(paths).first(shown), ", "), rest);
}

std::string describe(const UndoReport& report) {
    std::string text = "Undid " + report.title + ": " + formatCount(report.restored.size(), "path") + " restored.";
    if (!report.lost.empty())
        text += " No longer in the trash, and so not brought back: " + someOf(report.lost) + ".";
    if (!report.conflicts.empty())
        text += " Something newer is at " + someOf(report.conflicts) +
                ", so the old one stays in the trash. Move the newer one away and undo again.";
    return text;
}

} // namespace

Proposal proposeRepair(const std::string& folder, const Context& context) {
    const auto plan = std::make_shared<const RepairPlan>(planRepair(folder, context));
    Proposal proposal{{}, QObject::tr("Nothing to repair."), {}};
    for (const Repair& repair : plan->repairs)
        proposal.outline.push_back(
            textRow({relativePath(repair.path, folder), repair.description}, Tone::Normal, repair.path));
    for (const std::string& warning : plan->warnings)
        proposal.outline.push_back(textRow({"warning", warning}, Tone::Bad));
    if (plan->repairs.empty())
        return proposal;
    const std::string files = formatCount(plan->repairs.size(), "file");
    proposal.summary = toQt(files + " to change. The originals go to the trash.");
    proposal.work = [plan, files](const Context& own) {
        ChangeOutcome outcome{"Repaired " + files + "."};
        if (const auto change = carryOut(plan->transaction, own))
            outcome.undoable.push_back(*change);
        return outcome;
    };
    return proposal;
}

Changes::Work undoWork(const std::vector<ChangeId>& changes) {
    return [changes](const Context& context) -> ChangeOutcome {
        UndoReport total;
        std::vector<ChangeId> blocked;
        for (auto newest = changes.rbegin(); newest != changes.rend(); ++newest) {
            const ChangeId& change = *newest;
            const auto report = undoOnly(change, context);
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

Proposal proposeUndo(const std::vector<std::string>& folders, const Context& context) {
    const std::vector<TrashEntry> entries = trashOf(folders, context);
    const TrashEntry* next = nextToUndo(entries);
    if (next == nullptr)
        return {{}, QObject::tr("There is nothing to undo."), {}};
    return {{outlineOf(*next)}, QObject::tr("This change will be reversed."), undoWork({next->id()})};
}

Proposal proposePurge(const std::vector<std::string>& folders, const Context& context) {
    Proposal proposal{{}, QObject::tr("The trash is empty."), {}};
    const std::vector<TrashEntry> entries = trashOf(folders, context);
    for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry)
        proposal.outline.push_back(outlineOf(*entry));
    if (proposal.outline.empty())
        return proposal;
    proposal.summary = toQt("Emptying the trash frees " + formatBytes(bytesIn(entries)) +
                            ". These changes can then no longer be undone.");
    proposal.work = [entries](const Context& own) {
        return ChangeOutcome{"Freed " + formatBytes(bytesIn(purgeOnly(entries, own))) + ".", {}, false};
    };
    return proposal;
}

Proposal proposeOutput(OutputKind kind, const std::vector<Selected>& selection, const OutputForm& form,
                       const Context& context) {
    const auto plans = std::make_shared<const std::vector<OutputPlan>>(planOutputs(kind, selection, form, context));
    const bool force = form.contains("force");
    Proposal proposal{{}, {}, [plans, force](const Context& own) { return writeAll(*plans, force, own); }};
    std::uint64_t bytes = 0;
    for (const OutputPlan& plan : *plans) {
        requireWritable(plan, force);
        proposal.outline.push_back(outlineOf(plan));
        bytes += plan.bytes();
    }
    proposal.summary =
        toQt(formatBytes(bytes) + " to write." + (form.contains("in-place") ? " The originals go to the trash." : ""));
    return proposal;
}

std::string suggestOutput(OutputKind kind, const std::vector<Selected>& selection) {
    const auto& [run, checkpoint] = selection.front();
    // Beside the run and not in it, where it would be taken for one of its checkpoints.
    const std::string folder = joinPath(parentPath(run->path), "exports");
    if (kind == OutputKind::Average)
        return joinPath(folder, "average.safetensors");
    const std::string name = distinctNames({&checkpoint, 1}).front();
    if (selection.size() > 1 || kind == OutputKind::Resave)
        return selection.size() > 1 ? folder : joinPath(folder, name);
    return joinPath(folder, (checkpoint->isFolder ? name : std::string(fileStem(name))) + ".safetensors");
}

} // namespace cairn
