#include "core/runs/order.h"

#include "core/base/text.h"
#include "core/runs/naming/file_words.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace cairn {
namespace {

using Rows = std::vector<const Checkpoint*>;

/// Copying a run shuffles its files' times by less than this.
constexpr std::int64_t timeToleranceNs = 60 * nanosecondsPerSecond;

enum class Stage : std::uint8_t { Uncounted, Counted, NamedLast, NamedFinal, NoModel };

Stage stageOf(const Checkpoint& row) {
    if (row.holds != Holding::Model)
        return Stage::NoModel;
    if (row.hasCounter())
        return Stage::Counted;
    if (!isNamedLast(row.name))
        return Stage::Uncounted;
    return contains(lowercase(row.name), "final") ? Stage::NamedFinal : Stage::NamedLast;
}

bool shareAUnit(const Checkpoint& a, const Checkpoint& b) {
    if (a.series == b.series || (a.step && b.step) || (a.epoch && b.epoch))
        return true;
    return a.nameCounter && b.nameCounter && !a.epoch && !a.step && !b.epoch && !b.step;
}

bool sharedScoresAgree(const Checkpoint& a, const Checkpoint& b) {
    return std::ranges::all_of(a.metrics, [&](const auto& named) {
        const auto other = b.metrics.find(named.first);
        const bool isComparable = other != b.metrics.end() && (named.second.source == MetricSource::Filename) ==
                                                                  (other->second.source == MetricSource::Filename);
        return !isComparable || sameScore(named.second.value, other->second.value);
    });
}

bool shareAScore(const Checkpoint& a, const Checkpoint& b) {
    return std::ranges::any_of(a.metrics, [&](const auto& named) { return b.metrics.contains(named.first); });
}

const Checkpoint* pointedAt(const Run& run) {
    std::set<std::string_view> targets;
    for (const Mention& mention : run.mentions) {
        if (mention.role == MentionRole::Latest)
            targets.insert(mention.path);
    }
    return targets.size() == 1 ? run.find(*targets.begin()) : nullptr;
}

void moveToFront(Rows& rows, const Checkpoint* row) {
    std::stable_partition(rows.begin(), rows.end(), [&](const Checkpoint* other) { return other == row; });
}

Rows latestAmong(const Run& run, bool mustResume) {
    Rows rows;
    for (auto row = run.checkpoints.rbegin(); row != run.checkpoints.rend(); ++row) {
        if (row->isWholeModel() && (row->resumable || !mustResume))
            rows.push_back(&*row);
    }
    // The epoch in a `best.pt` says nothing of how it stands to files that do not count epochs.
    const auto other = std::ranges::find_if(rows, [](const Checkpoint* row) { return !isNamedBest(row->name); });
    if (other != rows.end() && ((*other)->hasCounter() || (*other)->seriesDoubt)) {
        std::stable_partition(rows.begin(), rows.end(), [first = *other](const Checkpoint* row) {
            return !isNamedBest(row->name) || shareAUnit(*row, *first);
        });
    }
    std::stable_partition(rows.begin(), rows.end(), [](const Checkpoint* row) { return !row->isVisitor; });
    if (rows.empty())
        return rows;
    const auto worth = [](const Checkpoint* row) { return std::pair(row->resumable, !isRollingName(row->name)); };
    const Checkpoint* worthiest = rows.front();
    for (const Checkpoint* row : rows) {
        if (row->basis != Basis::Guessed && isCopyOf(*row, *rows.front()) && worth(row) > worth(worthiest))
            worthiest = row;
    }
    moveToFront(rows, worthiest);
    moveToFront(rows, pointedAt(run));
    return rows;
}

/// `rival` is the latest of another series.
std::optional<Doubt> doubtFrom(const Checkpoint& rival, const Checkpoint& latest) {
    const auto eitherOf = [&](std::string_view cause) {
        return Doubt{fmt::format("either {} or {} may be the latest: {}", latest.name, rival.name, cause),
                     Remedy::NameOne};
    };
    if (!latest.hasCounter()) {
        const bool isAlike = rival.nameShape == latest.nameShape;
        return isAlike ? std::optional(eitherOf("neither has a counter")) : std::nullopt;
    }
    if (!rival.hasCounter() && rival.seriesDoubt)
        return Doubt{rival.name + " may be the latest, but " + rival.seriesDoubt->cause, Remedy::Pattern,
                     rival.seriesDoubt->example};
    if (!rival.hasCounter() || rival.generation < latest.generation)
        return std::nullopt;
    if (!shareAUnit(rival, latest))
        return eitherOf("they count in different units");
    // Times can withhold an answer, though they never give one.
    const bool isOtherTraining = rival.structure == latest.structure && !isSameMoment(rival, latest) &&
                                 (rival.nameShape == latest.nameShape || rival.training != latest.training);
    if (isOtherTraining && rival.modifiedNs > latest.modifiedNs + timeToleranceNs)
        return eitherOf("they are of two trainings, and the shorter was written later");
    return std::nullopt;
}

} // namespace

