#include "core/runs/matching/shared_values.h"

#include "core/base/text.h"
#include "core/runs/matching/range_proof.h"
#include "core/runs/naming/apply_name.h"
#include "core/runs/naming/file_words.h"

#include <algorithm>
#include <cmath>

namespace cairn {
namespace {

/// A float32 holds no more.
constexpr int mostDigits = 7;
/// Where the names differ, any of many curves could agree by chance in fewer.
constexpr int fewestDigitsUnderOtherName = 4;
constexpr std::size_t pointsSampled = 32;
/// A search along a whole curve is made for only this many checkpoints.
constexpr std::size_t mostSearched = 16;

int decimalsOf(double value) {
    int decimals = 0;
    double scaled = value;
    while (decimals < mostDigits && !sameScore(scaled, std::round(scaled))) {
        scaled *= 10;
        ++decimals;
    }
    return decimals;
}

/// The unit to which the curve's values were rounded. Values as round as 0.5 are taken to be exact.
double precisionOf(const Curve& curve) {
    int decimals = 2;
    for (const Point& point : std::span(curve).last(std::min(curve.size(), pointsSampled)))
        decimals = std::max(decimals, decimalsOf(point.value));
    return std::pow(10.0, -decimals);
}

int significantDigits(double value, double precision) {
    if (value == 0)
        return 0;
    const double unit = std::max(precision, std::pow(10.0, -decimalsOf(value)));
    return static_cast<int>(std::clamp(std::floor(std::log10(std::abs(value) / unit)) + 1, 0.0, double{mostDigits}));
}

/// The significant digits in which a held value equals a logged one, either of which may be a percentage. A saver that
/// only maximises holds a loss negated.
std::optional<int> digitsInCommon(const HeldScore::Value& held, double logged, double logPrecision) {
    for (const double scale : {1.0, 100.0, 0.01, -1.0}) {
        const double value = held.value * scale;
        const double heldPrecision = held.precision * std::abs(scale);
        const double precision = std::max(heldPrecision, logPrecision);
        const double tolerance = 0.51 * (heldPrecision + logPrecision) + 1e-5 * std::abs(value);
        const int digits = significantDigits(value, precision);
        if (std::abs(value - logged) <= tolerance && (scale == 1 || digits > 1))
            return digits;
    }
    return std::nullopt;
}

/// "val_loss", "Val Loss" and "Loss/val" are one name.
bool isSameName(std::string_view first, std::string_view second) {
    const std::vector<std::string> a = words(first);
    const std::vector<std::string> b = words(second);
    return std::ranges::is_permutation(a, b);
}

struct Tally {
    std::size_t compared = 0;
    std::size_t agreeing = 0;
    int digits = 0;
    std::set<const Checkpoint*> strangers;
};

Tally tallyAt(int offset, const HeldScore& score, const Curve& curve, double precision, CountedLog& log,
              const Reading& reading) {
    Tally tally;
    std::set<double> counted;
    for (const HeldScore::Value& held : score.values) {
        const auto count = countOf(*held.row, reading.own);
        const Point* point = count ? log.find(curve, reading.logged, *count + offset) : nullptr;
        if (point == nullptr)
            continue;
        ++tally.compared;
        if (const auto digits = digitsInCommon(held, point->value, precision)) {
            ++tally.agreeing;
            tally.digits += counted.insert(held.value).second ? *digits : 0;
        } else {
            tally.strangers.insert(held.row);
        }
        // Most pairs of a score and a curve have nothing to do with each other.
        if (tally.compared == pointsSampled && tally.agreeing == 0)
            break;
    }
    return tally;
}

std::optional<Agreement> agreementOf(const HeldScore& score, const std::string& name, const Curve& curve,
                                     CountedLog& log, const Reading& reading) {
    const double precision = precisionOf(curve);
    std::map<int, Tally> tallies;
    for (const int offset : likelyOffsets)
        tallies[offset] = tallyAt(offset, score, curve, precision, log, reading);
    auto& [offset, best] = *std::ranges::max_element(tallies, {}, [](const auto& one) { return one.second.agreeing; });
    const std::size_t most = best.agreeing;
    // On a plateau, every offset fits most rows, and only one that fits them all stands out.
    const auto isRival = [most, isPerfect = best.strangers.empty()](const auto& one) {
        const Tally& other = one.second;
        return other.agreeing == most || (2 * other.agreeing > most && (!isPerfect || other.strangers.empty()));
    };
    const int fewestDigits = isSameName(score.name, name) ? 1 : fewestDigitsUnderOtherName;
    if (2 * most <= best.compared || std::ranges::count_if(tallies, isRival) > 1 || best.digits < fewestDigits)
        return std::nullopt;
    return Agreement{{reading.logged, offset, Proof::SharedValue, name}, best.digits, std::move(best.strangers)};
}

/// Nothing where none of the values is in the curve.
std::optional<int> searchCurve(const HeldScore& score, const Curve& curve) {
    const double precision = precisionOf(curve);
    std::map<double, int> digitsByValue;
    for (const HeldScore::Value& held : std::span(score.values).last(std::min(score.values.size(), mostSearched))) {
        for (const Point& point : curve) {
            if (const auto digits = digitsInCommon(held, point.value, precision))
                digitsByValue[held.value] = *digits;
        }
    }
    std::optional<int> total;
    for (const auto& [value, digits] : digitsByValue)
        total = total.value_or(0) + digits;
    return total;
}

/// Whether the log has a curve for one of the wanted scores, and none of their values.
bool lacksAll(std::span<const HeldScore> scores, const History& history, bool (*isWanted)(const HeldScore&)) {
    bool isCompared = false;
    for (const HeldScore& score : scores) {
        if (!isWanted(score))
            continue;
        for (const auto& [name, curve] : history.curves) {
            if (!isSameName(score.name, name))
                continue;
            if (searchCurve(score, curve))
                return false;
            isCompared = true;
        }
    }
    return isCompared;
}

} // namespace

std::vector<HeldScore> scoresHeldBy(std::span<Checkpoint* const> rows, const Run& run) {
    std::map<std::string, HeldScore> byKey;
    const auto add = [&](const std::string& key, const std::string& name, const HeldScore::Value& held) {
        // A running best can lag an epoch behind, except in the file that set it.
        if (std::isfinite(held.value) && (!isRunningBestName(name) || isNamedBest(held.row->name)))
            byKey.try_emplace(key, HeldScore{name, {}}).first->second.values.push_back(held);
    };
    for (Checkpoint* row : rows) {
        for (const auto& [name, metric] : row->metrics) {
            if (metric.source == MetricSource::Checkpoint || metric.source == MetricSource::BestK)
                add("stored " + name, name, {row, metric.value, 0});
        }
        if (!contains(withoutSuffix(row->name), "."))
            continue;
        int column = 0;
        for (const NamedNumber& number : fieldsOf(*row, run).numbers) {
            const bool isDecimal = number.role == NumberRole::Unlabelled && number.precision < 1;
            if (number.role == NumberRole::Score || isDecimal)
                add(std::to_string(column++) + number.name, number.name, {row, number.value, number.precision});
        }
    }
    std::vector<HeldScore> scores;
    scores.reserve(byKey.size());
    for (auto& [key, score] : byKey)
        scores.push_back(std::move(score));
    return scores;
}

std::optional<Agreement> proveBySharedValue(std::span<const HeldScore> scores, CountedLog& log,
                                            const Reading& reading) {
    std::optional<Agreement> strongest;
    if (scores.empty())
        return strongest;
    for (const auto& [name, curve] : log.history().curves) {
        if (!isScoreName(name) || isRunningBestName(name) || !log.countsAsKeyCurve(curve, reading))
            continue;
        for (const HeldScore& score : scores) {
            std::optional<Agreement> found = agreementOf(score, name, curve, log, reading);
            if (found && (!strongest || found->digits > strongest->digits))
                strongest = std::move(found);
        }
    }
    return strongest;
}

int digitsFoundIn(std::span<const HeldScore> scores, const History& history) {
    int most = 0;
    for (const HeldScore& score : scores) {
        for (const auto& [name, curve] : history.curves) {
            if (isSameName(score.name, name) || isSameName(score.name, "best " + name))
                most = std::max(most, searchCurve(score, curve).value_or(0));
        }
    }
    return most;
}

bool contradicts(std::span<const HeldScore> scores, const History& history) {
    return lacksAll(scores, history, [](const HeldScore& score) { return isHeldOut(score.name); });
}

bool differsInTraining(std::span<const HeldScore> scores, const History& history) {
    return lacksAll(scores, history, [](const HeldScore& score) {
        return score.values.size() > 1 && contains(lowercase(score.name), "train");
    });
}

bool isSameButRounded(double first, double second) {
    if (!std::isfinite(first) || !std::isfinite(second))
        return sameScore(first, second);
    const int decimals = std::max(2, std::min(decimalsOf(first), decimalsOf(second)));
    return std::abs(first - second) <= 0.51 * std::pow(10.0, -decimals) + 1e-5 * std::abs(first);
}

} // namespace cairn
