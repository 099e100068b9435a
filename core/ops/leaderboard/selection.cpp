#include "core/ops/leaderboard/selection.h"

#include "core/base/spelling.h"
#include "core/base/text.h"
#include "core/runs/ranking/ranking.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace cairn {
namespace {

using Data = Property::Data;

constexpr std::array columns{"name", "state", "rank", "score", "bytes", "checkpoints", "modified", "path", "layout"};

/// The longer come first, so that "<=" is not taken for "<".
constexpr auto operators = std::to_array<std::pair<std::string_view, Relation>>({{"!=", Relation::Unequal},
                                                                                 {"<=", Relation::AtMost},
                                                                                 {">=", Relation::AtLeast},
                                                                                 {"==", Relation::Equal},
                                                                                 {"=", Relation::Equal},
                                                                                 {"<", Relation::Less},
                                                                                 {">", Relation::Greater}});

bool isOrdering(Relation relation) {
    return relation != Relation::Equal && relation != Relation::Unequal;
}

bool isQuoted(std::string_view text) {
    return text.size() > 1 && text.front() == text.back() && (text.front() == '"' || text.front() == '\'');
}

std::optional<Data> columnOf(const LeaderboardRow& row, const std::string& key) {
    if (key == "name")
        return row.name;
    if (key == "state")
        return std::string(nameOf(row.state));
    if (key == "path")
        return row.run->path;
    if (key == "layout")
        return std::string(row.run->layout);
    if (key == "rank" && row.rank > 0)
        return static_cast<std::int64_t>(row.rank);
    if (key == "score" && row.score)
        return *row.score;
    if (key == "bytes")
        return static_cast<std::int64_t>(row.bytes);
    if (key == "checkpoints")
        return static_cast<std::int64_t>(row.checkpoints);
    if (key == "modified")
        return row.modifiedNs / nanosecondsPerSecond;
    return std::nullopt;
}

/// YAML and MLflow give some numbers as text, such as "1e-3".
std::optional<double> numberIn(const Property& property) {
    const auto* text = std::get_if<std::string>(&property.value);
    return text != nullptr ? parseNumber(*text) : property.number();
}

bool equals(const Property& property, const std::string& value) {
    const std::optional<double> own = numberIn(property);
    const std::optional<double> wanted = parseNumber(value);
    const auto* whole = std::get_if<std::int64_t>(&property.value);
    if (const auto wantedWhole = parseInteger(value); whole != nullptr && wantedWhole)
        return *whole == *wantedWhole;
    if (own && wanted)
        return std::isfinite(*own) ? sameScore(*own, *wanted)
                                   : *own == *wanted || (std::isnan(*own) && std::isnan(*wanted));
    if (std::holds_alternative<std::monostate>(property.value) && equalsIgnoringCase(value, "null"))
        return true;
    const std::string text = lowercase(property.text());
    return text == lowercase(value) || (contains(value, "*") && matchesGlob(lowercase(value), text));
}

std::vector<std::string> keysOf(const Leaderboard& board) {
    std::set<std::string> keys(columns.begin(), columns.end());
    for (const LeaderboardRow& row : board.rows) {
        for (const auto& metric : row.metrics)
            keys.insert(metric.first);
        for (const Property& property : row.hyperparameters)
            keys.insert(property.name);
    }
    return {keys.begin(), keys.end()};
}

void requireKnownState(const Condition& condition) {
    std::vector<std::string> states;
    for (const RunState state :
         {RunState::Running, RunState::Diverged, RunState::Damaged, RunState::Empty, RunState::Idle})
        states.emplace_back(nameOf(state));
    const auto fits = [&](const std::string& state) { return equals({"state", state}, condition.value); };
    if (std::ranges::none_of(states, fits))
        throw Error(ErrorCode::Usage, fmt::format("there is no state \"{}\"; the states are {}", condition.value,
                                                  fmt::join(states, ", ")));
}

/// Whether a larger value comes first: a score's best leads, and so do the largest and the newest.
bool sortsDownwards(const Leaderboard& board, const std::string& key) {
    if (isOneOf(key, {"bytes", "checkpoints", "modified"}))
        return true;
    for (const LeaderboardRow& row : board.rows) {
        if (row.score && (key == "score" || key == row.run->monitor))
            return row.run->mode == Mode::Max;
        if (row.metrics.contains(key))
            return directionOf(*row.run, key) == Mode::Max;
    }
    return false;
}

void sortRows(Leaderboard& board, const std::string& key, bool isDownwards) {
    struct Place {
        std::optional<double> number;
        std::optional<std::string> text;
        LeaderboardRow* row;
    };
    std::vector<Place> places;
    for (LeaderboardRow& row : board.rows) {
        Place& place = places.emplace_back(Place{.row = &row});
        const std::optional<Property> value = valueOf(row, key);
        const std::optional<double> number = value ? numberIn(*value) : std::nullopt;
        if (key == "state")
            place.number = static_cast<double>(row.state);
        else if (number && !std::isnan(*number))
            place.number = number;
        else if (value && !number)
            place.text = value->text();
    }
    // In either direction, numbers come before texts, and runs that lack the value come last.
    const auto kindOf = [](const Place& place) { return std::pair(!place.number, !place.text); };
    std::ranges::stable_sort(places, [&](const Place& a, const Place& b) {
        if (kindOf(a) != kindOf(b))
            return kindOf(a) < kindOf(b);
        const Place& first = isDownwards ? b : a;
        const Place& second = isDownwards ? a : b;
        return a.text ? naturalLess(*first.text, *second.text) : first.number < second.number;
    });
    std::vector<LeaderboardRow> sorted;
    sorted.reserve(places.size());
    for (const Place& place : places)
        sorted.push_back(std::move(*place.row));
    board.rows = std::move(sorted);
}

} // namespace

