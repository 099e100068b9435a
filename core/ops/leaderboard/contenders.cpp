#include "core/ops/leaderboard/contenders.h"

#include "core/base/text.h"
#include "core/ops/leaderboard/folder_use.h"
#include "core/runs/order.h"
#include "core/runs/summary.h"
#include "core/storage/path.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace cairn {
namespace {

bool isOwnModel(const Checkpoint& row) {
    return row.holds == Holding::Model && row.linkTarget.empty();
}

bool hasRecordsOfItsOwn(const Run& run) {
    return !run.history->curves.empty() || !run.name.empty() || !run.hyperparameterFile.empty();
}

/// An export or a pretrained model, as opposed to a save of some training.
bool isLoneModel(const Run& run) {
    if (run.modelCount() != 1 || !run.history->curves.empty())
        return false;
    const Checkpoint& model = run.checkpoints.front();
    return !model.hasCounter() && !model.resumable && model.metrics.empty();
}

bool scoresAgree(const Checkpoint& copy, const Checkpoint& original) {
    return std::ranges::all_of(copy.metrics, [&](const auto& named) {
        const std::optional<double> score = original.score(named.first);
        return score && sameScore(*score, named.second.value);
    });
}

/// The checkpoints of the runs that have been accepted, by what a copy of one would share with it.
class Originals {
public:
    void add(const Run& run) {
        for (const Checkpoint& row : run.checkpoints) {
            if (row.isWholeModel() && row.fingerprint != 0)
                byContent_.try_emplace(keyOf(row), &run, &row);
        }
    }

    /// The run that the checkpoint was copied from, or null.
    const Run* ownerOf(const Checkpoint& copy) const {
        const auto found = byContent_.find(keyOf(copy));
        return found != byContent_.end() && scoresAgree(copy, *found->second.second) ? found->second.first : nullptr;
    }

private:
    using Key = std::array<std::uint64_t, 4>;

    static Key keyOf(const Checkpoint& row) { return {row.fingerprint, row.structure, row.settings, row.bytes}; }

    std::map<Key, std::pair<const Run*, const Checkpoint*>> byContent_;
};

/// Notes the copies where the run holds nothing else.
bool takeAsCopies(const Run& run, const Originals& originals, Contenders& contenders) {
    if (hasRecordsOfItsOwn(run))
        return false;
    std::vector<std::pair<const Run*, std::string>> copies;
    for (const Checkpoint& row : run.checkpoints) {
        if (!isOwnModel(row))
            continue;
        const Run* owner = originals.ownerOf(row);
        if (owner == nullptr)
            return false;
        copies.emplace_back(owner, row.path);
    }
    for (auto& [owner, path] : copies)
        contenders.copies[owner].push_back(std::move(path));
    return !copies.empty();
}

/// A folder such as "exports" that holds only finished models.
bool holdsOnlyExports(const Run& run) {
    const auto isOfTraining = [](const Checkpoint& row) { return row.resumable; };
    return isOneOf(lowercase(fileName(run.path)), {"exports", "export", "exported"}) && !hasRecordsOfItsOwn(run) &&
           std::ranges::none_of(run.checkpoints, isOfTraining);
}

bool mayBeTraining(const RunPtr& run) {
    const bool isEmptyRun = run->dumps.empty() && (run->checkpoints.empty() || !run->history->curves.empty());
    return run->modelCount() > 0 || isEmptyRun;
}

/// Leaves out a lone model inside a run, and a log above several runs, which is their summary.
std::vector<RunPtr> withoutParts(std::span<const RunPtr> scanned) {
    std::vector<RunPtr> all;
    std::ranges::copy_if(scanned, std::back_inserter(all), mayBeTraining);
    const auto isExports = [](const RunPtr& run) { return holdsOnlyExports(*run); };
    if (!std::ranges::all_of(all, isExports))
        std::erase_if(all, isExports);
    FolderIndex homes;
    for (std::size_t i = 0; i < all.size(); ++i) {
        if (!isLoneModel(*all[i]))
            homes.add(all[i]->home, i);
    }
    std::vector<std::size_t> trainingsInside(all.size());
    for (const RunPtr& run : all) {
        if (const auto outer = homes.above(run->home); outer && !isLoneModel(*run))
            ++trainingsInside[*outer];
    }
    const auto isSummary = [&](std::size_t i) {
        return all[i]->modelCount() == 0 && all[i]->name.empty() && trainingsInside[i] > 1;
    };
    std::vector<RunPtr> runs;
    for (std::size_t i = 0; i < all.size(); ++i) {
        const auto outer = isLoneModel(*all[i]) ? homes.above(all[i]->path) : std::nullopt;
        const bool isPart = outer && all[*outer]->modelCount() > 0;
        if (!isPart && !isSummary(i))
            runs.push_back(all[i]);
    }
    return runs;
}

using Parts = std::vector<std::string>;

Parts partsOf(std::string_view path) {
    Parts parts;
    for (const std::string_view part : split(path, '/')) {
        if (!part.empty() && part != ".")
            parts.emplace_back(part);
    }
    return parts;
}

/// Takes off the folders that all paths start with, and those that all end with. Each keeps at least one.
std::vector<std::string> differingParts(const std::vector<std::string>& paths) {
    std::vector<Parts> all;
    std::ranges::transform(paths, std::back_inserter(all), partsOf);
    const auto sharesFirst = [&](const Parts& parts) { return parts.size() > 1 && parts[0] == all[0][0]; };
    const auto sharesLast = [&](const Parts& parts) { return parts.size() > 1 && parts.back() == all[0].back(); };
    while (std::ranges::all_of(all, sharesFirst))
        std::ranges::for_each(all, [](Parts& parts) { parts.erase(parts.begin()); });
    while (std::ranges::all_of(all, sharesLast))
        std::ranges::for_each(all, [](Parts& parts) { parts.pop_back(); });
    std::vector<std::string> names;
    names.reserve(all.size());
    for (const Parts& parts : all)
        names.push_back(fmt::to_string(fmt::join(parts, "/")));
    return names;
}

std::string withoutFillers(const std::string& folder, const Run& run) {
    // A label is taken below some folder, so one is put on top.
    const Run stand{.path = "top/" + folder, .labelFillers = run.labelFillers};
    return shortLabel(stand, "top");
}

} // namespace

