#include "model/shell/selection.h"

#include "core/base/display.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <set>

namespace cairn {
namespace {

constexpr std::size_t leadersInColor = 5;

} // namespace

Subject subjectOf(const RunEntry& entry) {
    const RunPtr& run = entry.row.run;
    if (run->checkpoints.empty())
        return {run};
    try {
        return {run, chooseWithin(run).checkpoint};
    } catch (const Error& error) {
        return {run, entry.notable, {error.what()}};
    }
}

Selection::Selection(const Board& board) : board_(board) {
    connect(&board, &Board::changed, this, &Selection::follow);
}

void Selection::set(std::vector<Pick> picks, std::optional<Pick> current) {
    if (!current && !picks.empty())
        current = picks.back();
    if (picks == picks_ && current == current_)
        return;
    picks_ = std::move(picks);
    current_ = picks_.empty() ? std::nullopt : std::move(current);
    follow();
    Q_EMIT moved();
}

bool Selection::select(const std::string& path) {
    for (const RunEntry& entry : board_.standings().entries) {
        const bool isCheckpoint = entry.run().find(path) != nullptr;
        if (isCheckpoint || entry.path() == path) {
            set({{entry.path(), isCheckpoint ? path : ""}});
            return true;
        }
    }
    return false;
}

void Selection::step(int by) {
    const RunEntry* entry = focusRun();
    const Checkpoint* now = focusCheckpoint();
    if (entry == nullptr || now == nullptr)
        return;
    const std::vector<Checkpoint>& all = entry->run().checkpoints;
    if (const std::ptrdiff_t next = now - all.data() + by; next >= 0 && next < std::ssize(all))
        set({{entry->path(), all[static_cast<std::size_t>(next)].path}});
}

void Selection::setHovered(const std::string& run) {
    if (std::exchange(hovered_, run) != run)
        Q_EMIT hoverChanged();
}

void Selection::follow() {
    const Standings& standings = board_.standings();
    const std::set<const RunEntry*> visible(standings.shown.begin(), standings.shown.end());
    shown_ = picks_;
    std::erase_if(shown_, [&](const Pick& pick) {
        const RunEntry* entry = standings.find(pick.run);
        return !visible.contains(entry) || (!pick.checkpoint.empty() && entry->shownAt(pick.checkpoint) == nullptr);
    });
    // The leaders of a scan that is still under way have no claim to their colours.
    if (!standings.isInspected && picks_.empty())
        colors_.clear();
    assignColors();
    Q_EMIT changed();
}

void Selection::assignColors() {
    std::set<std::string_view> picked;
    for (const Pick& pick : shown_)
        picked.insert(pick.run);
    colored_.clear();
    std::size_t place = 0;
    for (const RunEntry* entry : board_.standings().trainings()) {
        if (picked.contains(entry->path()) || (picked.size() < 2 && place < leadersInColor))
            colored_.push_back(entry->path());
        ++place;
    }
    std::array<int, colorCount> uses{};
    std::vector<const std::string*> waiting;
    for (const std::string& run : colored_) {
        const auto known = colors_.find(run);
        if (known != colors_.end() && (uses.at(known->second) == 0 || colored_.size() > uses.size()))
            ++uses.at(known->second);
        else
            waiting.push_back(&run);
    }
    // Of the colours that are free now, the one that the fewest other runs would want back is taken.
    std::array<int, colorCount> owners{};
    for (const auto& [run, color] : colors_)
        ++owners.at(color);
    for (const std::string* run : waiting) {
        const auto demand = [&](int color) { return std::pair(uses.at(color), owners.at(color)); };
        int color = 0;
        for (int other = 1; other < colorCount; ++other)
            color = demand(other) < demand(color) ? other : color;
        colors_[*run] = color;
        ++uses.at(color);
        ++owners.at(color);
    }
}

int Selection::colorOf(std::string_view run) const {
    const auto found = colors_.find(run);
    return found != colors_.end() && std::ranges::find(colored_, run) != colored_.end() ? found->second : faint;
}

const RunEntry* Selection::focusRun() const {
    const Standings& standings = board_.standings();
    if (current_)
        return standings.find(current_->run);
    const std::vector<const RunEntry*> trainings = standings.trainings();
    if (!trainings.empty())
        return trainings.front();
    return standings.shown.empty() ? nullptr : standings.shown.front();
}

const Checkpoint* Selection::focusCheckpoint() const {
    const RunEntry* entry = focusRun();
    if (entry == nullptr)
        return nullptr;
    return current_ && !current_->checkpoint.empty() ? entry->run().find(current_->checkpoint) : entry->notable;
}

std::vector<const RunEntry*> Selection::scope() const {
    const Standings& standings = board_.standings();
    std::set<std::string_view> picked;
    for (const Pick& pick : picks_)
        picked.insert(pick.run);
    std::vector<const RunEntry*> runs = standings.shown;
    std::erase_if(runs, [&](const RunEntry* entry) { return !picked.contains(entry->path()); });
    const bool hasGone =
        std::ranges::any_of(picked, [&](std::string_view run) { return standings.find(run) == nullptr; });
    return runs.empty() && !hasGone ? standings.shown : runs;
}

std::vector<Subject> Selection::subjects() const {
    std::vector<Subject> all;
    if (const RunEntry* entry = current_ ? nullptr : focusRun())
        all.push_back(subjectOf(*entry));
    for (const Pick& pick : shown_) {
        const RunEntry& entry = *board_.standings().find(pick.run);
        all.push_back(pick.checkpoint.empty() ? subjectOf(entry)
                                              : Subject{entry.row.run, entry.shownAt(pick.checkpoint)});
    }
    return all;
}

std::string Selection::describe() const {
    const Standings& standings = board_.standings();
    std::size_t runs = 0;
    std::uint64_t bytes = 0;
    for (const Pick& pick : shown_) {
        const RunEntry& entry = *standings.find(pick.run);
        runs += pick.checkpoint.empty() ? 1 : 0;
        bytes += pick.checkpoint.empty() ? entry.row.bytes : entry.shownAt(pick.checkpoint)->bytes;
    }
    const std::string checkpoints = formatCount(shown_.size() - runs, "checkpoint");
    if (runs > 0)
        return fmt::format("{}{}, {}", formatCount(runs, "run"), runs < shown_.size() ? " and " + checkpoints : "",
                           formatBytes(bytes));
    if (!shown_.empty())
        return fmt::format("{}, {}", checkpoints, formatBytes(bytes));
    const std::vector<const RunEntry*> trainings = standings.trainings();
    for (const RunEntry* entry : trainings)
        bytes += entry->row.bytes;
    const auto total = static_cast<std::size_t>(std::ranges::count_if(standings.entries, &RunEntry::isTraining));
    const std::string part = trainings.size() < total ? fmt::format("{} of ", trainings.size()) : "";
    return fmt::format("{}{}, {}", part, formatCount(total, "run"), formatBytes(bytes));
}

std::vector<std::string> Selection::paths() const {
    const Standings& standings = board_.standings();
    std::vector<std::string> all;
    for (const Pick& pick : shown_) {
        const std::string& home = standings.find(pick.run)->run().home;
        const auto isAtHome = [&](const RunEntry& entry) { return entry.run().home == home; };
        const bool ownsHome = pick.checkpoint.empty() && home == parentPath(pick.run) &&
                              std::ranges::count_if(standings.entries, isAtHome) == 1;
        all.push_back(ownsHome ? home : pick.path());
    }
    return all;
}

bool Selection::isAllPinned() const {
    return !shown_.empty() && std::ranges::all_of(shown_, [&](const Pick& pick) {
        const RunEntry& entry = *board_.standings().find(pick.run);
        return (pick.checkpoint.empty() ? entry.run().pin : entry.shownAt(pick.checkpoint)->pin).has_value();
    });
}

} // namespace cairn
