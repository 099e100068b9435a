#include "app/cli/advice.h"
#include "app/cli/commands.h"
#include "app/cli/run_output.h"
#include "app/cli/table.h"
#include "core/base/display.h"
#include "core/ops/leaderboard/contenders.h"
#include "core/ops/leaderboard/diagnosis.h"
#include "core/runs/ranking/leaderboard.h"
#include "core/runs/summary.h"
#include "core/storage/path.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <set>

namespace cairn::cli {
namespace {

using enum Table::Align;
using enum Table::Fit;

constexpr std::size_t metricsShown = 4;
/// In a longer table, the marks are too hard to find.
constexpr std::size_t rowsAtAGlance = 12;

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
    Json head = withRanking(
        objectOf({{"path", run->path}, {"name", textOrNull(run->name)}, {"pinned", run->pin.has_value()}}), *run);
    const auto describeRow = [run](const Checkpoint& row) { return checkpointJson(row, *run); };
    return {
        extended(std::move(head), {{"best", pathOrNull(bestOf(*run))},
                                   {"latest", pathOrNull(latestOf(*run))},
                                   {"logs", logsJson(*run)},
                                   {"notes", run->notes},
                                   {"warnings", run->warnings}}),
        {listOf("checkpoints", run->checkpoints, describeRow), listOf("dumps", run->dumps, dumpJson), bestKJson(*run)}};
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
                               row.bytes, textOf(row.parameters, integerText), row.resumable && !row.failedCheck());
            for (const std::string& name : metrics)
                line += "," + textOf(row.score(name), exact);
            print(line + '\n');
        }
    }
}

/// The rows to mark.
struct Marks {
    const Checkpoint* best = nullptr;
    const Checkpoint* latest = nullptr;
    bool areOfSome = false; ///< The checkpoints were asked for by name, so the run may hold better and later ones.
};

Marks marksOf(const Run& run, const Options& options) {
    const std::set<std::string_view> typed(options.paths.begin(), options.paths.end());
    const auto wasNamed = [&](const Checkpoint& row) { return typed.contains(row.path); };
    const bool areOfSome = std::ranges::all_of(run.checkpoints, wasNamed);
    if (areOfSome && run.checkpoints.size() < 2)
        return {.areOfSome = true};
    return {bestOf(run), latestOf(run), areOfSome};
}

Cell remarkOn(const Checkpoint& checkpoint, const Marks& marks) {
    if (checkpoint.status() == Status::Link && !checkpoint.problem)
        return {checkpoint.explanation(), Style::Faint};
    if (checkpoint.status() != Status::Ok)
        return {fmt::format("{}: {}", nameOf(checkpoint.status()), checkpoint.explanation()), Style::Bad};
    const std::string pinned =
        checkpoint.pin.value_or("").empty() ? "pinned" : "pinned: " + checkpoint.pin.value_or("");
    if (const auto fault = faultOf(checkpoint))
        return {fmt::format("failed its check: {}{}", fault->message, checkpoint.pin ? "; " + pinned : ""), Style::Bad};
    if (checkpoint.holds != Holding::Model)
        return {describe(checkpoint.holds), Style::Faint};
    std::vector<std::string_view> words;
    if (&checkpoint == marks.best)
        words.emplace_back("best");
    if (&checkpoint == marks.latest)
        words.emplace_back("latest");
    std::string text =
        fmt::format("{}{}", fmt::join(words, ", "), marks.areOfSome && !words.empty() ? " of these" : "");
    if (checkpoint.pin)
        text += (text.empty() ? "" : ", ") + pinned;
    return {text, Style::Good};
}

/// The folder within the run that holds all its rows, with its slash, or "".
std::string sharedFolderOf(const Run& run) {
    std::set<std::string_view> folders;
    for (const Checkpoint& row : run.checkpoints) {
        const std::string_view name = relativePath(row.path, run.path);
        folders.insert(name.substr(0, name.substr(0, name.size() - 1).rfind('/') + 1));
    }
    return folders.size() == 1 ? std::string(*folders.begin()) : "";
}

