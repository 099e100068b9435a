#include "core/frameworks/trackers/tracked_rows.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/runs/checkpoint.h"
#include "core/runs/logs/log_rows.h"
#include "core/runs/logs/logged_points.h"
#include "core/runs/naming/metric_names.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace cairn {
namespace {

constexpr std::size_t mostValues = 20'000'000;
constexpr std::size_t mostColumns = 20'000;
constexpr std::size_t mostAxes = 16;
constexpr std::size_t longestName = 500;
constexpr double unknown = Point().epoch;

/// The lower, the likelier that a name such as "train/step" is that counter. A "loss/epoch" is none.
std::optional<std::size_t> rankAs(ColumnRole role, std::string_view name) {
    if (role == ColumnRole::Step && isOneOf(name, {"trainer/global_step", "train/global_step"}))
        return 0;
    // Beside it, a plain "step" counts something else.
    if (role == ColumnRole::Step && name == "global_step")
        return 1;
    const std::size_t end = name.find_first_of("/._");
    const std::string group = end == std::string_view::npos ? "" : lowercase(name.substr(0, end));
    // Keras's callback logs "epoch/epoch".
    const bool isGrouped = isSplitName(group) || isOneOf(group, {"trainer", "current", "charts", "progress"}) ||
                           name.starts_with("epoch/");
    const std::string_view own = isGrouped ? name.substr(end + 1) : name;
    const ColumnMeaning meaning = meaningOfColumn(own, {});
    if (meaning.role != role || own == "epochs")
        return std::nullopt;
    constexpr std::size_t afterAllPlainNames = 100;
    return 2 + meaning.preference + (isGrouped ? afterAllPlainNames : 0) + (isHeldOut(name) ? afterAllPlainNames : 0);
}

/// As the number of a batch within its epoch does.
bool restartsEachEpoch(std::span<const double> steps, std::span<const double> epochs) {
    std::size_t newEpochs = 0;
    std::size_t restarts = 0;
    std::optional<std::size_t> previous;
    for (std::size_t row = 0; row < steps.size(); ++row) {
        if (std::isnan(steps[row]) || std::isnan(epochs[row]))
            continue;
        if (previous && epochs[row] > epochs[*previous]) {
            ++newEpochs;
            restarts += steps[row] <= steps[*previous] ? 1 : 0;
        }
        previous = row;
    }
    return 2 * restarts > newEpochs;
}

bool stepsAreEpochs(const History& history) {
    return !history.curves.empty() && std::ranges::all_of(history.curves, [](const auto& named) {
        return std::ranges::all_of(named.second,
                                   [](const Point& point) { return static_cast<double>(point.step) == point.epoch; });
    });
}

} // namespace

void TrackedRows::requireRoomAfter(std::size_t values) {
    if (values >= mostValues)
        throw Error(ErrorCode::Limit, "it has more than the limit of 20,000,000 values");
}

void TrackedRows::startRow(std::int64_t ownStep) {
    requireRoomAfter(rows_.size());
    rows_.push_back({ownStep, isResuming_});
    isResuming_ = false;
}

void TrackedRows::addAt(std::int64_t ownStep, std::string_view name, double value) {
    const auto column = columnOf(name);
    if (rows_.empty() || rows_.back().ownStep != ownStep || (column && columns_[*column].lastRow == rows_.size() - 1))
        startRow(ownStep);
    add(name, value);
}

void TrackedRows::add(std::string_view name, double value) {
    requireRoomAfter(cells_.size());
    auto column = columnOf(name);
    if (!column) {
        if (columns_.size() == mostColumns || name.size() > longestName)
            return;
        column = columns_.size();
        indexes_.emplace(name, *column);
        columns_.push_back({std::string(name), 0});
    }
    columns_[*column].lastRow = rows_.size() - 1;
    cells_.push_back({rows_.size() - 1, *column, value});
}

void TrackedRows::declareAxis(std::string name) {
    if (declaredAxes_.size() < mostAxes && std::ranges::count(declaredAxes_, name) == 0)
        declaredAxes_.push_back(std::move(name));
}

std::optional<std::size_t> TrackedRows::columnOf(std::string_view name) const {
    const auto found = indexes_.find(name);
    return found != indexes_.end() ? std::optional(found->second) : std::nullopt;
}

