#include "core/runs/logs/log_rows.h"

#include "core/base/text.h"
#include "core/runs/naming/metric_names.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace cairn {
namespace {

using List = std::initializer_list<std::string_view>;

const List stepNames{"step",      "globalstep",     "steps",   "trainstep",        "iteration",
                     "iter",      "iterations",     "iters",   "iternum",          "itr",
                     "it",        "update",         "updates", "numupdates",       "totalsteps",
                     "timesteps", "totaltimesteps", "stepnum", "trainingiteration"};
const List epochNames{"epoch", "ep", "epochnum", "epochnumber", "epochno", "epochidx", "epochid", "epochs"};
const List splitColumns{"phase", "split", "mode", "stage", "set", "subset", "partition", "dataset", "type"};
const List nameColumns{"metric", "metricname", "tag", "key", "name"};
const List identityColumns{"fold",      "kfold", "cvfold", "foldid", "foldidx",    "model",
                           "modelname", "arch",  "run",    "runid",  "runname",    "trial",
                           "seed",      "rank",  "task",   "exp",    "experiment", "client"};
const List timeColumns{"timestamp", "walltime", "time", "elapsed", "elapsedtime", "timetotals", "timeelapsed"};
constexpr std::size_t mostIdentityColumns = 64;

/// "Global Step" and "global_step" both give "globalstep".
std::string lettersAndDigitsOf(std::string_view name) {
    std::string plain = lowercase(name);
    std::erase_if(plain, [](char c) { return contains(" _-#.", {&c, 1}); });
    return plain;
}

/// Whether a validation score mostly comes in runs of different values for one count, as those of each batch do.
bool repeatsMostScores(const std::map<std::string, Curve>& untidyCurves) {
    return std::ranges::any_of(untidyCurves, [](const auto& named) {
        const Curve& curve = named.second;
        if (!isHeldOut(named.first) || !isScoreName(named.first))
            return false;
        std::size_t repeats = 0;
        for (std::size_t i = 1; i < curve.size(); ++i) {
            const Point& before = curve[i - 1];
            const bool isLaterInEpoch = curve[i].epoch > before.epoch;
            if (curve[i].step == before.step && !isLaterInEpoch && !sameScore(curve[i].value, before.value))
                ++repeats;
        }
        return repeats > 1 && 3 * repeats > curve.size();
    });
}

} // namespace

ColumnMeaning meaningOfColumn(std::string_view name, const LogColumns& columns) {
    if (equalsIgnoringCase(name, columns.step))
        return {ColumnRole::Step};
    if (equalsIgnoringCase(name, columns.epoch))
        return {ColumnRole::Epoch};
    const std::string plain = lettersAndDigitsOf(name);
    for (const auto& [role, names] :
         {std::pair(ColumnRole::Step, &stepNames), std::pair(ColumnRole::Epoch, &epochNames),
          std::pair(ColumnRole::Split, &splitColumns), std::pair(ColumnRole::MetricName, &nameColumns),
          std::pair(ColumnRole::Identity, &identityColumns), std::pair(ColumnRole::Time, &timeColumns)}) {
        if (const auto* found = std::ranges::find(*names, plain); found != names->end())
            return {role, 1 + static_cast<std::size_t>(found - names->begin())};
    }
    return {};
}

bool isSplitName(std::string_view word) {
    return isOneOf(lowercase(word), {"train", "training", "val", "valid", "validation", "validate", "dev", "eval",
                                     "evaluation", "test", "testing"});
}

std::string nameWithinSplit(std::string_view metric, std::string_view split) {
    if (split.empty() || std::ranges::any_of(words(metric), isSplitName))
        return std::string(metric);
    return lowercase(split) + '/' + std::string(metric);
}

std::optional<double> parseCounter(std::string_view text) {
    if (text.starts_with('['))
        text.remove_prefix(1);
    return parseNumber(trimmed(text.substr(0, text.find_first_of("/]"))));
}

void LogRows::startRow(std::optional<double> step, std::optional<double> epoch) {
    if (!rows_.empty() && rows_.back().firstCell == cells_.size())
        rows_.pop_back();
    if (epoch && !wholeNumber(std::ceil(*epoch)))
        epoch.reset();
    rows_.push_back({step ? wholeNumber(std::floor(*step)) : std::nullopt, epoch, cells_.size()});
}

void LogRows::add(CurveId curve, double value) {
    cells_.push_back({curve, value});
}

