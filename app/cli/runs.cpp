#include "app/cli/advice.h"
#include "app/cli/commands.h"
#include "app/cli/run_output.h"
#include "app/cli/runs_table.h"
#include "app/cli/terminal.h"
#include "core/base/display.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

namespace cairn::cli {
namespace {

Json findingsJson(const LeaderboardRow& row) {
    Json findings = Json::array();
    for (const RunFinding& finding : row.findings)
        findings.push_back(objectOf({{"kind", nameOf(finding.kind)}, {"message", finding.message}}));
    return findings;
}

Json loggedBestJson(const std::optional<LoggedBest>& best) {
    if (!best)
        return {};
    return objectOf({{"metric", best->metric},
                     {"mode", nameOf(best->mode)},
                     {"value", best->value},
                     {"counter", nameOf(best->counter)},
                     {"position", best->position}});
}

Json rowJson(const LeaderboardRow& row, const std::set<std::string>& varied) {
    Json settings = Json::object();
    for (const Property& property : row.hyperparameters) {
        if (varied.contains(property.name))
            settings = extended(std::move(settings), {{property.name, property.value}});
    }
    Json metrics = Json::object();
    for (const auto& [name, value] : row.metrics)
        metrics = extended(std::move(metrics), {{name, value}});
    Json head = objectOf({{"path", row.run->path},
                          {"name", row.name},
                          {"rank", row.rank > 0 ? Json(row.rank) : Json()},
                          {"state", nameOf(row.state)},
                          {"pinned", row.run->pin.has_value()}});
    return extended(withRanking(std::move(head), *row.run),
                    {{"score", row.score},
                     {"best", textOrNull(row.best)},
                     {"why_no_best", row.bestDoubt ? Json(worded(row.bestDoubt->note())) : Json()},
                     {"logged_best", loggedBestJson(row.loggedBest)},
                     {"checkpoints", row.checkpoints},
                     {"copies", row.copies},
                     {"bytes", row.bytes},
                     {"modified", row.modifiedNs / nanosecondsPerSecond},
                     {"damage", textOrNull(row.damage)},
                     {"metrics", std::move(metrics)},
                     {"hyperparameters", std::move(settings)},
                     {"findings", findingsJson(row)}});
}

Json influenceJson(const Influence& influence) {
    return objectOf(
        {{"name", influence.name}, {"share", influence.share}, {"beyond_chance", influence.isBeyondChance}});
}

void printInfluences(const Leaderboard& board) {
    std::vector<std::string> parts;
    for (const Influence& influence : board.influences) {
        if (influence.isBeyondChance)
            parts.push_back(fmt::format("{} ({:.0f}%)", influence.name, 100 * influence.share));
    }
    if (!parts.empty())
        printText(fmt::format("What mattered, by its share of the scores' variance: {}.", fmt::join(parts, ", ")),
                  Style::Faint, 0);
}

std::string exactText(double value) {
    return fmt::format("{}", value);
}

std::string csvField(const Property* property) {
    if (property == nullptr)
        return {};
    const auto* real = std::get_if<double>(&property->value);
    if (real != nullptr)
        return exactText(*real);
    return property->number() ? property->text() : csvText(property->text());
}

void printCsv(const Leaderboard& board) {
    std::string line =
        "rank,name,path,state,monitor,mode,score,logged_metric,logged_best,best,checkpoints,bytes,findings";
    const std::string own = ',' + line + ',';
    for (const std::string& name : board.varied)
        line += ',' + csvText(own.find(',' + name + ',') == std::string::npos ? name : "hyperparameters." + name);
    print(line + '\n');
    for (const LeaderboardRow& row : board.rows) {
        std::vector<std::string_view> kinds;
        kinds.reserve(row.findings.size());
        for (const RunFinding& finding : row.findings)
            kinds.push_back(nameOf(finding.kind));
        const Run& run = *row.run;
        line = fmt::format("{},{},{},{},{},{},{},{},{},{},{},{},{}", row.rank > 0 ? std::to_string(row.rank) : "",
                           csvText(row.name), csvText(run.path), nameOf(row.state), csvText(run.monitor),
                           run.mode ? nameOf(*run.mode) : "", textOf(row.score, exactText),
                           row.loggedBest ? csvText(row.loggedBest->metric) : "",
                           row.loggedBest ? exactText(row.loggedBest->value) : "", csvText(row.best), row.checkpoints,
                           row.bytes, fmt::join(kinds, " "));
        for (const std::string& name : board.varied)
            line += ',' + csvField(row.hyperparameter(name));
        print(line + '\n');
    }
}

} // namespace

ExitCode runRuns(Engine& engine, const Options& options, const Context& context) {
    const request::Scan scanning{
        .paths = options.paths, .ranking = options.ranking, .isOnlyShown = true, .listsEmptyRuns = true};
    const ScanResult scanned = engine.ask(scanning, context, complain);
    const Leaderboard board = engine.ask(request::RankRuns{scanned.runs, options.selection}, context);
    std::ranges::for_each(board.warnings, complain);
    if (board.runCount == 0)
        complain("no runs were found");
    else if (board.rows.empty())
        complain("the filter leaves none of " + formatCount(board.runCount, "run"));
    if (options.json) {
        const std::set<std::string> varied(board.varied.begin(), board.varied.end());
        const auto describeRow = [&](const LeaderboardRow& row) { return rowJson(row, varied); };
        printJson(
            {.lists = {listOf("runs", board.rows, describeRow), listOf("influences", board.influences, influenceJson),
                       listOf("errors", scanned.errors, errorJson)}});
    } else if (options.csv) {
        printCsv(board);
    } else if (!board.rows.empty()) {
        printLeaderboard(board, options);
        printInfluences(board);
    }
    return ExitCode::Done;
}

} // namespace cairn::cli
