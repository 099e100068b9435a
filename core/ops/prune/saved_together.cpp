#include "core/ops/prune/saved_together.h"

#include "core/base/text.h"
#include "core/storage/path.h"

#include <algorithm>
#include <array>
#include <set>

namespace cairn {
namespace {

/// A checkpoint that stays, and the strongest reason why.
struct Anchor {
    const Checkpoint* row = nullptr;
    Why why = Why::Unwanted;
};

class Anchors {
public:
    std::vector<Anchor*> of(const Checkpoint& row) {
        std::vector<Anchor*> anchors;
        // A bare state dict stores no counter, so the number in its name has to do.
        if (row.firstNumber && !row.isVouchedFor)
            anchors.push_back(&byNumber_[*row.firstNumber]);
        if (row.epoch || row.step)
            anchors.push_back(&byCounters_[{row.generation, row.epoch, row.step}]);
        return anchors;
    }

private:
    std::map<double, Anchor> byNumber_;
    std::map<std::tuple<std::int64_t, std::optional<double>, std::optional<std::int64_t>>, Anchor> byCounters_;
};

/// Nothing for a reason that does not pass to a checkpoint's partners. Of several that do, the strongest passes.
std::optional<std::ptrdiff_t> strengthOf(Why why) {
    constexpr std::array weakestFirst{Why::Rule, Why::Best, Why::Newest, Why::LinkTarget, Why::Named};
    const auto* found = std::ranges::find(weakestFirst, why);
    return found != weakestFirst.end() ? std::optional(found - weakestFirst.begin()) : std::nullopt;
}

bool couldBeSavedTogether(const Checkpoint& a, const Checkpoint& b) {
    const bool isOtherTraining = a.traits.knowsItsTraining && b.traits.knowsItsTraining &&
                                 (a.training != b.training || a.generation != b.generation);
    return a.series != b.series && !isOtherTraining;
}

/// As "rank0", "rank_1" and "ddprank2" are, and "reranker" is not. A wrong yes only keeps more.
bool isNamedAsRank(std::string_view folderName) {
    return std::ranges::any_of(words(folderName), [](const std::string& word) {
        return contains(word, "rank") && !contains(word, "ranker") && !contains(word, "ranking");
    });
}

/// With a folder for each rank, the newest save that all have finished is that of the rank which is furthest behind.
void addWholeSetsOfRanks(std::span<const RunPtr> runs, std::map<std::string, Reason>& reasons) {
    std::vector<const Run*> ranks;
    std::map<std::pair<std::string, std::optional<std::int64_t>>, std::string> newest;
    for (const RunPtr& run : runs) {
        const Checkpoint* latest = isNamedAsRank(fileName(run->path)) ? latestOf(*run) : nullptr;
        if (latest == nullptr || !latest->nameCounter)
            continue;
        ranks.push_back(run.get());
        newest.emplace(std::pair(parentPath(run->path), latest->nameCounter), latest->path);
    }
    for (const Run* rank : ranks) {
        for (const Checkpoint& row : rank->checkpoints) {
            const auto partner = newest.find({parentPath(rank->path), row.nameCounter});
            if (partner != newest.end() && partner->second != row.path)
                reasons.emplace(row.path, Reason{Why::Named, "saved together with " + partner->second});
        }
    }
}

/// The scan has ranked the run by its own monitor, so only another metric or direction calls for a copy.
const Checkpoint* bestUnder(const RankOptions& ranking, const Run& run) {
    if (ranking.metric.empty() && !ranking.mode)
        return bestOf(run);
    Run reranked = run;
    settleRanking(reranked, ranking);
    const Checkpoint* best = bestOf(reranked);
    return best != nullptr ? run.find(best->path) : nullptr;
}

} // namespace

void keepSavedTogether(std::span<PlanItem> items) {
    Anchors anchors;
    for (const PlanItem& item : items) {
        for (const Reason& reason : item.reasons) {
            if (isFixedName(item.checkpoint->name) || !strengthOf(reason.why))
                continue;
            for (Anchor* anchor : anchors.of(*item.checkpoint)) {
                if (strengthOf(anchor->why) < strengthOf(reason.why))
                    *anchor = {item.checkpoint, reason.why};
            }
        }
    }
    for (PlanItem& item : items) {
        const Checkpoint& row = *item.checkpoint;
        for (const Anchor* anchor : anchors.of(row)) {
            const bool addsNothing = item.isProtected() || (!item.reasons.empty() && anchor->why == Why::Rule);
            if (anchor->row != nullptr && !addsNothing && !row.seriesDoubt && couldBeSavedTogether(*anchor->row, row))
                item.reasons.push_back({anchor->why, "saved together with " + anchor->row->name});
        }
    }
}

std::map<std::string, Reason> findPartnersNextDoor(std::span<const RunPtr> runs, const RankOptions& ranking) {
    std::set<std::string> parentsOfUnscored;
    for (const RunPtr& run : runs) {
        if (run->monitor.empty())
            parentsOfUnscored.insert(parentPath(run->path));
    }
    std::multimap<std::pair<std::string, std::optional<std::int64_t>>, const Checkpoint*> bests;
    std::set<const Run*> ranked;
    for (const RunPtr& run : runs) {
        const std::string parent = parentPath(run->path);
        const Checkpoint* best = parentsOfUnscored.contains(parent) ? bestUnder(ranking, *run) : nullptr;
        if (best == nullptr)
            continue;
        ranked.insert(run.get());
        if (best->nameCounter)
            bests.emplace(std::pair(parent, best->nameCounter), best);
    }
    std::map<std::string, Reason> reasons;
    for (const RunPtr& run : runs) {
        if (!run->monitor.empty())
            continue;
        const bool hasOwnBest = ranked.contains(run.get());
        for (const Checkpoint& row : run->checkpoints) {
            const auto [first, last] = bests.equal_range({parentPath(run->path), row.nameCounter});
            // The same model with a best of its own is another trial. Without one it may be an average or a twin.
            const auto partner = std::find_if(
                first, last, [&](const auto& best) { return !hasOwnBest || best.second->structure != row.structure; });
            if (partner != last)
                reasons.emplace(row.path,
                                Reason{Why::Named, "it may have been saved together with " + partner->second->path});
        }
    }
    addWholeSetsOfRanks(runs, reasons);
    return reasons;
}

} // namespace cairn
