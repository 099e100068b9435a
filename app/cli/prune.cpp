#include "app/cli/advice.h"
#include "app/cli/commands.h"
#include "app/cli/run_output.h"
#include "app/cli/table.h"
#include "core/base/display.h"
#include "core/runs/summary.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace cairn::cli {
namespace {

void printPlanAsJson(const PruneDecisions& plan, bool isApplied) {
    const auto addItems = [&](const AddRow& add) {
        for (const RunPlan& run : plan.runs) {
            for (const PlanItem& item : run.items)
                add({objectOf({{"path", item.checkpoint->path},
                               {"action", nameOf(item.action)},
                               {"reasons", worded(item.reasonNotes())},
                               {"bytes_freed", item.bytesFreed},
                               {"run", run.run->path}})});
        }
    };
    printJson({objectOf({{"applied", isApplied}, {"bytes_freed", plan.bytesFreed}, {"warnings", plan.allWarnings()}}),
               {{"plan", addItems}}});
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

void apply(Engine& engine, HeldId plan, bool isPermanent, const Context& context) {
    try {
        engine.ask(request::Apply{plan, isPermanent}, context);
    } catch (const Error& error) {
        if (error.code() != ErrorCode::NoSpace || isPermanent)
            throw;
        throw Error(error.code(),
                    error.cause() + ". Free some space, or add --permanent, which removes without needing any",
                    error.path());
    }
}

std::string outcomeOf(const PlannedPrune& planned, const Options& options) {
    if (options.applies && options.isPermanent)
        return "Done, permanently.";
    if (options.applies)
        return fmt::format("Done. No space is free until `cairn purge`, and until then `cairn undo {}` reverses it.",
                           options.paths.front());
    if (planned.hasTrash)
        return "This is only the plan; --apply carries it out.";
    return "This is only the plan. A remote has no trash, so --apply needs --permanent.";
}

/// " under FOLDER", for a message that nothing is there.
std::string underFolder(Engine& engine, const std::string& folder, const Context& context) {
    const std::string above = engine.ask(request::FindTrashAbove{folder}, context);
    return " under " + folder + (above.empty() ? "" : "; there is a trash further up, in " + above);
}

} // namespace

ExitCode runPrune(Engine& engine, const Options& options, const Context& context) {
    PruneRules rules = options.rules;
    rules.ranking = options.ranking;
    const HeldId survey = engine.ask(request::StartSurvey{options.paths.front()}, context);
    const PlannedPrune planned = engine.ask(request::PlanPrune{survey, rules}, context);
    const PruneDecisions& plan = planned.decisions;
    if (!options.json)
        std::ranges::for_each(plan.runs, printRun);
    std::ranges::for_each(plan.allWarnings(), complain);
    if (options.applies)
        apply(engine, planned.plan, options.isPermanent, context);
    if (options.json)
        printPlanAsJson(plan, options.applies);
    else
        printLine(plan.summary() + ".");
    if (!planned.hasChanges || (options.json && !options.applies))
        return ExitCode::Done;
    if (options.json)
        complain(outcomeOf(planned, options));
    else
        printLine(outcomeOf(planned, options));
    return ExitCode::Done;
}

ExitCode runUndo(Engine& engine, const Options& options, const Context& context) {
    const std::string& folder = options.paths.front();
    const auto report = engine.ask(request::Undo{folder, options.isDryRun}, context);
    if (options.json) {
        const UndoReport shown = report.value_or(UndoReport());
        printJson({objectOf({{"applied", report && !options.isDryRun},
                             {"change", textOrNull(shown.title)},
                             {"restored", shown.restored},
                             {"conflicts", shown.conflicts},
                             {"lost", shown.lost},
                             {"waiting", shown.waiting}})});
    } else if (report) {
        for (const std::string& path : report->restored)
            printLine("  " + path);
        printLine(fmt::format("{} {}: {} restored.", options.isDryRun ? "Would undo" : "Undid", report->title,
                              formatCount(report->restored.size(), "path")));
    }
    if (!report) {
        if (options.json)
            complain("nothing to undo" + underFolder(engine, folder, context));
        else
            printLine("Nothing to undo" + underFolder(engine, folder, context) + ".");
        return ExitCode::Done;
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
    return report->isComplete() ? ExitCode::Done : ExitCode::Failed;
}

ExitCode runPurge(Engine& engine, const Options& options, const Context& context) {
    const std::string& folder = options.paths.front();
    const Trash trash = engine.ask(request::Purge{folder, options.isDryRun}, context);
    std::vector<std::string> lines;
    lines.reserve(trash.changes.size());
    for (const TrashedChange& change : trash.changes)
        lines.push_back(change.id.folder + ": " + change.summary);
    if (options.json) {
        printJson({objectOf({{"applied", !options.isDryRun}, {"bytes_freed", trash.bytes}, {"changes", lines}})});
        return ExitCode::Done;
    }
    for (const std::string& line : lines)
        printLine("  " + line);
    if (lines.empty())
        printLine("There is no trash" + underFolder(engine, folder, context) + ".");
    else
        printLine((options.isDryRun ? "Would free " : "Freed ") + formatBytes(trash.bytes) + ".");
    return ExitCode::Done;
}

ExitCode runRepair(Engine& engine, const Options& options, const Context& context) {
    const PlannedRepair plan = engine.ask(request::PlanRepair{options.paths.front(), options.ranking}, context);
    std::ranges::for_each(plan.warnings, complain);
    if (!options.json) {
        for (const Repair& repair : plan.repairs)
            printLine(repair.path + ": " + repair.description);
    }
    if (options.applies)
        engine.ask(request::Apply{plan.plan}, context);
    if (options.json)
        printJson(
            {objectOf({{"applied", options.applies}, {"warnings", plan.warnings}}), {listOf("repairs", plan.repairs)}});
    else if (plan.repairs.empty())
        printLine("Nothing to repair.");
    else if (options.applies)
        printLine(fmt::format(
            "Done. The originals are in the trash until `cairn purge`, and `cairn undo {}` brings them back.",
            options.paths.front()));
    else
        printLine("This is only the plan; --apply carries it out.");
    return ExitCode::Done;
}

} // namespace cairn::cli
