#include "app/cli/commands.h"
#include "app/cli/run_output.h"
#include "app/cli/terminal.h"
#include "core/base/display.h"
#include "core/ops/choose/choose.h"
#include "core/ops/choose/unread.h"
#include "core/ops/export/average.h"

#include "app/cli/advice.h"
#include <fmt/format.h>

namespace cairn::cli {
namespace {

void printPlan(const OutputPlan& plan, bool all) {
    constexpr std::size_t linesShown = 8;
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
    if (!plan.lines.empty())
        table.print();
    for (const std::string& note : worded(plan.notes))
        printLine(note);
}

void printJson(const OutputPlan& plan, bool isWritten, const std::vector<std::string>& remarks) {
    JsonWriter json;
    json.beginObject()
        .field("applied", isWritten)
        .field("bytes", plan.bytes())
        .field("tensors", plan.tensorCount)
        .key("files")
        .beginArray();
    for (const OutputFile& file : plan.files)
        json.beginObject().field("path", file.path).field("bytes", file.bytes).end();
    json.end().key("plan").beginArray();
    for (const PlanLine& line : plan.lines)
        json.beginObject()
            .field("action", nameOf(line.effect))
            .field("name", line.name)
            .field("detail", line.detail)
            .end();
    json.end().list("notes", worded(plan.notes)).list("remarks", remarks).end();
}

/// `folder` is what to call the output where its files make up one.
ExitCode showAndWrite(const OutputPlan& plan, const Options& options, const Context& context,
                      const std::string& folder = {}) {
    requireWritable(plan, options.forces);
    if (!options.json)
        printPlan(plan, options.all);
    const OutputReport report = options.isDryRun ? OutputReport() : writeOutput(plan, options.forces, context);
    std::ranges::for_each(report.warnings, complain);
    if (options.json) {
        printJson(plan, !options.isDryRun, report.all());
        return done;
    }
    for (const std::string& line : report.trial)
        printLine(line);
    printLine(fmt::format("{} {}: {}.", options.isDryRun ? "Would write" : "Wrote",
                          folder.empty() ? plan.files.front().path : folder, plan.summary()));
    if (plan.inPlace && !options.isDryRun)
        printLine("The original is in the trash under " + plan.inPlace->root +
                  " until `cairn purge`, and `cairn undo` brings it back.");
    return done;
}

Choice choose(const std::string& path, const Options& options, const Context& context) {
    Choice choice = chooseCheckpoint(path, context, options.ranking);
    std::ranges::for_each(choice.remarks, complain);
    return choice;
}

} // namespace

ExitCode runExport(const Options& options, const Context& context) {
    return showAndWrite(
        planExport(*choose(options.paths.front(), options, context).checkpoint, options.exporting, context), options,
        context);
}

ExitCode runResave(const Options& options, const Context& context) {
    if (options.resaving.output.empty() && !options.inPlace)
        throw Error(ErrorCode::Usage, "say where to write: -o OUT, or --in-place");
    const Choice choice = choose(options.paths.front(), options, context);
    if (options.inPlace && choice.doubt)
        throw choice.doubt->refusalAt(options.paths.front());
    const Checkpoint& checkpoint = *choice.checkpoint;
    const std::string& output = options.inPlace ? checkpoint.path : options.resaving.output;
    return showAndWrite(planResave(checkpoint, options.resaving, context), options, context,
                        checkpoint.isFolder ? output : "");
}

ExitCode runAverage(const Options& options, const Context& context) {
    std::vector<RunPtr> runs;
    std::vector<const Checkpoint*> checkpoints;
    if (options.best > 0) {
        const ScanResult result = scanAndWarn(options, context);
        requireListed(result);
        runs = result.runs;
        checkpoints = bestSound(runs, options.best, context);
    } else {
        for (const std::string& path : options.paths) {
            const Choice choice = choose(path, options, context);
            runs.push_back(choice.run);
            checkpoints.push_back(choice.checkpoint);
        }
    }
    return showAndWrite(planAverage(checkpoints, options.exporting, context), options, context);
}

} // namespace cairn::cli