TrackedRows::Counter TrackedRows::counterIn(std::optional<std::size_t> column) const {
    Counter counter(rows_.size(), unknown);
    for (const Cell& cell : cells_) {
        if (cell.column == column && isCount(cell.value))
            counter[cell.row] = cell.value;
    }
    return counter;
}

/// The likeliest come first.
std::vector<std::size_t> TrackedRows::columnsNamedAs(ColumnRole role) const {
    std::multimap<std::size_t, std::size_t> byRank;
    for (std::size_t column = 0; column < columns_.size(); ++column) {
        if (const auto rank = rankAs(role, columns_[column].name))
            byRank.emplace(*rank, column);
    }
    std::vector<std::size_t> found;
    for (auto ranked = byRank.begin(); ranked != byRank.end() && found.size() < mostAxes; ++ranked)
        found.push_back(ranked->second);
    return found;
}

std::optional<std::size_t> TrackedRows::findStepColumn(std::optional<std::size_t> epochColumn,
                                                       const Counter& epochs) const {
    std::vector<std::size_t> candidates = columnsNamedAs(ColumnRole::Step);
    for (const std::string& name : declaredAxes_) {
        if (const auto column = columnOf(name); column && column != epochColumn)
            candidates.push_back(*column);
    }
    for (const std::size_t column : candidates) {
        const Counter steps = counterIn(column);
        const bool isWhole = std::ranges::none_of(steps, [](double step) { return step > std::floor(step); });
        if (isWhole && coversScores(steps) && !restartsEachEpoch(steps, epochs))
            return column;
    }
    return std::nullopt;
}

/// A validation score that took the step of an earlier row could be given to the wrong checkpoint.
bool TrackedRows::coversScores(const Counter& steps) const {
    std::vector<bool> isScore;
    isScore.reserve(columns_.size());
    for (const Column& column : columns_)
        isScore.push_back(isHeldOut(column.name));
    std::vector<std::size_t> points(columns_.size());
    std::vector<std::size_t> uncovered(columns_.size());
    for (const Cell& cell : cells_) {
        ++points[cell.column];
        uncovered[cell.column] += isScore[cell.column] && std::isnan(steps[cell.row]) ? 1 : 0;
    }
    // One point alone is a final evaluation.
    for (std::size_t column = 0; column < columns_.size(); ++column) {
        if (uncovered[column] > 1 && 2 * uncovered[column] > points[column])
            return false;
    }
    return true;
}

bool TrackedRows::ownStepIsStated() const {
    const auto isAtZero = [](const Row& row) { return row.ownStep == 0; };
    if (meaning_ == OwnStep::Stated)
        return rows_.size() == 1 || !std::ranges::all_of(rows_, isAtZero);
    for (std::size_t row = 0; row < rows_.size(); ++row) {
        const bool follows =
            row == 0 ? isAtZero(rows_[0]) : rows_[row].ownStep > 0 && rows_[row].ownStep - 1 == rows_[row - 1].ownStep;
        if (!follows && !rows_[row].resumes)
            return true;
    }
    return false;
}

/// A curve that is logged apart from the epoch gets the epochs in turn, if it has exactly one point for each.
std::vector<double> TrackedRows::epochsOfCells(const Counter& epochs) const {
    std::vector<double> distinct;
    for (const double epoch : epochs) {
        if (!std::isnan(epoch) && (distinct.empty() || distinct.back() != epoch))
            distinct.push_back(epoch);
    }
    std::vector<std::size_t> points(columns_.size());
    std::vector<bool> hasOwn(columns_.size());
    for (const Cell& cell : cells_) {
        ++points[cell.column];
        hasOwn[cell.column] = hasOwn[cell.column] || !std::isnan(epochs[cell.row]);
    }
    std::vector<std::size_t> given(columns_.size());
    std::vector<double> found;
    found.reserve(cells_.size());
    for (const Cell& cell : cells_) {
        const bool goesInTurn = !hasOwn[cell.column] && points[cell.column] == distinct.size();
        found.push_back(goesInTurn ? distinct[given[cell.column]++] : epochs[cell.row]);
    }
    return found;
}