Condition parseCondition(std::string_view text) {
    const auto refusal = [&](std::string_view cause) {
        return Error(ErrorCode::Usage, fmt::format("the filter \"{}\" {}", text, cause));
    };
    const std::size_t at = std::min(text.find_first_of("=!<>"), text.size());
    const std::string_view rest = text.substr(at);
    const auto found = std::ranges::find_if(operators, [&](const auto& one) { return rest.starts_with(one.first); });
    const std::string_view name = trimmed(text.substr(0, at));
    const std::string_view value = found == operators.end() ? "" : trimmed(rest.substr(found->first.size()));
    if (name.empty() || value.empty() || contains("=<>", value.substr(0, 1)))
        throw refusal("is not NAME OP VALUE, such as lr<0.01, where OP is one of =, !=, <, <=, > and >=");
    if (!isQuoted(value) && (contains(value, " and ") || contains(value, " or ") || contains(value, "&&")))
        throw refusal("holds several conditions; give each on its own");
    Condition condition{std::string(name), found->second,
                        std::string(isQuoted(value) ? value.substr(1, value.size() - 2) : value)};
    if (isOrdering(condition.relation) && !parseNumber(condition.value))
        throw refusal(fmt::format("needs a number after {}", found->first));
    if (condition.name == "state")
        requireKnownState(condition);
    return condition;
}

std::optional<Property> valueOf(const LeaderboardRow& row, const std::string& key) {
    // A metric or a hyperparameter may be called "score" or "layout", but `name` and `state` are always the run's.
    const auto metric = row.metrics.find(key);
    const Property* setting = row.hyperparameter(key);
    if (!isOneOf(key, {"name", "state"})) {
        if (setting != nullptr)
            return *setting;
        if (metric != row.metrics.end())
            return Property{key, metric->second};
    }
    const std::optional<Data> column = columnOf(row, key);
    return column ? std::optional(Property{key, *column}) : std::nullopt;
}

std::string resolveKey(const Leaderboard& board, const std::string& typed) {
    const std::vector<std::string> keys = keysOf(board);
    if (board.rows.empty() || std::ranges::binary_search(keys, typed))
        return typed;
    std::vector<std::string> fitting;
    std::ranges::copy_if(keys, std::back_inserter(fitting),
                         [&](const std::string& key) { return key.ends_with('.' + typed); });
    if (fitting.size() == 1)
        return fitting.front();
    if (!fitting.empty())
        throw Error(ErrorCode::Usage, fmt::format("\"{}\" could be any of {}", typed, fmt::join(fitting, ", ")));
    const std::string nearest = nearestWord(typed, keys);
    constexpr std::size_t mostListed = 20;
    const auto varied = std::span(board.varied).first(std::min(board.varied.size(), mostListed));
    std::string hint = nearest.empty() ? "" : "; did you mean " + nearest + "?";
    if (hint.empty() && !varied.empty())
        hint = fmt::format("; the runs differ in {}", fmt::join(varied, ", "));
    throw Error(ErrorCode::Usage, fmt::format("no run has a hyperparameter or metric \"{}\"{}", typed, hint));
}

bool meets(const LeaderboardRow& row, const Condition& condition) {
    const std::optional<Property> found = valueOf(row, condition.name);
    const bool isEqual = found && equals(*found, condition.value);
    if (!isOrdering(condition.relation))
        return isEqual == (condition.relation == Relation::Equal);
    if (isEqual)
        return condition.relation == Relation::AtMost || condition.relation == Relation::AtLeast;
    const std::optional<double> own = found ? numberIn(*found) : std::nullopt;
    const std::optional<double> limit = parseNumber(condition.value);
    if (!own || !limit)
        return false;
    const bool wantsLess = condition.relation == Relation::Less || condition.relation == Relation::AtMost;
    return wantsLess ? *own < *limit : *own > *limit;
}

Leaderboard selectRuns(Leaderboard board, const RunSelection& selection) {
    std::vector<Condition> conditions = selection.conditions;
    for (Condition& condition : conditions)
        condition.name = resolveKey(board, condition.name);
    if (!selection.sortKey.empty()) {
        const bool isReversed = selection.sortKey.starts_with('-');
        const std::string key = resolveKey(board, selection.sortKey.substr(isReversed ? 1 : 0));
        sortRows(board, key, sortsDownwards(board, key) != isReversed);
    }
    std::erase_if(board.rows, [&](const LeaderboardRow& row) {
        return !std::ranges::all_of(conditions, [&](const Condition& condition) { return meets(row, condition); });
    });
    return board;
}

} // namespace cairn
