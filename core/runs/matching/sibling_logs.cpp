#include "core/runs/matching/sibling_logs.h"

#include "core/base/text.h"
#include "core/runs/logs/log_rows.h"
#include "core/runs/logs/logs.h"
#include "core/runs/matching/shared_values.h"
#include "core/storage/path.h"

#include <algorithm>
#include <set>

namespace cairn {
namespace {

/// The one split that a log's name gives, or "".
std::string splitInName(const FoundLog& log) {
    const std::string folder = parentPath(log.path);
    std::vector<std::string> splits = words(isEventFile(fileName(log.path)) ? fileName(folder) : fileName(log.path));
    std::erase_if(splits, [](const std::string& word) { return !isSplitName(word); });
    return splits.size() == 1 && log.id.empty() ? splits.front() : "";
}

void addSplitsToNames(std::vector<FoundLog>& logs) {
    std::map<std::string, std::set<std::string>> splitsByMetric;
    for (const FoundLog& log : logs) {
        for (const auto& [name, curve] : log.history.curves)
            splitsByMetric[name].insert(splitInName(log));
    }
    for (FoundLog& log : logs) {
        const std::string split = splitInName(log);
        // A log that names the splits of some metrics means the training's by the rest.
        const auto hasOwnSplit = [](const auto& named) { return isHeldOut(named.first); };
        if (split.empty() || std::ranges::any_of(log.history.curves, hasOwnSplit))
            continue;
        std::map<std::string, Curve> renamed;
        for (auto& [name, curve] : log.history.curves) {
            const bool wouldMislead = splitsByMetric[name].size() > 1 || (isHeldOut(split) && isLossName(name));
            renamed[wouldMislead && isScoreName(name) ? nameWithinSplit(name, split) : name] = std::move(curve);
        }
        log.history.curves = std::move(renamed);
    }
}

/// Whether the later begins in the middle of a training, which a new one would not.
bool continues(const History& later, const History& earlier) {
    bool sharesScore = false;
    for (const auto& [name, curve] : later.curves) {
        const auto before = earlier.curves.find(name);
        if (before == earlier.curves.end() || !isScoreName(name))
            continue;
        const Curve& longer = before->second.size() > 1 ? before->second : curve;
        if (longer.size() < 2 || curve.size() + before->second.size() < 3)
            return false;
        const double spacing = static_cast<double>(longer[1].step) - static_cast<double>(longer[0].step);
        const auto start = static_cast<double>(curve.front().step);
        const bool startsLate = start > static_cast<double>(before->second.front().step) + spacing;
        if (!startsLate || start > static_cast<double>(before->second.back().step) + 2 * spacing)
            return false;
        sharesScore = true;
    }
    return sharesScore && later.axis == earlier.axis && later.axis != Axis::Row;
}

void append(const History& later, History& earlier) {
    for (const auto& [name, curve] : later.curves) {
        Curve& whole = earlier.curves[name];
        std::erase_if(whole, [first = curve.front().step](const Point& point) { return point.step >= first; });
        whole.insert(whole.end(), curve.begin(), curve.end());
    }
    earlier.warnings.insert(earlier.warnings.end(), later.warnings.begin(), later.warnings.end());
}

std::int64_t firstStepOf(const FoundLog& log) {
    std::int64_t first = INT64_MAX;
    for (const auto& [name, curve] : log.history.curves)
        first = isScoreName(name) ? std::min(first, curve.front().step) : first;
    return first;
}

/// A tracker keeps its own records of a resumed run together.
void joinContinuations(std::vector<FoundLog>& logs) {
    std::ranges::stable_sort(logs, {}, firstStepOf);
    std::vector<FoundLog> joined;
    for (FoundLog& log : logs) {
        const auto isStart = [&](const FoundLog& other) {
            return other.tie == log.tie && other.id.empty() && log.id.empty() && continues(log.history, other.history);
        };
        const auto start = std::ranges::find_if(joined, isStart);
        if (std::ranges::count_if(joined, isStart) == 1)
            append(log.history, start->history);
        else
            joined.push_back(std::move(log));
    }
    logs = std::move(joined);
}

/// The same values in the same order, though one may have ended earlier or count in another way.
bool agree(const Curve& first, const Curve& second) {
    const std::size_t shorter = std::min(first.size(), second.size());
    return std::ranges::equal(std::span(first).first(shorter), std::span(second).first(shorter), isSameButRounded,
                              &Point::value, &Point::value);
}

} // namespace

void reconcileSiblings(std::vector<FoundLog>& logs) {
    addSplitsToNames(logs);
    if (logs.size() > 1)
        joinContinuations(logs);
}

bool areRivals(const History& first, const History& second) {
    bool differs = false;
    for (const auto& [name, curve] : first.curves) {
        const auto other = second.curves.find(name);
        // One log may have a training loss for each batch, and its sibling one for each epoch.
        if (other == second.curves.end() || !isScoreName(name) || (first.axis != second.axis && !isHeldOut(name)))
            continue;
        const bool isSame = agree(curve, other->second);
        if (!isSame && isHeldOut(name))
            return true;
        const bool isSameCadence =
            curve.size() == other->second.size() || curve.front().step == other->second.front().step;
        differs = differs || (!isSame && isSameCadence);
    }
    // Where only one has a validation score, the other cannot mislead.
    return differs && hasHeldOutScore(first) == hasHeldOutScore(second) &&
           std::ranges::none_of(first.curves, [&](const auto& named) {
               return isHeldOut(named.first) && second.curves.contains(named.first);
           });
}

} // namespace cairn