/// A note that several rows share is given once.
void printNotesOnRows(const Run& run) {
    std::vector<std::string_view> notes;
    std::map<std::string_view, std::vector<const Checkpoint*>> holders;
    for (const Checkpoint& row : run.checkpoints) {
        for (const std::string& note : row.notes) {
            if (!holders.contains(note))
                notes.emplace_back(note);
            holders[note].push_back(&row);
        }
    }
    for (const std::string_view note : notes) {
        const std::vector<const Checkpoint*>& rows = holders.at(note);
        const std::string others = rows.size() > 1 ? fmt::format(" and {} more", rows.size() - 1) : "";
        printText(fmt::format("  {}{}: {}", rows.front()->name, others, note), Style::Faint);
    }
}

void printCheckpoints(const Run& run, const Marks& marks, bool all) {
    std::vector<std::string> metrics = byInterest(run.metricNames(), run);
    const std::size_t hidden = all ? 0 : metrics.size() - std::min(metrics.size(), metricsShown);
    metrics.resize(metrics.size() - hidden);
    const std::string folder = sharedFolderOf(run);
    Table table;
    table.addColumn(folder.empty() ? "checkpoint" : "in " + folder, Left, Elided);
    table.addColumn("epoch", Right, Optional);
    table.addColumn("step", Right, Optional);
    for (const std::string& name : metrics)
        table.addColumn(name, Right, name == run.monitor ? Whole : Optional);
    table.addColumn("parameters", Right, Optional);
    table.addColumn("size", Right);
    table.addColumn("", Left, Remark);

    for (const Checkpoint& checkpoint : run.checkpoints) {
        std::string name(relativePath(checkpoint.path, run.path).substr(folder.size()));
        if (!checkpoint.isFolder && checkpoint.linkTarget.empty() && checkpoint.files.size() > 1)
            name += " + " + formatCount(checkpoint.files.size() - 1, "file");
        std::vector<Cell> row{name, textOf(checkpoint.epoch, numberText), textOf(checkpoint.step, integerText)};
        for (const std::string& metric : metrics)
            row.emplace_back(textOf(checkpoint.score(metric), numberText));
        row.insert(row.end(), {textOf(checkpoint.parameters, formatCount), formatBytes(checkpoint.bytes),
                               remarkOn(checkpoint, marks)});
        table.addRow(row);
    }
    if (all)
        table.keepWhole();
    const std::size_t dropped = table.print();
    printNotesOnRows(run);
    if (hidden + dropped > 0)
        printText(fmt::format("  --all shows {}.", formatCount(hidden + dropped, "more column")), Style::Faint);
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
    table.addColumn("layer", Left, Elided);
    table.addColumn("dumps", Left, Optional);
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
            printText(fmt::format("  {}: {}", relativePath(dump.path, run.path), explanation), Style::Bad);
    }
}

std::string withScore(std::string_view name, const Checkpoint& checkpoint, const Run& run) {
    const std::optional<double> score = checkpoint.score(run.monitor);
    return score ? fmt::format("{}, with {} {}", name, run.monitor, formatNumber(*score)) : std::string(name);
}

void printAnswer(const Run& run, const Marks& marks) {
    if (marks.areOfSome || run.modelCount() < 2)
        return;
    const auto describeRow = [&, skipped = sharedFolderOf(run).size()](const Checkpoint& row) {
        return withScore(relativePath(row.path, run.path).substr(skipped), row, run);
    };
    if (marks.best != nullptr)
        printText("  Best: " + describeRow(*marks.best), Style::Good);
    if (marks.latest != nullptr && (marks.best == nullptr || run.checkpoints.size() > rowsAtAGlance))
        printText("  Latest: " + describeRow(*marks.latest));
}

void printRun(const Run& run, const Options& options) {
    const Marks marks = marksOf(run, options);
    printLine(run.name.empty() ? run.path : fmt::format("{} ({})", run.path, run.name), Style::Heading);
    printAnswer(run, marks);
    if (const auto doubt = findBest(run).doubt)
        printText("  No best is known: " + worded(doubt->note()) + '.');
    printText("  " + summarize(run));
    printCheckpoints(run, marks, options.all);
    if (options.all)
        printDumpFiles(run);
    else
        printDumpLayers(run);
    printLogs(run);
    for (const std::string& note : run.notes)
        printText("  " + note, Style::Faint);
    if (const auto doubt = doubtOfLatest(run, latestFirst(run)); doubt && doubt->remedy == Remedy::Pattern)
        printText("  To order them: " + worded(doubt->advice()) + '.', Style::Faint);
}

