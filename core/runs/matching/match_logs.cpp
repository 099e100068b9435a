#include "core/runs/matching/match_logs.h"

#include "core/base/text.h"
#include "core/runs/logs/logs.h"
#include "core/runs/logs/placeholders.h"
#include "core/runs/matching/sibling_logs.h"
#include "core/runs/matching/training_match.h"
#include "core/runs/naming/file_words.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>

namespace cairn {
namespace {

/// So many digits agree by no accident, even among a project's many runs.
constexpr int digitsThatTieNearby = 6;
constexpr int digitsThatTieBeside = 3;

/// What became of a log, from the least to the most telling for the user.
enum class Outcome : std::uint8_t { Foreign, Outranked, NoCounter, Unassigned, Unproved, Rivalled, Matched };

struct Candidate {
    Candidate(FoundLog& foundLog, bool contested) : found(foundLog), log(foundLog.history), isContested(contested) {}

    FoundLog& found;
    CountedLog log;
    bool isContested;
    std::optional<std::int64_t> modifiedNs;
    Outcome outcome = Outcome::Foreign;
    bool isConfirmed = false;
    const Candidate* rival = nullptr;
    std::string whyWithheld; ///< What speaks against a match that its counts alone would allow.
    std::vector<MatchedRows> parts;

    void reach(Outcome reached) { outcome = std::max(outcome, reached); }
    /// Whether it is taken for the run's, though it may score no checkpoint.
    bool isOwn() const {
        const bool standsAlone = found.tie == Tie::Named || (found.tie == Tie::Beside && !isContested);
        const bool isOpen = outcome >= Outcome::NoCounter && outcome <= Outcome::Unproved;
        return outcome == Outcome::Matched || (isOpen && (standsAlone || isConfirmed));
    }
};

/// One log against one training.
struct Trial {
    Candidate* candidate;
    TrainingMatch match;
    bool isConfirmed;
    bool isNamesake;

    /// A later job, such as an evaluation, can name the run's folder as its input.
    auto strength() const {
        const Tie tie = candidate->found.tie;
        return std::tuple(!match.isUntimely, tie == Tie::Named, isConfirmed, isNamesake, tie);
    }
};

bool hasScore(const History& history, const std::function<bool(Split)>& isWanted) {
    return std::ranges::any_of(history.curves, [&](const auto& named) {
        return named.second.size() > 1 && isScoreName(named.first) && isWanted(splitOf(named.first));
    });
}

/// A checkpoint that stores another value under the curve's name means something else by it, or scales it otherwise.
bool clashesWithStored(const std::string& name, const Curve& curve, const MatchedRows& part, CountedLog& log) {
    return std::ranges::any_of(part.rows, [&](const Checkpoint* row) {
        const auto stored = row->metrics.find(name);
        if (stored == row->metrics.end() || stored->second.source == MetricSource::Log)
            return false;
        const auto count = countOf(*row, part.reading.own);
        const Point* point = count ? log.find(curve, part.reading.logged, *count + part.match.offset) : nullptr;
        if (point == nullptr)
            return false;
        // A name's number is rounded, and gives way to the log's unless it was negated.
        if (stored->second.source == MetricSource::Filename)
            return point->value * stored->second.value < 0;
        return !isSameButRounded(point->value, stored->second.value);
    });
}

bool isOfAveragedWeights(std::string_view name) {
    return std::ranges::any_of(words(name), [](const std::string& word) { return isOneOf(word, {"ema", "swa"}); });
}

/// The curve of `ema_val_loss` for `val_loss`, or null.
const Curve* averagedTwinOf(const std::string& name, const History& history) {
    const std::vector<std::string> own = words(name);
    for (const auto& [other, curve] : history.curves) {
        if (other.size() != name.size() + std::string_view("_ema").size() || !isOfAveragedWeights(other))
            continue;
        std::vector<std::string> parts = words(other);
        std::erase_if(parts, isOfAveragedWeights);
        if (parts == own)
            return &curve;
    }
    return nullptr;
}

class LogMatcher {
public:
    LogMatcher(Run& run, Records& records, std::optional<int> offset, const Context& context)
        : run_(run), offset_(offset), trainings_(trainingsOf(run)) {
        for (FoundLog& found : records.all) {
            Candidate& candidate = candidates_.emplace_back(found, records.contested.contains({found.path, found.id}));
            if (found.id.empty() && !isEventFile(fileName(found.path)))
                candidate.modifiedNs = fileInfo(found.path, context).modifiedNs;
        }
    }

