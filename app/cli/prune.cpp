#include "core/ops/prune/prune.h"
#include "app/cli/commands.h"
#include "app/cli/run_output.h"
#include "app/cli/terminal.h"
#include "core/base/display.h"
#include "core/ops/journal/trash.h"
#include "core/ops/repair/repair.h"
#include "core/runs/summary.h"
#include "core/storage/rclone/address.h"

#include "app/cli/advice.h"
#include <fmt/format.h>
#include <fmt/ranges.h>

namespace cairn::cli {
namespace {

void printJson(const PrunePlan& plan, bool isApplied) {
    JsonWriter json;
    json.beginObject().field("applied", isApplied).field("bytes_freed", plan.bytesFreed).key("plan").beginArray();
    for (const RunPlan& run : plan.runs) {
        for (const PlanItem& item : run.items) {
            json.beginObject().field("path", item.checkpoint->path).field("action", nameOf(item.action));
            json.list("reasons", worded(item.reasonNotes()))
                .field("bytes_freed", item.bytesFreed)
                .field("run", run.run->path)
                .end();
        }
    }
    json.end().list("warnings", plan.allWarnings()).end();
}

void printRun(const RunPlan& plan) {
    const Run& run = *plan.run;
    printLine(run.path, Style::Heading);
    printLine("  " + summarize(run), Style::Faint);
    Table table;
    table.addColumn("action");
    table.addColumn("checkpoint");
    for (const std::string_view title : std::initializer_list<std::string_view>{"step", run.monitor, "frees"})
        table.addColumn(title, Table::Align::Right);
    table.addColumn("why");
    for (const PlanItem& item : plan.items) {
        const Checkpoint& checkpoint = *item.checkpoint;
        const bool stays = item.action == Action::Keep;
        table.addRow({Cell(nameOf(item.action), stays ? Style::Good : Style::Bad), checkpoint.name,
                      textOf(checkpoint.step, integerText), textOf(checkpoint.score(run.monitor), numberText),
                      stays ? "" : formatBytes(item.bytesFreed),
                      fmt::format("{}", fmt::join(worded(item.reasonNotes()), "; "))});
    }
    table.print();
    print("\n");
}

void apply(const PrunePlan& plan, bool isPermanent, const Context& context) {
    try {
        (isPermanent ? carryOutPermanently : carryOut)(plan.transaction, context);
    } catch (const Error& error) {
        if (error.code() != ErrorCode::NoSpace || isPermanent)
            throw;
        throw Error(error.code(),
                    error.cause() + ". Free some space, or add --permanent, which removes without needing any",
                    error.path());
    }
}

std::string nothingThere(const std::string& what, const std::string& folder) {
    const std::vector<ChangeFolder> above = changesAbove(folder);
    return what + " under " + folder + (above.empty() ? "" : "; there is a trash further up, in " + above.front().root);
}

} // namespace

ExitCode runPrune(const Options& options, const Context& context) {
    const std::string& folder = options.paths.front();
    PruneRules rules = options.rules;
    rules.ranking = options.ranking;
    rules.requireValid();
    const PrunePlan plan = PruneSurvey(folder).plan(rules, context);
    if (!options.json)
        std::ranges::for_each(plan.runs, printRun);
    std::ranges::for_each(plan.allWarnings(), complain);
    if (options.applies)
        apply(plan, options.isPermanent, context);
    if (options.json)
        printJson(plan, options.applies);
    else
        printLine(plan.summary() + ".");
    if (plan.transaction.changes.empty() || (options.json && !options.applies))
        return done;
    const std::string outcome =
        !options.applies
            ? (isRemote(folder) ? "This is only the plan. A remote has no trash, so --apply needs --permanent."
                                : "This is only the plan; --apply carries it out.")
        : options.isPermanent ? "Done, permanently."
                              : "Done. No space is free until `cairn purge`, and until then `cairn undo` reverses it.";
    options.json ? complain(outcome) : printLine(outcome);
    return done;
}

ExitCode runUndo(const Options& options, const Context& context) {
    const std::string& folder = options.paths.front();
    const auto report = options.isDryRun ? previewUndo(folder, context) : undo(folder, context);
    if (options.json) {
        const UndoReport shown = report.value_or(UndoReport());
        JsonWriter json;
        json.beginObject().field("applied", report && !options.isDryRun).textOrNull("change", shown.title);
        json.list("restored", shown.restored).list("conflicts", shown.conflicts);
        json.list("lost", shown.lost).list("waiting", shown.waiting).end();
    } else if (report) {
        for (const std::string& path : report->restored)
            printLine("  " + path);
        printLine(fmt::format("{} {}: {} restored.", options.isDryRun ? "Would undo" : "Undid", report->title,
                              formatCount(report->restored.size(), "path")));
    }
    if (!report) {
        options.json ? complain(nothingThere("nothing to undo", folder))
                     : printLine(nothingThere("Nothing to undo", folder) + ".");
        return done;
    }
    for (const std::string& path : report->recreated)
        complain(path + ": this folder was gone, so it is made again for what it held");
    for (const std::string& path : report->waiting)
        complain(path +
                 ": a later change was passed over, and keeps the old one in the trash until this is moved away");
    for (const std::string& path : report->lost)
        complain(path + ": its original is no longer in the trash, so it cannot be brought back");
    for (const std::string& path : report->conflicts)
        complain(path +
                 ": a newer file is there, so the old one stays in the trash; move the newer one away and undo again");
    return report->isComplete() ? done : failed;
}

ExitCode runPurge(const Options& options, const Context& context) {
    const std::string& folder = options.paths.front();
    const std::vector<TrashEntry> entries = options.isDryRun ? listTrash(folder, context) : purge(folder, context);
    std::vector<std::string> lines;
    for (const TrashEntry& entry : entries)
        lines.push_back(entry.id().folder + ": " + entry.summary());
    if (options.json) {
        JsonWriter()
            .beginObject()
            .field("applied", !options.isDryRun)
            .field("bytes_freed", bytesIn(entries))
            .list("changes", lines)
            .end();
        return done;
    }
    for (const std::string& line : lines)
        printLine("  " + line);
    printLine((entries.empty() ? nothingThere("There is no trash", folder)
                               : (options.isDryRun ? "Would free " : "Freed ") + formatBytes(bytesIn(entries))) +
              ".");
    return done;
}

ExitCode runRepair(const Options& options, const Context& context) {
    const RepairPlan plan = planRepair(options.paths.front(), context, options.ranking);
    std::ranges::for_each(plan.warnings, complain);
    for (const Repair& repair : options.json ? std::span<const Repair>() : plan.repairs)
        printLine(repair.path + ": " + repair.description);
    if (options.applies)
        carryOut(plan.transaction, context);
    if (options.json) {
        JsonWriter json;
        json.beginObject().field("applied", options.applies).key("repairs").beginArray();
        for (const Repair& repair : plan.repairs)
            json.beginObject().field("path", repair.path).field("description", repair.description).end();
        json.end().list("warnings", plan.warnings).end();
    } else {
        printLine(plan.repairs.empty() ? "Nothing to repair."
                  : options.applies
                      ? "Done. The originals are in the trash until `cairn purge`, and `cairn undo` brings them back."
                      : "This is only the plan; --apply carries it out.");
    }
    return done;
}

} // namespace cairn::cli
