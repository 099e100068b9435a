#include "app/cli/advice.h"
#include "app/cli/commands.h"
#include "app/cli/run_output.h"
#include "app/cli/terminal.h"
#include "core/base/display.h"
#include "core/runs/summary.h"
#include "core/storage/path.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>

namespace cairn::cli {
namespace {

using enum Table::Align;

constexpr std::size_t metricsShown = 4;

Json pathOrNull(const Checkpoint* checkpoint) {
    return checkpoint != nullptr ? Json(checkpoint->path) : Json();
}

Json dumpJson(const Dump& dump) {
    return objectOf({{"path", dump.path},
                     {"kind", dump.kind},
                     {"layer", dump.layer},
                     {"dtype", dump.dtype ? Json(info(*dump.dtype).name) : Json()},
                     {"shape", dump.dtype ? Json(dump.shape) : Json()},
                     {"bytes", dump.bytes},
                     {"status", nameOf(dump.problem ? dump.problem->status() : Status::Ok)},
                     {"shape_mismatch", dump.contradictsName()},
                     {"problem", textOrNull(dump.explanation())}});
}

JsonRow runJson(const RunPtr& run) {
    Json head = withRanking(objectOf({{"path", run->path}}), *run);
    return {extended(std::move(head), {{"best", pathOrNull(bestOf(*run))},
                                       {"latest", pathOrNull(latestOf(*run))},
                                       {"notes", run->notes},
                                       {"warnings", run->warnings}}),
            {listOf("checkpoints", run->checkpoints, checkpointJson), listOf("dumps", run->dumps, dumpJson),
             bestKJson(*run)}};
}

Json errorJson(const Error& error) {
    return objectOf({{"path", error.path()}, {"message", error.cause()}});
}

void printCsv(const ScanResult& result) {
    const std::vector<std::string> metrics = metricsOf(result.runs);
    std::string line = "run,layout,path,format,status,problem,best,latest,epoch,step,bytes,parameters,resumable";
    for (const std::string& name : metrics)
        line += "," + csvText(name);
    print(line + '\n');
    const auto exact = +[](double value) { return fmt::format("{}", value); };
    for (const RunPtr& run : result.runs) {
        const Checkpoint* best = bestOf(*run);
        const Checkpoint* latest = latestOf(*run);
        for (const Checkpoint& row : run->checkpoints) {
            line = fmt::format("{},{},{},{},{},{},{},{},{},{},{},{},{}", csvText(run->path), run->layout,
                               csvText(row.path), row.format, nameOf(row.status()), csvText(row.explanation()),
                               &row == best, &row == latest, textOf(row.epoch, exact), textOf(row.step, integerText),
                               row.bytes, textOf(row.parameters, integerText), row.resumable);
            for (const std::string& name : metrics)
                line += "," + textOf(row.score(name), exact);
            print(line + '\n');
        }
    }
}

Cell remarkOn(const Checkpoint& checkpoint, const Checkpoint* best, const Checkpoint* latest) {
    if (checkpoint.status() == Status::Link && !checkpoint.problem)
        return {checkpoint.explanation(), Style::Faint};
    if (checkpoint.status() != Status::Ok)
        return {fmt::format("{}: {}", nameOf(checkpoint.status()), checkpoint.explanation()), Style::Bad};
    if (checkpoint.holds != Holding::Model)
        return {describe(checkpoint.holds), Style::Faint};
    if (&checkpoint == best)
        return {&checkpoint == latest ? "best, latest" : "best", Style::Good};
    return {&checkpoint == latest ? "latest" : "", Style::Good};
}

void printCheckpoints(const Run& run, bool all) {
    std::vector<std::string> metrics = run.metricNames();
    const std::size_t hidden = all ? 0 : metrics.size() - std::min(metrics.size(), metricsShown);
    metrics.resize(metrics.size() - hidden);
    Table table;
    table.addColumn("checkpoint");
    for (const std::string_view title : {"epoch", "step"})
        table.addColumn(title, Right);
    for (const std::string& name : metrics)
        table.addColumn(name, Right);
    for (const std::string_view title : {"parameters", "size"})
        table.addColumn(title, Right);
    table.addColumn("");

    const Checkpoint* best = bestOf(run);
    const Checkpoint* latest = latestOf(run);
    for (const Checkpoint& checkpoint : run.checkpoints) {
        std::string name(relativePath(checkpoint.path, run.path));
        if (!checkpoint.isFolder && checkpoint.linkTarget.empty() && checkpoint.files.size() > 1)
            name += " + " + formatCount(checkpoint.files.size() - 1, "file");
        std::vector<Cell> row{name, textOf(checkpoint.epoch, numberText), textOf(checkpoint.step, integerText)};
        for (const std::string& metric : metrics)
            row.emplace_back(textOf(checkpoint.score(metric), numberText));
        row.insert(row.end(), {textOf(checkpoint.parameters, formatCount), formatBytes(checkpoint.bytes),
                               remarkOn(checkpoint, best, latest)});
        table.addRow(std::move(row));
    }
    table.print();
    for (const Checkpoint& checkpoint : run.checkpoints) {
        for (const std::string& note : checkpoint.notes)
            printLine(fmt::format("  {}: {}", checkpoint.name, note), Style::Faint);
    }
    if (hidden > 0)
        printLine(fmt::format("  --all shows {}.", formatCount(hidden, "more metric")), Style::Faint);
}

void printDumpFiles(const Run& run) {
    Table table;
    for (const std::string_view title : {"layer", "file", "dtype", "shape", ""})
        table.addColumn(title);
    for (const Dump& dump : run.dumps)
        table.addRow({dump.layer,
                      relativePath(dump.path, run.path),
                      dump.dtype ? info(*dump.dtype).name : "",
                      dump.dtype ? formatShape(dump.shape) : "",
                      {dump.explanation(), Style::Bad}});
    table.print();
}

void printDumpLayers(const Run& run) {
    Table table;
    table.addColumn("layer");
    table.addColumn("dumps");
    table.addColumn("size", Right);
    for (auto first = run.dumps.begin(); first != run.dumps.end();) {
        const std::string& layer = first->layer;
        std::map<std::string_view, std::size_t> counts;
        std::uint64_t bytes = 0;
        for (; first != run.dumps.end() && first->layer == layer; ++first) {
            ++counts[first->kind];
            bytes += first->bytes;
        }
        std::vector<std::string> kinds;
        kinds.reserve(counts.size());
        for (const auto& [kind, count] : counts)
            kinds.push_back(count == 1 ? std::string(kind) : fmt::format("{} ×{}", kind, count));
        table.addRow({layer, fmt::format("{}", fmt::join(kinds, ", ")), formatBytes(bytes)});
    }
    table.print();
    for (const Dump& dump : run.dumps) {
        if (const std::string explanation = dump.explanation(); !explanation.empty())
            printLine(fmt::format("  {}: {}", relativePath(dump.path, run.path), explanation), Style::Bad);
    }
}

void printRun(const Run& run, bool all) {
    printLine(run.path, Style::Heading);
    printLine("  " + summarize(run));
    printCheckpoints(run, all);
    if (all)
        printDumpFiles(run);
    else
        printDumpLayers(run);
    for (const std::string& note : run.notes)
        printLine("  " + note, Style::Faint);
    if (const auto doubt = doubtOfLatest(run, latestFirst(run)); doubt && doubt->remedy == Remedy::Pattern)
        printLine("  To order them: " + worded(doubt->advice()) + '.', Style::Faint);
    if (const auto doubt = findBest(run).doubt)
        printLine("  No best is known: " + worded(doubt->note()) + '.', Style::Faint);
}

} // namespace

ExitCode runLs(Engine& engine, const Options& options, const Context& context) {
    const ScanResult result = engine.ask(
        request::Scan{.paths = options.paths, .ranking = options.ranking, .isOnlyShown = true}, context, complain);
    if (result.runs.empty())
        complain("no checkpoints were found");
    if (options.json) {
        printJson({.lists = {listOf("runs", result.runs, runJson), listOf("errors", result.errors, errorJson)}});
    } else if (options.csv) {
        printCsv(result);
    } else {
        for (const RunPtr& run : result.runs) {
            if (run != result.runs.front())
                print("\n");
            printRun(*run, options.all);
        }
    }
    return ExitCode::Done;
}

} // namespace cairn::cli