    void match(bool replacesOwn) {
        for (const Training& training : trainings_)
            decide(trialsOf(training));
        for (Candidate& candidate : candidates_) {
            if (candidate.found.tie != Tie::Nearby && (trainings_.empty() || candidate.log.keyCurve() == nullptr))
                candidate.reach(Outcome::NoCounter);
        }
        if (replacesOwn && std::ranges::count(candidates_, Outcome::Matched, &Candidate::outcome) > 0)
            forgetOwnLog();
        const bool hasOwnLog = std::ranges::any_of(run_.logs, [](const RunLog& log) { return log.match.has_value(); });
        ownLogSuffices_ = hasOwnLog && (hasHeldOutScore(*run_.history) || run_.history->find(run_.monitor) != nullptr ||
                                        (!run_.monitor.empty() && run_.monitorBasis == Basis::Stored));
        std::vector<Candidate*> order;
        for (Candidate& candidate : candidates_) {
            if (candidate.isOwn())
                takeDescription(candidate.found, run_);
            order.push_back(&candidate);
        }
        // The first log with curves sets the axis of the run's history.
        std::ranges::stable_sort(order, std::greater(), [](const Candidate* one) {
            return std::pair(one->outcome == Outcome::Matched, hasHeldOutScore(one->found.history));
        });
        for (Candidate* candidate : order)
            conclude(*candidate);
        showEpochsAsLogged();
    }

private:
    bool isNamedAfterAny(const Candidate& candidate) const {
        return std::ranges::any_of(trainings_,
                                   [&](const Training& one) { return isNamedAfter(candidate.found.path, one); });
    }

    /// Of several models in a folder, a log is of the one whose scores or name it has. The user's word covers those
    /// that are saved side by side, but not the folds of one name.
    bool mayBeOf(const Training& training, const Trial& trial) const {
        const Candidate& candidate = *trial.candidate;
        if (trial.isConfirmed || trial.isNamesake)
            return true;
        if (trainings_.size() == 1)
            return candidate.found.tie == Tie::Named || !namesAnotherModel(candidate.found.path, training);
        return candidate.found.tie == Tie::Named && !training.hasNamesakes && !isNamedAfterAny(candidate);
    }

    std::vector<Trial> trialsOf(const Training& training) {
        std::vector<Trial> trials;
        for (Candidate& candidate : candidates_) {
            const Tie tie = candidate.found.tie;
            TrainingMatch match =
                matchTraining(training, run_, candidate.found, candidate.log, {offset_, candidate.modifiedNs});
            const bool isConfirmed =
                match.sharedDigits >= (tie == Tie::Nearby ? digitsThatTieNearby : digitsThatTieBeside);
            if (match.isContradicted || (tie == Tie::Nearby && !isConfirmed))
                continue;
            candidate.isConfirmed = candidate.isConfirmed || isConfirmed;
            Trial trial{&candidate, std::move(match), isConfirmed, isNamedAfter(candidate.found.path, training)};
            if (mayBeOf(training, trial))
                trials.push_back(std::move(trial));
            else
                candidate.reach(Outcome::Unassigned);
        }
        return trials;
    }

    bool areAtOdds(const Candidate& first, const Candidate& second) {
        const auto [known, isNew] = rivalries_.try_emplace({&first, &second});
        if (isNew)
            known->second = &first != &second && areRivals(first.found.history, second.found.history);
        return known->second;
    }

