#include "core/runs/matching/training_match.h"

#include "core/base/text.h"
#include "core/runs/matching/range_proof.h"
#include "core/runs/matching/time_doubts.h"
#include "core/runs/naming/apply_name.h"
#include "core/runs/naming/file_words.h"

#include <algorithm>

namespace cairn {
namespace {

using Rows = std::vector<Checkpoint*>;

/// A loop may store one number and put another in its names, so each kind of count needs its own proof.
std::vector<Rows> byWayOfCounting(const Training& training) {
    std::map<std::tuple<bool, bool, bool>, Rows> ways;
    for (Checkpoint* row : training.rows) {
        if (row->hasCounter())
            ways[{row->basis == Basis::Stored, row->epoch.has_value(), row->step.has_value()}].push_back(row);
    }
    std::vector<Rows> all;
    all.reserve(ways.size());
    for (auto& [way, rows] : ways)
        all.push_back(std::move(rows));
    return all;
}

bool savesWithinEpochs(const Rows& rows) {
    std::map<std::pair<std::size_t, std::optional<double>>, const Checkpoint*> saves;
    return std::ranges::any_of(rows, [&](const Checkpoint* row) {
        const Checkpoint* other = saves.emplace(std::pair(row->series, row->epoch), row).first->second;
        return other->step != row->step || other->nameCounter != row->nameCounter;
    });
}

/// The likeliest first.
std::vector<Reading> readingsFor(const Rows& rows, const Run& run, const CountedLog& log) {
    const Checkpoint& sample = *rows.front();
    const Axis axis = log.history().axis;
    const bool hasEpochs = log.counts(Axis::Epoch);
    if (!sample.epoch && !sample.step)
        return hasEpochs && axis == Axis::Step
                   ? std::vector<Reading>{{Counter::Save, Axis::Step}, {Counter::Save, Axis::Epoch}}
                   : std::vector<Reading>{{Counter::Save, hasEpochs ? Axis::Epoch : axis}};
    std::vector<Reading> readings;
    if (sample.step && axis == Axis::Step && (run.stepsLead || !sample.epoch))
        readings.push_back({Counter::Step, Axis::Step});
    // Where both have steps and epochs, a save whose step has no row was made in the middle of an epoch.
    const bool stepsDecide = !readings.empty() && hasEpochs;
    if (sample.epoch && !savesWithinEpochs(rows) && !stepsDecide)
        readings.push_back({Counter::Epoch, hasEpochs ? Axis::Epoch : axis});
    return readings;
}

std::optional<int> firstCountOf(const Rows& rows, const Run& run) {
    std::set<double> leads;
    for (const Checkpoint* row : rows) {
        const auto named = row->basis == Basis::Stored ? fieldsOf(*row, run).epoch : std::nullopt;
        if (named && row->epoch)
            leads.insert(static_cast<double>(*named) - *row->epoch);
    }
    if (leads.size() != 1 || std::abs(*leads.begin()) != 1)
        return std::nullopt;
    return *leads.begin() > 0 ? 0 : 1;
}

SaveCounts countsOf(const Rows& rows, const Run& run, Counter counter) {
    std::map<double, bool> isLastByCount;
    for (const Checkpoint* row : rows) {
        const bool isOverwritten = isNamedLast(row->name) || (isFixedName(row->name) && !isNamedBest(row->name));
        isLastByCount[countOf(*row, counter).value_or(0)] |= isOverwritten;
    }
    SaveCounts saves;
    for (const auto& [count, isLast] : isLastByCount) {
        saves.counts.push_back(count);
        saves.endsWithLast = isLast;
    }
    if (counter == Counter::Epoch)
        saves.firstCount = firstCountOf(rows, run);
    return saves;
}

/// A final file often stores the number of epochs, whatever the others count from. A last one is asked only where the
/// numbered ones prove nothing.
std::optional<LogMatch> proveByCounts(const Rows& rows, const Run& run, CountedLog& log, const Reading& reading,
                                      const MatchOptions& options) {
    Rows numbered = rows;
    std::erase_if(numbered, [](const Checkpoint* row) { return standsApart(*row); });
    Rows withoutFinal = rows;
    std::erase_if(withoutFinal, [](const Checkpoint* row) { return contains(lowercase(row->name), "final"); });
    for (const Rows* asked : {&numbered, &withoutFinal}) {
        auto match = proveByRanges(countsOf(*asked, run, reading.own), log, reading);
        if (!match)
            continue;
        const bool restsOnEnd = match->proof == Proof::SameEnd && match->offset == 0;
        if (restsOnEnd && options.logModifiedNs && isAnEpochAheadOfLog(*asked, reading.own, *options.logModifiedNs))
            return std::nullopt;
        return match;
    }
    return std::nullopt;
}

bool findsAnyRow(const Rows& rows, CountedLog& log, const Reading& reading, int offset) {
    return std::ranges::any_of(rows, [&](const Checkpoint* row) {
        const auto count = countOf(*row, reading.own);
        return count && log.find(*log.keyCurve(), reading.logged, *count + offset) != nullptr;
    });
}

class Matcher {
public:
    Matcher(const Training& training, const Run& run, const FoundLog& found, CountedLog& log,
            const MatchOptions& options)
        : training_(training), run_(run), found_(found), log_(log), options_(options) {}