Moment momentOf(const Checkpoint& checkpoint, const Run& run) {
    constexpr int beforeAnyCount = -1;
    const auto step = static_cast<double>(checkpoint.step.value_or(beforeAnyCount));
    const double epoch = checkpoint.epoch.value_or(beforeAnyCount);
    const std::int64_t inName = checkpoint.nameCounter.value_or(beforeAnyCount);
    if (run.stepsLead)
        return {checkpoint.generation, step, epoch, inName};
    return {checkpoint.generation, epoch, step, inName};
}

bool isSameMoment(const Checkpoint& a, const Checkpoint& b) {
    if (!a.hasCounter() || a.generation != b.generation || a.epoch != b.epoch || a.step != b.step)
        return false;
    // Names decide where they are all there is, or where what the files store never changes.
    const bool namesDecide = a.nameShape == b.nameShape || !(a.epoch || a.step);
    return !namesDecide || a.nameCounter == b.nameCounter;
}

bool isCopyOf(const Checkpoint& a, const Checkpoint& b) {
    if (a.holds != Holding::Model || b.holds != Holding::Model || a.structure != b.structure)
        return false;
    const bool canCompare = a.fingerprint != 0 && b.fingerprint != 0;
    if (canCompare && a.fingerprint != b.fingerprint)
        return false;
    if (!a.hasCounter() || !b.hasCounter())
        return canCompare && (a.hasCounter() || b.hasCounter() || a.nameShape != b.nameShape);
    if (!isSameMoment(a, b) || !sharedScoresAgree(a, b))
        return false;
    if (a.series == b.series)
        return true;
    // Names that differ only in a number are of two models, however alike their counters and scores are.
    return a.nameShape != b.nameShape &&
           (canCompare || shareAScore(a, b) || isRollingName(a.name) || isRollingName(b.name));
}

void sortByAge(Run& run) {
    using Age = std::tuple<Stage, Moment, std::optional<double>, std::int64_t>;
    std::vector<std::pair<Age, Checkpoint*>> rows;
    for (Checkpoint& row : run.checkpoints) {
        const bool onlyTimeTells = !row.hasCounter() && !row.firstNumber && row.holds == Holding::Model;
        const auto number = row.hasCounter() ? std::nullopt : row.firstNumber;
        rows.push_back({{stageOf(row), momentOf(row, run), number, onlyTimeTells ? row.modifiedNs : 0}, &row});
    }
    std::ranges::stable_sort(rows, [](const auto& a, const auto& b) {
        return a.first != b.first ? a.first < b.first : naturalLess(a.second->name, b.second->name);
    });
    std::vector<Checkpoint> sorted;
    sorted.reserve(rows.size());
    for (const auto& [age, row] : rows)
        sorted.push_back(std::move(*row));
    run.checkpoints = std::move(sorted);
}

std::vector<const Checkpoint*> latestFirst(const Run& run) {
    return latestAmong(run, false);
}

std::vector<const Checkpoint*> resumeCandidates(const Run& run) {
    return latestAmong(run, true);
}

std::optional<Doubt> doubtOfLatest(const Run& run, std::span<const Checkpoint* const> candidates) {
    if (candidates.empty() || candidates.front() == pointedAt(run))
        return std::nullopt;
    const Checkpoint& latest = *candidates.front();
    std::set<std::size_t> seriesSeen{latest.series};
    for (const Checkpoint* rival : candidates.subspan(1)) {
        if (rival->isVisitor || isCopyOf(*rival, latest))
            continue;
        if (latest.basis == Basis::Guessed && latest.seriesDoubt)
            return Doubt{latest.name + " may be the latest, but " + latest.seriesDoubt->cause, Remedy::Pattern,
                         latest.seriesDoubt->example};
        if (latest.basis == Basis::Guessed && rival->nameShape == latest.nameShape && rival->series != latest.series)
            return Doubt{fmt::format("{} and {} are different models", rival->name, latest.name), Remedy::NameOne};
        if (latest.basis == Basis::Guessed)
            return Doubt{fmt::format("no counter says whether {} or {} is the later", latest.name, rival->name),
                         latest.firstNumber ? Remedy::Pattern : Remedy::NameOne};
        if (!seriesSeen.insert(rival->series).second || (isNamedBest(rival->name) && !shareAUnit(*rival, latest)))
            continue;
        if (auto doubt = doubtFrom(*rival, latest))
            return doubt;
    }
    return std::nullopt;
}

const Checkpoint* latestOf(const Run& run) {
    const Rows rows = latestFirst(run);
    return rows.empty() || doubtOfLatest(run, rows) ? nullptr : rows.front();
}

} // namespace cairn