    void decide(const std::vector<Trial>& trials) {
        for (const Trial& trial : trials) {
            const Trial* strongestRival = nullptr;
            for (const Trial& other : trials) {
                const bool isStronger = strongestRival == nullptr || other.strength() > strongestRival->strength();
                if (isStronger && areAtOdds(*trial.candidate, *other.candidate))
                    strongestRival = &other;
            }
            Candidate& candidate = *trial.candidate;
            if (strongestRival != nullptr && strongestRival->strength() >= trial.strength()) {
                const bool isDraw = strongestRival->strength() == trial.strength();
                candidate.reach(isDraw ? Outcome::Rivalled : Outcome::Outranked);
                candidate.rival = strongestRival->candidate;
            } else if (!trial.match.parts.empty()) {
                candidate.reach(Outcome::Matched);
                std::ranges::copy(trial.match.parts, std::back_inserter(candidate.parts));
            } else {
                candidate.whyWithheld = trial.match.whyWithheld;
                candidate.reach(trial.match.hasCommonCounter ? Outcome::Unproved : Outcome::NoCounter);
            }
        }
    }

    void forgetOwnLog() {
        for (Checkpoint& row : run_.checkpoints) {
            std::erase_if(row.metrics, [](const auto& named) { return named.second.source == MetricSource::Log; });
            row.logPosition.reset();
        }
        run_.logs.clear();
        run_.history = std::make_shared<History>();
    }

    void takeScores(Candidate& candidate, const MatchedRows& part) {
        const History& history = candidate.found.history;
        const bool isDrawn = run_.history->curves.empty() || run_.history->axis == history.axis;
        for (const auto& [name, curve] : history.curves) {
            if (!candidate.log.countsAsKeyCurve(curve, part.reading) ||
                clashesWithStored(name, curve, part, candidate.log))
                continue;
            const Placeholders placeholders(name, curve);
            const Curve* averaged = averagedTwinOf(name, history);
            for (Checkpoint* row : part.rows) {
                const double count = countOf(*row, part.reading.own).value_or(NAN) + part.match.offset;
                if (std::isnan(count))
                    continue;
                const Curve& own = averaged != nullptr && isOfAveragedWeights(row->name) ? *averaged : curve;
                const Point* point = candidate.log.find(own, part.reading.logged, count);
                if (point == nullptr || placeholders.includes(*point))
                    continue;
                row->offerLogged(name, point->value, {run_.logs.size(), part.reading.logged, count});
                if (isDrawn && (!row->logPosition || &curve == candidate.log.keyCurve()))
                    row->logPosition = point->step;
            }
        }
        if (part.reading.own == Counter::Epoch && part.reading.logged != Axis::Row)
            epochOffsets_[part.rows.front()->basis == Basis::Stored].insert(part.match.offset);
    }

    std::string nameOf(const Candidate& candidate) const {
        const FoundLog& found = candidate.found;
        const bool pathShowsId = found.id.empty() || found.path.ends_with(found.id);
        return std::string(relativePath(found.path, run_.home)) + (pathShowsId ? "" : '#' + found.id);
    }

    Doubt doubtOver(const Candidate& candidate) const {
        const FoundLog& found = candidate.found;
        const auto unordered =
            std::ranges::find_if(run_.checkpoints, [](const Checkpoint& row) { return row.seriesDoubt.has_value(); });
        if (candidate.outcome == Outcome::Rivalled) {
            const std::string path = isEventFile(fileName(found.path)) ? parentPath(found.path) : found.path;
            return {nameOf(*candidate.rival) + " fits as well, and has other scores", Remedy::Log,
                    found.id.empty() ? path : path + '#' + found.id};
        }
        if (candidate.outcome == Outcome::Outranked)
            return {nameOf(*candidate.rival) + " fits better"};
        if (candidate.outcome == Outcome::Foreign)
            return {"the scores in the checkpoints are not in it, so it is of another training"};
        if (candidate.outcome == Outcome::Unproved && !found.history.whyMixed.empty())
            return {found.history.whyMixed, Remedy::Log};
        if (candidate.outcome == Outcome::Unproved && !candidate.whyWithheld.empty())
            return {candidate.whyWithheld, Remedy::LogOffset};
        if (candidate.outcome == Outcome::Unproved)
            return {"nothing shows whether it counts as the checkpoints do, or is one off", Remedy::LogOffset};
        if (candidate.log.keyCurve() == nullptr)
            return {"it holds no score"};
        if (unordered != run_.checkpoints.end() && unordered->seriesDoubt)
            return {"the numbers in the checkpoints' names are not explained", Remedy::Pattern,
                    unordered->seriesDoubt->example};
        if (candidate.outcome == Outcome::Unassigned && trainings_.size() == 1)
            return {"its name is that of another model", Remedy::Log, found.path};
        if (candidate.outcome == Outcome::Unassigned)
            return {"nothing says which of the folder's models it is of",
                    found.tie == Tie::Named ? Remedy::NameOne : Remedy::Log};
        return {"it shares no counter with the checkpoints"};
    }