/// A curve without epochs may have one point, as a final test has.
bool TrackedRows::logsOnceAnEpoch(std::span<const double> cellEpochs, std::optional<std::size_t> epochColumn) const {
    std::vector<std::optional<double>> last(columns_.size());
    for (std::size_t i = 0; i < cells_.size(); ++i) {
        const double epoch = cellEpochs[i];
        std::optional<double>& before = last[cells_[i].column];
        const bool isRepeat = before && (std::isnan(epoch) || (*before == epoch && !rows_[cells_[i].row].resumes));
        if (epoch > std::floor(epoch) || (isRepeat && cells_[i].column != epochColumn))
            return false;
        before = epoch;
    }
    return epochColumn.has_value();
}

/// A row without the counter stays at the step of the row before.
std::vector<std::int64_t> TrackedRows::stepsOfRows(std::optional<std::size_t> stepColumn) const {
    const Counter logged = counterIn(stepColumn);
    std::vector<std::int64_t> steps;
    steps.reserve(rows_.size());
    for (std::size_t row = 0; row < rows_.size(); ++row) {
        const std::int64_t before = steps.empty() ? 0 : steps.back();
        steps.push_back(stepColumn ? wholeNumber(logged[row]).value_or(before) : rows_[row].ownStep);
    }
    return steps;
}

/// A run that resumes at an epoch which it had reached before takes up its numbering where that epoch began.
std::vector<std::int64_t> TrackedRows::numbersOfRows(const Counter& epochs) const {
    std::vector<std::int64_t> numbers;
    std::map<double, std::int64_t> epochStarts;
    std::int64_t afterLastEpoch = 0;
    std::optional<std::size_t> resumedAt;
    for (std::size_t row = 0; row < rows_.size(); ++row) {
        numbers.push_back(numbers.empty() ? 0 : numbers.back() + 1);
        if (rows_[row].resumes)
            resumedAt = row;
        if (std::isnan(epochs[row]))
            continue;
        if (const auto redone = epochStarts.lower_bound(epochs[row]); resumedAt && redone != epochStarts.end()) {
            afterLastEpoch = redone->second;
            std::iota(numbers.begin() + static_cast<std::ptrdiff_t>(*resumedAt), numbers.end(), afterLastEpoch);
            epochStarts.erase(redone, epochStarts.end());
        }
        resumedAt.reset();
        epochStarts.emplace(epochs[row], afterLastEpoch);
        afterLastEpoch = numbers.back() + 1;
    }
    return numbers;
}

History TrackedRows::history() const {
    const std::vector<std::size_t> epochColumns = columnsNamedAs(ColumnRole::Epoch);
    const auto epochColumn = epochColumns.empty() ? std::nullopt : std::optional(epochColumns.front());
    const Counter epochs = counterIn(epochColumn);
    const auto stepColumn = findStepColumn(epochColumn, epochs);
    const std::vector<double> cellEpochs = epochsOfCells(epochs);

    History history;
    if (!stepColumn && !ownStepIsStated())
        history.axis = logsOnceAnEpoch(cellEpochs, epochColumn) ? Axis::Epoch : Axis::Row;
    const auto positions = history.axis == Axis::Step ? stepsOfRows(stepColumn) : numbersOfRows(epochs);
    LoggedPoints all;
    LoggedPoints writer;
    std::int64_t lastEpoch = 0;
    for (std::size_t i = 0, nextRow = 0; i < cells_.size(); ++i) {
        const Cell& cell = cells_[i];
        for (; nextRow <= cell.row; ++nextRow) {
            if (rows_[nextRow].resumes)
                all.addWriter(std::exchange(writer, {}), false);
            if (rows_[nextRow].resumes && history.axis == Axis::Row)
                writer.markRestart(positions[nextRow]);
        }
        lastEpoch = wholeNumber(cellEpochs[i]).value_or(lastEpoch);
        const std::int64_t position = history.axis == Axis::Epoch ? lastEpoch : positions[cell.row];
        if (cell.column != epochColumn && cell.column != stepColumn)
            writer.add(columns_[cell.column].name, {position, cell.value, cellEpochs[i], rows_[cell.row].time});
    }
    all.addWriter(std::move(writer), false);
    history.curves = all.curves();
    history.tidy();
    if (!stepColumn && history.axis == Axis::Step && stepsAreEpochs(history))
        history.axis = Axis::Epoch;
    return history;
}

} // namespace cairn
