#include "core/ops/leaderboard/influence.h"

#include "core/base/display.h"
#include "core/base/text.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

namespace cairn {
namespace {

using Column = std::vector<double>;
using Columns = std::vector<Column>;

constexpr std::size_t mostCandidates = 60;
constexpr std::size_t mostLevels = 12;
/// With this many values or fewer, a number is taken level by level.
constexpr std::size_t mostNumericLevels = 3;
/// The ratio of explained to unexplained variance, each by its degrees of freedom, that counts as more than chance.
constexpr double leastTellingRatio = 6;

double dot(const Column& a, const Column& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

void removeAlong(const Column& unit, Column& column) {
    const double part = dot(unit, column);
    for (std::size_t i = 0; i < column.size(); ++i)
        column[i] -= part * unit[i];
}

/// Makes the columns unit vectors at right angles to each other, and drops those that add nothing.
Columns orthonormal(Columns columns) {
    Columns units;
    for (Column& column : columns) {
        for (const Column& unit : units)
            removeAlong(unit, column);
        const double length = std::sqrt(dot(column, column));
        if (length < 1e-6)
            continue;
        for (double& value : column)
            value /= length;
        units.push_back(std::move(column));
    }
    return units;
}

std::optional<double> numberIn(const Property* property) {
    if (property == nullptr || std::holds_alternative<bool>(property->value))
        return std::nullopt;
    const auto* text = std::get_if<std::string>(&property->value);
    const auto number = text != nullptr ? parseNumber(*text) : property->number();
    return number && std::isfinite(*number) ? number : std::nullopt;
}

/// A parabola for a quantity, since most have a best value in the middle, and a mean for each level of anything else.
Columns columnsFor(const SettingAxis& axis) {
    std::set<double> levels;
    for (const double position : axis.positions)
        levels.insert(std::isnan(position) ? HUGE_VAL : position);
    Columns columns;
    if (axis.labels.empty() && levels.size() > mostNumericLevels && !levels.contains(HUGE_VAL)) {
        const double middle = std::midpoint(*levels.begin(), *levels.rbegin());
        const double reach = *levels.rbegin() - middle;
        columns.resize(2);
        for (const double position : axis.positions) {
            columns[0].push_back((position - middle) / reach);
            columns[1].push_back(columns[0].back() * columns[0].back());
        }
    } else if (levels.size() <= mostLevels && 2 * levels.size() <= axis.positions.size() + 1) {
        for (const double level : levels) {
            Column& column = columns.emplace_back();
            for (const double position : axis.positions)
                column.push_back((std::isnan(position) ? HUGE_VAL : position) == level ? 1 : 0);
        }
    }
    return columns;
}

/// A run that blew up would otherwise make its own settings the most important.
Column tamedScores(std::span<const LeaderboardRow* const> rows) {
    Column scores;
    for (const LeaderboardRow* row : rows)
        scores.push_back(row->score.value_or(0));
    Column sorted = scores;
    std::ranges::sort(sorted);
    const double lower = sorted[sorted.size() / 4];
    const double upper = sorted[sorted.size() - 1 - sorted.size() / 4];
    const double reach = upper > lower ? 3 * (upper - lower) : HUGE_VAL;
    for (double& score : scores)
        score = std::clamp(score, lower - reach, upper + reach);
    return scores;
}

struct Candidate {
    std::string name;
    Columns columns; ///< Without what the chosen ones explain.
    double explained = 0;
    double ratio = 0;
};

} // namespace

SettingAxis axisOf(std::span<const LeaderboardRow* const> rows, const std::string& name) {
    SettingAxis axis;
    std::set<std::string, decltype(&naturalLess)> texts(&naturalLess);
    bool isNumeric = true;
    double lowest = HUGE_VAL;
    double highest = -HUGE_VAL;
    for (const LeaderboardRow* row : rows) {
        const Property* property = row->hyperparameter(name);
        const std::optional<double> number = numberIn(property);
        axis.positions.push_back(number.value_or(NAN));
        isNumeric = isNumeric && (property == nullptr || number);
        lowest = std::min(lowest, number.value_or(lowest));
        highest = std::max(highest, number.value_or(highest));
        if (property != nullptr)
            texts.insert(shortened(property->text(), 200));
    }
    axis.isLogarithmic = isNumeric && lowest > 0 && highest > 20 * lowest;
    if (!isNumeric)
        axis.labels.assign(texts.begin(), texts.end());
    for (std::size_t i = 0; i < rows.size(); ++i) {
        const Property* property = rows[i]->hyperparameter(name);
        if (axis.isLogarithmic) {
            axis.positions[i] = std::log10(axis.positions[i]);
        } else if (!isNumeric && property != nullptr) {
            const auto label = std::ranges::lower_bound(axis.labels, shortened(property->text(), 200), naturalLess);
            axis.positions[i] = static_cast<double>(label - axis.labels.begin());
        }
    }
    return axis;
}

std::vector<const LeaderboardRow*> comparableRows(std::span<const LeaderboardRow> rows) {
    std::vector<const LeaderboardRow*> found;
    for (const LeaderboardRow& row : rows) {
        if (!row.score)
            continue;
        if (found.empty() || (row.run->monitor == found[0]->run->monitor && row.run->mode == found[0]->run->mode))
            found.push_back(&row);
    }
    return found;
}

std::vector<Influence> findInfluences(std::span<const LeaderboardRow> rows, std::span<const std::string> varied) {
    const std::vector<const LeaderboardRow*> ranked = comparableRows(rows);
    if (ranked.size() < fewestRunsForInfluence)
        return {};
    std::vector<Candidate> left;
    for (const std::string& name : varied.first(std::min(varied.size(), mostCandidates))) {
        if (Columns columns = columnsFor(axisOf(ranked, name)); columns.size() > 1)
            left.push_back({name, std::move(columns)});
    }
    Column rest = tamedScores(ranked);
    auto freedom = static_cast<double>(rest.size());
    const auto account = [&](const Columns& units) {
        for (const Column& unit : units) {
            removeAlong(unit, rest);
            for (Candidate& candidate : left)
                std::ranges::for_each(candidate.columns, [&](Column& column) { removeAlong(unit, column); });
        }
        freedom -= static_cast<double>(units.size());
    };
    account(orthonormal({Column(rest.size(), 1)}));
    const double total = dot(rest, rest);
    std::vector<Influence> found;
    while (!left.empty() && total > 0) {
        const double unexplained = dot(rest, rest);
        for (Candidate& candidate : left) {
            candidate.columns = orthonormal(std::move(candidate.columns));
            candidate.explained = 0;
            for (const Column& unit : candidate.columns)
                candidate.explained += std::pow(dot(unit, rest), 2);
            const auto used = static_cast<double>(candidate.columns.size());
            const double noise = std::max(unexplained - candidate.explained, 1e-9 * total) / (freedom - used);
            candidate.ratio = used > 0 && freedom > used ? candidate.explained / used / noise : 0;
        }
        std::ranges::stable_sort(left, std::greater(), &Candidate::ratio);
        if (left.front().ratio < leastTellingRatio)
            break;
        const Candidate strongest = std::move(left.front());
        left.erase(left.begin());
        found.push_back({strongest.name, strongest.explained / total, true});
        account(strongest.columns);
    }
    std::ranges::stable_sort(found, std::greater(), &Influence::share);
    std::ranges::stable_sort(left, std::greater(), &Candidate::explained);
    for (const Candidate& candidate : left)
        found.push_back({candidate.name, total > 0 ? candidate.explained / total : 0, false});
    return found;
}

} // namespace cairn