    /// The scores that it may hold for the checkpoints make any other answer a guess.
    void noteDoubt(const Candidate& candidate, const Doubt& doubt) {
        const bool hasOwnScores = !run_.metricNames().empty();
        const auto wouldRank = [&](Split split) { return split > (hasOwnScores ? Split::Unstated : Split::Training); };
        const bool isOpen = candidate.outcome >= Outcome::Unassigned || doubt.remedy == Remedy::Pattern;
        if (!run_.logDoubt && isOpen && hasScore(candidate.found.history, wouldRank))
            run_.logDoubt =
                Doubt{fmt::format("{} is not matched to the checkpoints: {}", nameOf(candidate), doubt.cause),
                      doubt.remedy, doubt.example};
    }

    void conclude(Candidate& candidate) {
        FoundLog& found = candidate.found;
        if (found.tie == Tie::Nearby && !candidate.isConfirmed)
            return;
        const bool isMatched = candidate.outcome == Outcome::Matched;
        const bool isRecord = !found.id.empty() || !found.runName.empty() || !found.hyperparameters.empty();
        const bool isCurve = hasScore(found.history, [](Split /*split*/) { return true; });
        if (!isMatched && !isCurve && !isRecord && found.tie != Tie::Named) {
            std::ranges::copy(found.history.warnings, std::back_inserter(run_.warnings));
            return;
        }
        RunLog entry{found.path, found.id};
        if (ownLogSuffices_) {
            entry.whyUnmatched = "the trainer's own log gives the scores";
            if (candidate.isOwn())
                run_.logs.push_back(std::move(entry));
            std::ranges::copy(found.history.warnings, std::back_inserter(run_.warnings));
            return;
        }
        for (const MatchedRows& part : candidate.parts)
            takeScores(candidate, part);
        if (isMatched) {
            const auto size = [](const MatchedRows& part) { return part.rows.size(); };
            entry.match = std::ranges::max_element(candidate.parts, {}, size)->match;
        } else {
            const Doubt doubt = doubtOver(candidate);
            entry.whyUnmatched = doubt.cause;
            noteDoubt(candidate, doubt);
        }
        run_.logs.push_back(std::move(entry));
        dropPlaceholders(found.history);
        if (candidate.isOwn())
            run_.addHistory(std::move(found.history));
        else
            std::ranges::copy(found.history.warnings, std::back_inserter(run_.warnings));
    }

    /// Stored epochs and those in names can count differently, so each kind moves by its own offset.
    void showEpochsAsLogged() {
        for (Checkpoint& row : run_.checkpoints) {
            const std::set<int>& offsets = epochOffsets_[row.basis == Basis::Stored];
            if (row.epoch && offsets.size() == 1 && *row.epoch + *offsets.begin() >= 0)
                *row.epoch += *offsets.begin();
        }
    }

    Run& run_;
    std::optional<int> offset_;
    bool ownLogSuffices_ = false; ///< A tracker would only repeat it, under other names and counts.
    std::vector<Training> trainings_;
    std::deque<Candidate> candidates_;
    std::map<std::pair<const Candidate*, const Candidate*>, bool> rivalries_;
    std::map<bool, std::set<int>> epochOffsets_; ///< By whether the epochs are stored.
};

} // namespace

void matchLogs(Run& run, Records candidates, std::optional<int> offset, bool replacesOwn, const Context& context) {
    // A framework that was given the records has matched its own.
    std::erase_if(candidates.all, [&](const FoundLog& found) {
        const auto isSame = [&](const RunLog& log) { return log.path == found.path && log.id == found.id; };
        if (std::ranges::none_of(run.logs, isSame))
            return false;
        takeDescription(found, run);
        return true;
    });
    if (candidates.all.empty())
        return;
    reconcileSiblings(candidates.all);
    LogMatcher(run, candidates, offset, context).match(replacesOwn);
}

} // namespace cairn