    TrainingMatch match() {
        const std::vector<HeldScore> scores = scoresHeldBy(training_.rows, run_);
        result_.sharedDigits = digitsFoundIn(scores, log_.history());
        result_.isContradicted = contradicts(scores, log_.history());
        differsInTraining_ = result_.sharedDigits == 0 && differsInTraining(scores, log_.history());
        if (log_.keyCurve() == nullptr || result_.isContradicted)
            return result_;
        for (const Rows& rows : byWayOfCounting(training_)) {
            const std::vector<Reading> readings = readingsFor(rows, run_, log_);
            if (!matchBySharedValue(rows, readings) && !training_.isInDoubt)
                matchByCounts(rows, readings);
        }
        return std::move(result_);
    }

private:
    bool matchBySharedValue(Rows rows, std::vector<Reading> readings) {
        const std::vector<HeldScore> scores = scoresHeldBy(rows, run_);
        // A value can show that a save was made at the end of an epoch, whatever its step.
        if (rows.front()->epoch && log_.counts(Axis::Epoch))
            readings.push_back({Counter::Epoch, Axis::Epoch});
        for (const Reading& reading : readings) {
            const std::optional<Agreement> agreement = proveBySharedValue(scores, log_, reading);
            if (!agreement)
                continue;
            std::erase_if(rows, [&](const Checkpoint* row) { return agreement->strangers.contains(row); });
            result_.sharedDigits = std::max(result_.sharedDigits, agreement->digits);
            result_.parts.push_back({std::move(rows), reading, agreement->match});
            return true;
        }
        return false;
    }

    std::optional<LogMatch> matchFor(const Rows& rows, const Reading& reading) const {
        if (options_.offset && findsAnyRow(rows, log_, reading, *options_.offset))
            return LogMatch{reading.logged, *options_.offset, Proof::Told};
        if (found_.rule && reading.sharesUnit() && found_.rule->counter == reading.logged)
            return found_.rule;
        return options_.offset ? std::nullopt : proveByCounts(rows, run_, log_, reading, options_);
    }

    void matchByCounts(const Rows& rows, const std::vector<Reading>& readings) {
        for (const Reading& reading : readings) {
            const auto findsRow = [&](int offset) { return findsAnyRow(rows, log_, reading, offset); };
            result_.hasCommonCounter = result_.hasCommonCounter || std::ranges::any_of(likelyOffsets, findsRow);
            // No count can say which of several rows is meant.
            if (!log_.history().whyMixed.empty())
                continue;
            if (const auto match = matchFor(rows, reading))
                return acceptUnlessInDoubt({rows, reading, *match});
        }
    }

    void acceptUnlessInDoubt(MatchedRows part) {
        if (part.match.proof != Proof::Told && result_.sharedDigits == 0) {
            std::string why = whyUntimely(part, log_, options_.logModifiedNs);
            result_.isUntimely = result_.isUntimely || !why.empty();
            if (why.empty() && differsInTraining_ && part.match.proof != Proof::Rule)
                why = "the training scores in the checkpoints are not in it";
            if (!why.empty()) {
                result_.whyWithheld = std::move(why);
                return;
            }
        }
        result_.parts.push_back(std::move(part));
    }

    const Training& training_;
    const Run& run_;
    const FoundLog& found_;
    CountedLog& log_;
    const MatchOptions& options_;
    bool differsInTraining_ = false;
    TrainingMatch result_;
};

} // namespace

TrainingMatch matchTraining(const Training& training, const Run& run, const FoundLog& found, CountedLog& log,
                            const MatchOptions& options) {
    return Matcher(training, run, found, log, options).match();
}

} // namespace cairn
