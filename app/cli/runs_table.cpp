#include "app/cli/runs_table.h"

#include "app/cli/advice.h"
#include "app/cli/run_output.h"
#include "app/cli/table.h"
#include "core/base/display.h"
#include "core/ops/leaderboard/contenders.h"
#include "core/runs/ranking/leaderboard.h"
#include "core/runs/summary.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

namespace cairn::cli {
namespace {

using enum Table::Align;
using enum Table::Fit;
using Rows = std::vector<const LeaderboardRow*>;

constexpr std::size_t settingsShown = 8;
constexpr std::size_t remarksShown = 5;
constexpr std::size_t longestValue = 24;

bool hasFailed(const LeaderboardRow& row) {
    return !row.damage.empty() || std::ranges::count(row.findings, FindingKind::Diverged, &RunFinding::kind) > 0;
}

Cell remarkOn(const LeaderboardRow& row) {
    std::vector<std::string> words;
    if (row.state != RunState::Idle)
        words.emplace_back(nameOf(row.state));
    for (const RunFinding& finding : row.findings) {
        if (finding.kind == FindingKind::BestNotSaved)
            words.emplace_back("best not saved");
        else if (nameOf(finding.kind) != nameOf(row.state))
            words.emplace_back(nameOf(finding.kind));
    }
    const std::string text = fmt::to_string(fmt::join(words, ", "));
    if (hasFailed(row))
        return {text, Style::Bad};
    return {text, text == nameOf(FindingKind::Tie) ? Style::Faint : Style::Plain};
}

/// `title` is the metric that heads the column, or "" where each cell names its own.
Cell scoreOf(const LeaderboardRow& row, const std::string& title) {
    if (row.score)
        return {formatNumber(*row.score), row.rank == 1 ? Style::Good : Style::Plain};
    if (!row.loggedBest || (!title.empty() && row.loggedBest->metric != title))
        return "";
    return {
        fmt::format("({}{})", title.empty() ? row.loggedBest->metric + ' ' : "", formatNumber(row.loggedBest->value)),
        Style::Faint};
}

std::string briefText(const std::optional<Property>& value, bool all) {
    if (!value)
        return {};
    const auto* real = std::get_if<double>(&value->value);
    if (all)
        return value->text();
    return real != nullptr ? formatNumber(*real, 3) : shortened(value->text(), longestValue);
}

bool fitsColumn(const Variation& variation) {
    return std::ranges::all_of(variation.values, [](const Property* value) {
        return value == nullptr || value->text().size() <= longestValue;
    });
}

/// Prints one table for each set of runs that can be compared.
class BoardPrinter {
public:
    BoardPrinter(const Leaderboard& board, const Options& options) : board_(board), all_(options.all) {
        std::vector<std::string> typed;
        if (const std::string& key = options.selection.sortKey; !key.empty())
            typed.push_back(key.substr(key.starts_with('-') ? 1 : 0));
        for (const Condition& condition : options.selection.conditions)
            typed.push_back(condition.name);
        for (const std::string& name : typed)
            addAskedFor(name);
    }

    void print() {
        const std::vector<Rows> groups = groupsOfRows();
        for (const Rows& rows : groups) {
            if (&rows != &groups.front())
                cli::print("\n");
            printAnswer(rows, groups.size() == 1);
            printTable(rows);
        }
        printRemarks();
        if (showsLoggedBest_)
            printText("A score in brackets is the log's best, and no checkpoint is known to have it.", Style::Faint, 0);
        if (isFolded_)
            printText("--all shows every hyperparameter that differs, and explains every finding.", Style::Faint, 0);
    }

private:
    void addAskedFor(const std::string& typed) try {
        const std::string key = resolveKey(board_, typed);
        const bool isShownAnyway = key == "name" || key == "state" || key == "rank" || key == "score";
        if (!isShownAnyway && std::ranges::count(askedFor_, key) == 0)
            askedFor_.push_back(key);
    } catch (const Error&) {
        // Only the runs that the filter left out have it.
    }

    /// A few runs without a score join the others, where those are all ranked alike.
    std::vector<Rows> groupsOfRows() const {
        using Ranking = std::pair<std::string, std::optional<Mode>>;
        std::map<Ranking, Rows> byRanking;
        Rows everything;
        Rows unranked;
        for (const LeaderboardRow& row : board_.rows) {
            everything.push_back(&row);
            (row.rank > 0 ? byRanking[{row.run->monitor, row.run->mode}] : unranked).push_back(&row);
        }
        if (byRanking.empty() || (byRanking.size() == 1 && 2 * unranked.size() < everything.size()))
            return {everything};
        std::vector<Rows> groups;
        groups.reserve(byRanking.size() + 1);
        for (auto& ranked : byRanking)
            groups.push_back(std::move(ranked.second));
        std::ranges::stable_sort(groups, std::greater(), &Rows::size);
        if (!unranked.empty())
            groups.push_back(std::move(unranked));
        return groups;
    }

    static const LeaderboardRow* leaderOf(const Rows& rows) {
        const auto place = [](const LeaderboardRow* row) { return std::pair(row->rank == 0, row->rank); };
        const LeaderboardRow* first = *std::ranges::min_element(rows, {}, place);
        return first->rank > 0 ? first : nullptr;
    }

    static std::string sharedLoggedMetric(const Rows& rows) {
        std::set<std::string> metrics;
        for (const LeaderboardRow* row : rows) {
            if (row->loggedBest)
                metrics.insert(row->loggedBest->metric);
        }
        return metrics.size() == 1 ? *metrics.begin() : "";
    }

