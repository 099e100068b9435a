#include "core/runs/ranking/leaderboard.h"

#include "core/base/text.h"
#include "core/runs/ranking/ranking.h"

#include <set>

namespace cairn {
namespace {

/// Such values differ between any two runs, and explain nothing.
bool isBookkeeping(std::string_view name) {
    const auto parts = words(name);
    return !parts.empty() && (isOneOf(parts.back(), {"dir", "dirpath", "path", "folder", "timestamp"}) ||
                              isOneOf(name, {"run_name", "exp_name", "experiment_name"}));
}

bool varies(const Variation& variation, std::span<const Configuration> configurations) {
    std::set<std::string> texts;
    std::set<std::string_view> families;
    for (std::size_t i = 0; i < configurations.size(); ++i) {
        if (variation.values[i] != nullptr) {
            texts.insert(variation.values[i]->text());
            families.insert(configurations[i].family);
        }
    }
    for (std::size_t i = 0; i < configurations.size(); ++i) {
        if (variation.values[i] == nullptr && !configurations[i].properties->empty() &&
            families.contains(configurations[i].family))
            return true;
    }
    return texts.size() > 1;
}

} // namespace

std::vector<Standing> rankRuns(std::span<const RunPtr> runs) {
    std::map<std::pair<std::string, Mode>, std::vector<Standing>> byRanking;
    std::vector<Standing> unscored;
    for (const RunPtr& run : runs) {
        if (const Checkpoint* best = findBestScore(*run).checkpoint)
            byRanking[{run->monitor, run->mode.value_or(Mode::Min)}].push_back(
                {run, best, best->score(run->monitor).value_or(0)});
        else
            unscored.push_back({run});
    }
    std::vector<std::vector<Standing>> groups;
    for (auto& [ranking, group] : byRanking) {
        std::ranges::stable_sort(
            group, [mode = ranking.second](double a, double b) { return isBetter(a, b, mode); }, &Standing::score);
        for (std::size_t i = 0; i < group.size(); ++i)
            group[i].place = i > 0 && group[i].score == group[i - 1].score ? group[i - 1].place : i + 1;
        groups.push_back(std::move(group));
    }
    std::ranges::stable_sort(groups, std::greater(), &std::vector<Standing>::size);
    groups.push_back(std::move(unscored));
    std::vector<Standing> standings;
    for (const auto& group : groups)
        standings.insert(standings.end(), group.begin(), group.end());
    return standings;
}

std::vector<Variation> findVariations(std::span<const Configuration> configurations) {
    std::vector<Variation> all;
    std::map<std::string_view, std::size_t> indexOf;
    for (std::size_t i = 0; i < configurations.size(); ++i) {
        for (const Property& property : *configurations[i].properties) {
            const auto [found, isNew] = indexOf.try_emplace(property.name, all.size());
            if (isNew)
                all.push_back({property.name, std::vector<const Property*>(configurations.size())});
            all[found->second].values[i] = &property;
        }
    }
    std::erase_if(all, [&](const Variation& variation) { return !varies(variation, configurations); });
    std::ranges::stable_sort(all, {}, [](const Variation& variation) {
        return std::pair(isBookkeeping(variation.name), std::ranges::count(variation.values, nullptr));
    });
    return all;
}

} // namespace cairn
