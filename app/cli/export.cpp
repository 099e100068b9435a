#include "app/cli/advice.h"
#include "app/cli/commands.h"
#include "app/cli/json_output.h"
#include "app/cli/table.h"

#include <fmt/format.h>

namespace cairn::cli {
namespace {

void printPlan(const PlannedOutput& plan, bool all) {
    constexpr std::size_t linesShown = 8;
    if (!plan.lines.empty() && plan.lines.front().effect == Effect::Take)
        printLine(fmt::format("Takes {}: {}.", plan.lines.front().name, plan.lines.front().detail), Style::Heading);
    Table table;
    for (const char* title : {"plan", "name", "detail"})
        table.addColumn(title);
    for (const Effect effect : effectsByConcern) {
        std::size_t count = 0;
        for (const PlanLine& line : plan.lines) {
            if (line.effect == effect && (++count <= linesShown || all || effect == Effect::Lost))
                table.addRow(
                    {Cell(nameOf(effect), effect == Effect::Lost ? Style::Bad : Style::Plain), line.name, line.detail});
        }
        if (count > linesShown && !all && effect != Effect::Lost)
            table.addRow({"", Cell(fmt::format("and {} more", count - linesShown), Style::Faint),
                          Cell("--all lists them", Style::Faint)});
    }
    if (std::ranges::any_of(plan.lines, [](const PlanLine& line) { return line.effect != Effect::Take; }))
        table.print();
    for (const std::string& note : worded(plan.notes))
        printLine(note);
}

void printPlanAsJson(const PlannedOutput& plan, bool isWritten, const OutputReport& report) {
    const auto lineJson = [](const PlanLine& line) {
        return objectOf({{"action", nameOf(line.effect)}, {"name", line.name}, {"detail", line.detail}});
    };
    printJson({objectOf({{"applied", isWritten},
                         {"bytes", plan.bytes},
                         {"tensors", plan.tensorCount},
                         {"notes", worded(plan.notes)},
                         {"remarks", report.all()}}),
               {listOf("files", plan.files), listOf("plan", plan.lines, lineJson)}});
}

ExitCode showAndWrite(Engine& engine, const PlannedOutput& plan, const Options& options, const Context& context) {
    if (!options.json)
        printPlan(plan, options.all);
    const OutputReport report =
        options.isDryRun ? OutputReport() : engine.ask(request::Apply{plan.plan}, context).report;
    std::ranges::for_each(report.warnings, complain);
    if (options.json) {
        printPlanAsJson(plan, !options.isDryRun, report);
        return ExitCode::Done;
    }
    for (const std::string& line : report.trial)
        printLine(line);
    printLine(fmt::format("{} {}: {}.", options.isDryRun ? "Would write" : "Wrote", plan.path, plan.summary));
    if (!plan.trashRoot.empty() && !options.isDryRun)
        printLine(fmt::format("The original is in the trash until `cairn purge`, and `cairn undo {}` brings it back.",
                              plan.trashRoot));
    return ExitCode::Done;
}

Choice choose(Engine& engine, const std::string& path, const Options& options, const Context& context) {
    Choice choice = engine.ask(request::Choose{path, options.ranking}, context);
    std::ranges::for_each(choice.remarks, complain);
    return choice;
}

} // namespace

ExitCode runExport(Engine& engine, const Options& options, const Context& context) {
    const Choice choice = choose(engine, options.paths.front(), options, context);
    const request::PlanExport exporting{{choice.run, choice.checkpoint}, options.exporting, options.forces};
    return showAndWrite(engine, engine.ask(exporting, context), options, context);
}

ExitCode runResave(Engine& engine, const Options& options, const Context& context) {
    if (options.resaving.output.empty() && !options.inPlace)
        throw Error(ErrorCode::Usage, "say where to write: -o OUT, or --in-place");
    const Choice choice = choose(engine, options.paths.front(), options, context);
    if (options.inPlace && choice.doubt)
        throw choice.doubt->refusalAt(options.paths.front());
    const Checkpoint& checkpoint = *choice.checkpoint;
    const request::PlanResave resaving{{choice.run, &checkpoint}, options.resaving, options.forces};
    return showAndWrite(engine, engine.ask(resaving, context), options, context);
}

ExitCode runAverage(Engine& engine, const Options& options, const Context& context) {
    request::PlanAverage averaging{{}, options.exporting, options.forces};
    if (options.best > 0) {
        averaging.subjects =
            engine.ask(request::ChooseBestSound{options.paths, options.ranking, options.best}, context, complain);
    } else if (options.paths.size() > 1) {
        // The engine refuses an average of one, and nothing is announced as chosen for it.
        for (const std::string& path : options.paths) {
            const Choice choice = choose(engine, path, options, context);
            averaging.subjects.push_back({choice.run, choice.checkpoint});
        }
    }
    return showAndWrite(engine, engine.ask(averaging, context), options, context);
}

} // namespace cairn::cli