    void printAnswer(const Rows& rows, bool isOnlyGroup) const {
        std::string count = formatCount(rows.size(), "run");
        if (isOnlyGroup && rows.size() < board_.runCount)
            count = fmt::format("{} of {}", rows.size(), formatCount(board_.runCount, "run"));
        const LeaderboardRow* leader = leaderOf(rows);
        if (leader == nullptr)
            return printText(count + " without a ranked checkpoint", Style::Heading);
        printText(count + ", ranked by " + describeRanking(*leader->run), Style::Heading);
        if (!leader->best.empty())
            printLine("Best: " + leader->best, Style::Good);
    }

    /// Those that were asked for, and then the hyperparameters in which these very rows differ.
    std::vector<std::string> keysFor(const Rows& rows) {
        std::vector<std::string> keys = askedFor_;
        std::vector<Configuration> configurations;
        for (const LeaderboardRow* row : rows)
            configurations.push_back({row->run->layout, &row->hyperparameters});
        std::vector<Variation> variations = findVariations(configurations);
        std::ranges::stable_partition(variations, fitsColumn);
        for (const auto& [name, values] : variations) {
            // Among unrelated runs, a setting that few of them have would make a column of blanks.
            const bool isRare = 2 * std::ranges::count(values, nullptr) > std::ssize(values);
            isFolded_ = isFolded_ || (isRare && !all_);
            if ((isRare && !all_) || std::ranges::count(askedFor_, name) > 0)
                continue;
            if (!all_ && keys.size() >= askedFor_.size() + settingsShown) {
                isFolded_ = true;
                break;
            }
            keys.push_back(name);
        }
        return keys;
    }

    std::string textFor(const LeaderboardRow& row, const std::string& key) const {
        // A hyperparameter may be called "name", and a run that lacks one must not show a metric in its place.
        if (std::ranges::count(askedFor_, key) == 0)
            return row.hyperparameter(key) != nullptr ? briefText(*row.hyperparameter(key), all_) : "";
        return key == "modified" ? ageOf(row.modifiedNs) : briefText(valueOf(row, key), all_);
    }

    void printTable(const Rows& rows) {
        const LeaderboardRow* leader = leaderOf(rows);
        const std::string monitor = leader != nullptr ? leader->run->monitor : sharedLoggedMetric(rows);
        std::vector<std::string> keys = keysFor(rows);
        std::erase(keys, monitor);
        std::erase(keys, "bytes");
        std::vector<std::string> names;
        for (const LeaderboardRow* row : rows)
            names.push_back(row->name);
        const std::string prefix = all_ ? "" : takeSharedPrefix(names);
        Table table;
        table.addColumn("#", Right);
        table.addColumn(prefix.empty() ? "run" : prefix + "…", Left, Yielding);
        table.addColumn(monitor.empty() ? "score" : monitor, Right);
        for (const std::string& key : keys)
            table.addColumn(key, Right, std::ranges::count(askedFor_, key) > 0 ? Whole : Optional);
        table.addColumn("size", Right, std::ranges::count(askedFor_, "bytes") > 0 ? Whole : Optional);
        table.addColumn("", Left, Remark);
        for (std::size_t i = 0; i < rows.size(); ++i) {
            const LeaderboardRow& row = *rows[i];
            std::vector<Cell> cells{row.rank > 0 ? std::to_string(row.rank) : "", names[i], scoreOf(row, monitor)};
            showsLoggedBest_ = showsLoggedBest_ || (!row.score && !cells.back().text.empty());
            for (const std::string& key : keys)
                cells.emplace_back(textFor(row, key));
            cells.insert(cells.end(), {formatBytes(row.bytes), remarkOn(row)});
            table.addRow(cells);
        }
        if (all_)
            table.keepWhole();
        isFolded_ = table.print() > 0 || isFolded_;
    }

    static std::vector<std::string> explanationsOf(const LeaderboardRow& row, bool withTies) {
        std::vector<std::string> texts;
        if (!row.damage.empty())
            texts.push_back(row.damage);
        for (const RunFinding& finding : row.findings) {
            if (finding.kind != FindingKind::Tie || withTies)
                texts.push_back(finding.message);
        }
        if (row.bestDoubt)
            texts.push_back("no best is known: " + worded(row.bestDoubt->note()));
        return texts;
    }

    /// The runs that failed come first, and then the others as they are listed.
    void printRemarks() {
        Rows rows;
        for (const LeaderboardRow& row : board_.rows) {
            if (!explanationsOf(row, all_).empty())
                rows.push_back(&row);
            isFolded_ = isFolded_ || (!all_ && explanationsOf(row, true).size() > explanationsOf(row, false).size());
        }
        std::ranges::stable_partition(rows, [](const LeaderboardRow* row) { return hasFailed(*row); });
        if (!all_ && rows.size() > remarksShown) {
            rows.resize(remarksShown);
            isFolded_ = true;
        }
        if (!rows.empty())
            cli::print("\n");
        for (const LeaderboardRow* row : rows) {
            printLine(row->name, hasFailed(*row) ? Style::Bad : Style::Plain);
            for (const std::string& text : explanationsOf(*row, all_))
                printText("  " + text);
        }
    }

    const Leaderboard& board_;
    bool all_;
    std::vector<std::string> askedFor_;
    bool isFolded_ = false;
    bool showsLoggedBest_ = false;
};

} // namespace

void printLeaderboard(const Leaderboard& board, const Options& options) {
    BoardPrinter(board, options).print();
}

} // namespace cairn::cli