void LogRows::identify(std::string_view column, std::string_view value) {
    const auto first = firstIdentities_.find(column);
    if (first == firstIdentities_.end() && firstIdentities_.size() < mostIdentityColumns)
        firstIdentities_.emplace(column, value);
    else if (first != firstIdentities_.end() && first->second != value && varyingIdentity_.empty())
        varyingIdentity_ = column;
}

void LogRows::warn(std::string warning) {
    if (history_.warnings.empty())
        history_.warnings.push_back(std::move(warning));
}

std::span<const LogRows::Cell> LogRows::cellsOf(std::size_t row) const {
    const std::size_t end = row + 1 < rows_.size() ? rows_[row + 1].firstCell : cells_.size();
    return std::span(cells_).subspan(rows_[row].firstCell, end - rows_[row].firstCell);
}

bool LogRows::stepsRestartEachEpoch() const {
    std::size_t newEpochs = 0;
    std::size_t restarts = 0;
    const Row* previous = nullptr;
    for (const Row& row : rows_) {
        if (!row.step || !row.epoch)
            continue;
        if (previous != nullptr && row.epoch > previous->epoch) {
            ++newEpochs;
            restarts += row.step <= previous->step ? 1 : 0;
        }
        previous = &row;
    }
    return 2 * restarts > newEpochs;
}

bool LogRows::hasCurveWithOnlyEpochs() const {
    const auto lacksOnlyStep = [](const Row& row) { return row.epoch && !row.step; };
    if (std::ranges::none_of(rows_, lacksOnlyStep))
        return false;
    std::set<CurveId> withEpochs;
    std::set<CurveId> withSteps;
    for (std::size_t row = 0; row < rows_.size(); ++row) {
        for (const Cell& cell : cellsOf(row)) {
            if (rows_[row].step)
                withSteps.insert(cell.curve);
            else if (rows_[row].epoch)
                withEpochs.insert(cell.curve);
        }
    }
    return !std::ranges::includes(withSteps, withEpochs);
}

Axis LogRows::chooseAxis() const {
    const bool hasSteps = std::ranges::any_of(rows_, [](const Row& row) { return row.step.has_value(); });
    const bool hasEpochs = std::ranges::any_of(rows_, [](const Row& row) { return row.epoch.has_value(); });
    if (hasEpochs && (!hasSteps || hasOnlyEpochs_ || stepsRestartEachEpoch() || hasCurveWithOnlyEpochs()))
        return Axis::Epoch;
    return hasSteps ? Axis::Step : Axis::Row;
}

/// A column called "time" is as often the duration of each epoch.
bool LogRows::timesRise() const {
    std::size_t dated = 0;
    std::size_t falls = 0;
    double before = -HUGE_VAL;
    for (const Row& row : rows_) {
        if (std::isnan(row.time))
            continue;
        ++dated;
        falls += row.time < before ? 1 : 0;
        before = row.time;
    }
    return 10 * falls < dated;
}

History LogRows::finish() {
    history_.axis = chooseAxis();
    const bool hasTimes = timesRise();
    for (std::size_t index = 0; index < rows_.size(); ++index) {
        const Row& row = rows_[index];
        std::optional<std::int64_t> position = row.step;
        // A row from the middle of an epoch gives way to the one at its end.
        if (history_.axis == Axis::Epoch)
            position = row.epoch ? wholeNumber(std::ceil(*row.epoch)) : std::nullopt;
        else if (history_.axis == Axis::Row)
            position = static_cast<std::int64_t>(index);
        if (!position)
            continue;
        // Some loggers count in milliseconds, and no clock in seconds has got this far.
        constexpr double leastMilliseconds = 1e11;
        const double seconds = row.time > leastMilliseconds ? row.time / 1000 : row.time;
        const double time = hasTimes ? seconds : Point().time;
        for (const Cell& cell : cellsOf(index))
            points_.add(cell.curve, {*position, cell.value, row.epoch.value_or(Point().epoch), time});
    }
    rows_ = {};
    cells_ = {};
    history_.curves = points_.curves();
    if (!varyingIdentity_.empty() && points_.repeatsScore())
        history_.whyMixed = "it has rows for more than one " + varyingIdentity_;
    else if (repeatsMostScores(history_.curves))
        history_.whyMixed = "it has several validation scores for each count";
    history_.tidy();
    return std::move(history_);
}

} // namespace cairn
