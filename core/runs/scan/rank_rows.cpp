#include "core/runs/scan/rank_rows.h"

#include "core/runs/contents/rank_joining.h"
#include "core/runs/scan/claim.h"
#include "core/runs/scan/read_checkpoint.h"
#include "core/storage/path.h"

namespace cairn {
namespace {

using Rows = std::vector<const Checkpoint*>;

/// In the order of their first rows. A row that has no siblings is a set of one.
std::vector<Rows> setsOf(std::span<const Checkpoint> rows, bool (*canBeRank)(const Checkpoint&)) {
    std::vector<Rows> sets;
    std::map<std::string, std::size_t> places;
    for (const Checkpoint& row : rows) {
        const bool mayBeRank = !row.isFolder && row.files.size() == 1 && row.linkTarget.empty() && canBeRank(row);
        const std::string key = mayBeRank ? joinPath(parentPath(row.path), withoutRank(fileName(row.path))) : row.path;
        const auto [place, isNew] = places.try_emplace(key, sets.size());
        if (isNew)
            sets.emplace_back();
        sets[place->second].push_back(&row);
    }
    return sets;
}

Checkpoint unreadRowOf(const Rows& set) {
    Checkpoint row = fileCheckpoint(set.front()->path, set.front()->name, Expectation::Certain);
    for (const Checkpoint* rank : std::span(set).subspan(1))
        row.files.push_back({rank->path});
    return row;
}

bool isUngathered(const Checkpoint& row) {
    return !row.isFolder && row.problem && row.problem->kind == ProblemKind::Ungathered;
}

} // namespace

std::vector<Checkpoint> groupedByRank(std::span<const Checkpoint> rows) {
    std::vector<Checkpoint> grouped;
    for (const Rows& set : setsOf(rows, [](const Checkpoint&) { return true; }))
        grouped.push_back(set.size() == 1 ? *set.front() : unreadRowOf(set));
    return grouped;
}

void joinRankRows(Run& run, std::map<std::string, std::string>& wanted, const Frameworks& frameworks,
                  const Context& context) {
    if (std::ranges::none_of(run.checkpoints, isUngathered))
        return;
    // A file that is whole in itself is no rank, whatever it is called.
    const auto canBeRank = [](const Checkpoint& row) { return row.problem || row.holds == Holding::Optimizer; };
    const std::vector<Rows> sets = setsOf(run.checkpoints, canBeRank);
    const auto isOfModel = [](const Rows& set) {
        return std::ranges::any_of(set, [](const Checkpoint* row) { return isUngathered(*row); });
    };
    std::size_t rankCount = SIZE_MAX;
    for (const Rows& set : sets)
        rankCount = isOfModel(set) && set.size() > 1 ? std::min(rankCount, set.size()) : rankCount;
    std::vector<Checkpoint> rows;
    for (const Rows& set : sets) {
        const bool isRanked = withoutRank(set.front()->name) != set.front()->name;
        const bool isOfOptimizer = rankCount < SIZE_MAX && isRanked && set.front()->holds == Holding::Optimizer;
        if (!isOfOptimizer && (set.size() == 1 || !isOfModel(set))) {
            std::ranges::transform(set, std::back_inserter(rows), [](const Checkpoint* row) { return *row; });
            continue;
        }
        Checkpoint& row = rows.emplace_back(unreadRowOf(set));
        readCheckpoint(row, frameworks, context);
        if (isOfOptimizer && set.size() < rankCount && !row.problem)
            row.problem = {ProblemKind::Missing, "a rank is missing: the model has more than this optimizer"};
        // Any rank's file stands for them all.
        for (const Checkpoint* rank : std::span(set).subspan(1)) {
            if (wanted.erase(rank->path) > 0)
                wanted.try_emplace(row.path, row.path);
        }
    }
    run.checkpoints = std::move(rows);
}

} // namespace cairn
