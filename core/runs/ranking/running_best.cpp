#include "core/runs/ranking/running_best.h"

#include "core/runs/naming/file_words.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

namespace cairn {
namespace {

using Rows = std::vector<Checkpoint*>;

enum class Credit : std::uint8_t { Own, Guessed, Inherited };

auto momentOf(const Checkpoint& row) {
    return std::tuple(row.epoch, row.step, row.epoch || row.step ? std::nullopt : row.nameCounter);
}

/// A stored 1 is the second epoch of a run that counts from 0, which a name that counts from 1 gives away.
bool isFirstEpoch(const Checkpoint& row) {
    const bool nameCountsEpochs = row.nameCounter && !row.step;
    return row.epoch && *row.epoch <= 1 && (!nameCountsEpochs || *row.nameCounter <= 1);
}

bool isEpochAfter(const Checkpoint& row, const Checkpoint& previous) {
    return row.epoch && previous.epoch && *row.epoch == *previous.epoch + 1;
}

/// `previous` is the model's save before this one, if any. `setter` is the first that is known to have the value.
Credit creditOf(const Checkpoint& row, const Checkpoint* previous, const Checkpoint& setter) {
    if (isNamedBest(row.name))
        return Credit::Own;
    if (momentOf(row) != momentOf(setter))
        return Credit::Inherited;
    if (isNamedBest(setter.name))
        return Credit::Own;
    // A loop that saves before it updates its best is an epoch behind, and so is one that counts epochs in two ways.
    if (const auto bestEpoch = row.number("best_epoch"))
        return bestEpoch == row.epoch ? Credit::Own : Credit::Guessed;
    const bool setIt = previous == nullptr ? isFirstEpoch(row) : isEpochAfter(row, *previous);
    return setIt ? Credit::Own : Credit::Guessed;
}

/// Each way in which the value changes from one save to the next. Nothing stands for no change.
std::set<std::optional<Mode>> movesOf(const Rows& oldestFirst, const std::string& metric) {
    std::set<std::optional<Mode>> moves;
    std::map<std::size_t, double> previousInSeries;
    for (const Checkpoint* row : oldestFirst) {
        const double value = row->metrics.at(metric).value;
        const auto [previous, isFirst] = previousInSeries.try_emplace(row->series, value);
        if (isFirst || !row->hasCounter())
            continue;
        const double before = std::exchange(previous->second, value);
        if (value == before)
            moves.insert(std::nullopt);
        else
            moves.insert(value < before ? Mode::Min : Mode::Max);
    }
    return moves;
}

void creditModel(const Rows& oldestFirst, const std::string& metric, bool mayLag) {
    // The file that first has a value set it, unless the one that is named as the best says otherwise.
    std::map<double, const Checkpoint*> setters;
    for (const Checkpoint* row : oldestFirst) {
        if (isNamedBest(row->name) && row->hasCounter())
            setters.emplace(row->metrics.at(metric).value, row);
    }
    std::map<std::size_t, const Checkpoint*> previousInSeries;
    for (Checkpoint* row : oldestFirst) {
        Metric& score = row->metrics.at(metric);
        const Checkpoint* setter = row->hasCounter() ? setters.emplace(score.value, row).first->second : row;
        const Checkpoint* previous = std::exchange(previousInSeries[row->series], row);
        const Credit credit = creditOf(*row, previous, *setter);
        score.isGuessed = credit == Credit::Guessed || (mayLag && !isNamedBest(row->name));
        if (credit == Credit::Inherited)
            row->metrics.erase(metric);
    }
}

} // namespace

void mentionStoredBests(Run& run) {
    std::map<std::size_t, Rows> bySeries;
    for (Checkpoint& row : run.checkpoints) {
        if (row.isWholeModel() && row.hasCounter())
            bySeries[row.series].push_back(&row);
    }
    for (const auto& [series, rows] : bySeries) {
        const auto flagged =
            std::find_if(rows.rbegin(), rows.rend(), [](const Checkpoint* row) { return row->number("is_best") == 1; });
        if (flagged != rows.rend() && rows.size() > 1)
            run.mentions.push_back({(*flagged)->path, "its own is_best", MentionRole::Other});
        const auto bestEpoch = rows.back()->number("best_epoch");
        for (const Checkpoint* row : rows) {
            if (bestEpoch && row->epoch == bestEpoch && rows.size() > 1)
                run.mentions.push_back({row->path, "the best_epoch in " + rows.back()->name, MentionRole::Other});
        }
    }
}

void creditRunningBests(Run& run) {
    if (run.modelCount() < 2)
        return;
    std::map<std::pair<std::string, std::uint64_t>, Rows> byMetricAndModel;
    for (Checkpoint& row : run.checkpoints) {
        for (const auto& [name, metric] : row.metrics) {
            // A framework that names its monitor knows whose scores those are.
            const bool isTopLevel = metric.source == MetricSource::Checkpoint && row.numbers.contains(name);
            if (row.isWholeModel() && isTopLevel && name != run.monitor && isRunningBestName(name))
                byMetricAndModel[{name, row.structure}].push_back(&row);
        }
    }
    std::set<std::string> metrics;
    for (auto& [key, rows] : byMetricAndModel) {
        const std::string& metric = key.first;
        // A first file that still has the starting value was saved before its own score was taken, as all may have
        // been.
        const double first = rows.front()->metrics.at(metric).value;
        const bool mayLag = first == 0 || !std::isfinite(first);
        std::erase_if(rows, [&](Checkpoint* row) {
            return !std::isfinite(row->metrics.at(metric).value) && row->metrics.erase(metric) > 0;
        });
        auto moves = movesOf(rows, metric);
        const bool everStays = moves.erase(std::nullopt) > 0;
        // One that goes up and down is each file's own score under a careless name.
        if (moves.size() > 1 && !everStays)
            continue;
        // A running best only ever improves, which shows the direction of a `best_score`.
        if (moves.size() == 1 && everStays && !modeFromName(metric))
            run.recordedModes.emplace(metric, moves.begin()->value_or(Mode::Max));
        creditModel(rows, metric, mayLag);
        metrics.insert(metric);
    }
    for (const std::string& metric : metrics)
        run.notes.push_back(metric + " is the best so far, so it scores only the checkpoints that set it.");
}

} // namespace cairn