Contenders findContenders(std::span<const RunPtr> scanned) {
    std::vector<RunPtr> runs = withoutParts(scanned);

    // Of two folders with the same checkpoint, the one with more to show is the original.
    std::vector<RunPtr> richestFirst = runs;
    std::ranges::stable_sort(richestFirst, std::greater(),
                             [](const RunPtr& run) { return std::pair(hasRecordsOfItsOwn(*run), run->modelCount()); });
    Contenders contenders;
    Originals originals;
    std::set<const Run*> copied;
    for (const RunPtr& run : richestFirst) {
        if (takeAsCopies(*run, originals, contenders))
            copied.insert(run.get());
        else
            originals.add(*run);
    }
    std::erase_if(runs, [&](const RunPtr& run) { return copied.contains(run.get()); });
    contenders.runs = std::move(runs);
    return contenders;
}

std::size_t countDistinctModels(const Run& run) {
    // The saves of one moment lie side by side. A copy without counters can lie anywhere, and has the same fingerprint.
    constexpr std::size_t neighbours = 8;
    std::vector<const Checkpoint*> distinct;
    std::map<std::uint64_t, const Checkpoint*> byFingerprint;
    for (const Checkpoint& row : run.checkpoints) {
        if (!isOwnModel(row))
            continue;
        const auto isOriginal = [&](const Checkpoint* other) { return other != &row && isCopyOf(row, *other); };
        const Checkpoint* alike = byFingerprint.try_emplace(row.fingerprint, &row).first->second;
        const auto recent = std::span(distinct).last(std::min(distinct.size(), neighbours));
        if (!isOriginal(alike) && std::ranges::none_of(recent, isOriginal))
            distinct.push_back(&row);
    }
    return distinct.size();
}

std::vector<std::string> nameRuns(std::span<const RunPtr> runs) {
    if (runs.empty())
        return {};
    const std::vector<std::string> folders = foldersOf(runs);
    std::vector<std::string> labels;
    labels.reserve(runs.size());
    for (std::size_t i = 0; i < runs.size(); ++i)
        labels.push_back(withoutFillers(folders[i], *runs[i]));
    // Without its filler, one version of an experiment would be named unlike its siblings.
    FolderIndex parents;
    for (const std::string& label : labels)
        parents.add(parentPath(label), 0);
    for (std::size_t i = 0; i < runs.size(); ++i) {
        if (parents.at(labels[i]) && labels[i] != folders[i] && fileName(labels[i]) != fileName(folders[i]))
            labels[i] = joinPath(labels[i], fileName(folders[i]));
    }
    const bool areDistinct = std::set(labels.begin(), labels.end()).size() == labels.size();
    std::vector<std::string> names = differingParts(areDistinct ? labels : folders);
    for (std::size_t i = 0; i < runs.size(); ++i) {
        if (!runs[i]->name.empty())
            names[i] = runs[i]->name;
        else if (names[i] == "..")
            names[i].clear();
    }
    return names;
}

std::string takeSharedPrefix(std::vector<std::string>& names) {
    constexpr std::size_t shortestWorthTaking = 10;
    if (names.size() < 2)
        return {};
    std::string prefix = names.front();
    for (const std::string& name : names) {
        // Each name keeps at least a character.
        const std::string_view start = std::string_view(name).substr(0, name.size() - 1);
        prefix.erase(std::ranges::mismatch(prefix, start).in1, prefix.end());
    }
    prefix.erase(prefix.find_last_of("_-/") + 1);
    if (prefix.size() < shortestWorthTaking)
        return {};
    for (std::string& name : names)
        name.erase(0, prefix.size());
    return prefix;
}

} // namespace cairn