Cell remarkOn(const Run& run) {
    const auto isBroken = [](const Checkpoint& row) { return row.problem || row.failedCheck(); };
    const auto first = std::ranges::find_if(run.checkpoints, isBroken);
    const auto count = static_cast<std::size_t>(std::ranges::count_if(run.checkpoints, isBroken));
    if (count > 0) {
        const Status status = faultOf(*first).value_or(Problem()).status();
        return {fmt::format("{}: {}{}", nameOf(status), fileName(first->path),
                            count > 1 ? fmt::format(" and {} more", count - 1) : ""),
                status == Status::Unsupported ? Style::Faint : Style::Bad};
    }
    if (!run.dumps.empty())
        return {formatCount(run.dumps.size(), "dump"), Style::Faint};
    if (run.modelCount() == 0)
        return {"no model", Style::Faint};
    return {findBest(run).doubt ? "no best is known" : "", Style::Faint};
}

/// Only where all the runs with a score are ranked alike, and none has a score that is in doubt.
void printOverallBest(const std::vector<RunPtr>& runs) {
    const std::vector<Standing> standings = rankRuns(runs);
    const Run& leader = *standings.front().run;
    const auto isComparable = [&](const Standing& other) {
        if (other.best == nullptr)
            return !findBestScore(*other.run).doubt;
        return other.run->monitor == leader.monitor && other.run->mode == leader.mode;
    };
    const Checkpoint* best = standings.front().best != nullptr ? bestOf(leader) : nullptr;
    if (best != nullptr && std::ranges::all_of(standings, isComparable))
        printLine("Best: " + withScore(best->path, *best, leader), Style::Good);
}

void printOverview(const std::vector<RunPtr>& runs, const Options& options) {
    const std::string folder = options.paths.size() == 1 ? options.paths.front() : "";
    printLine((folder.empty() ? "" : folder + ": ") + summarize(runs), Style::Heading);
    printOverallBest(runs);
    std::vector<std::string> names;
    names.reserve(runs.size());
    for (const RunPtr& run : runs)
        names.push_back(folder.empty() ? run->path : shortLabel(*run, folder));
    const std::string prefix = takeSharedPrefix(names);
    const std::vector<std::string> monitors = monitorsOf(runs);
    Table table;
    table.addColumn(prefix.empty() ? "run" : prefix + "…", Left, Elided);
    table.addColumn(monitors.size() == 1 ? monitors.front() : "score", Right);
    table.addColumn("of", Left, Optional);
    table.addColumn("saves", Right, Optional);
    table.addColumn("size", Right);
    table.addColumn("best (or latest)", Left, Optional);
    table.addColumn("", Left, Remark);
    for (std::size_t i = 0; i < runs.size(); ++i) {
        const Run& run = *runs[i];
        const Marks marks = marksOf(run, options);
        const std::optional<double> score = marks.best != nullptr ? marks.best->score(run.monitor) : std::nullopt;
        Cell notable(marks.best != nullptr ? fileName(marks.best->path) : "");
        if (marks.best == nullptr && marks.latest != nullptr)
            notable = {fmt::format("({})", fileName(marks.latest->path)), Style::Faint};
        table.addRow({names[i], textOf(score, numberText), score && monitors.size() > 1 ? run.monitor : "",
                      run.modelCount() > 0 ? std::to_string(run.modelCount()) : "", formatBytes(run.bytes()), notable,
                      remarkOn(run)});
    }
    table.print();
    printText("`cairn ls RUN` or --all lists the checkpoints, and `cairn runs` ranks the runs.", Style::Faint, 0);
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
    } else if (result.runs.size() > mostRunsInFull && !options.all && options.paths.size() < result.runs.size()) {
        printOverview(result.runs, options);
    } else {
        for (const RunPtr& run : result.runs) {
            if (run != result.runs.front())
                print("\n");
            printRun(*run, options);
        }
    }
    return ExitCode::Done;
}

} // namespace cairn::cli
