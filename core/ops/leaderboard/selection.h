/// Filtering and sorting a leaderboard. Nothing here reads a file, so a front end may call it at each keystroke.
#pragma once

#include "core/ops/leaderboard/leaderboard.h"

namespace cairn {

enum class Relation : std::uint8_t { Equal, Unequal, Less, AtMost, Greater, AtLeast };

/// `NAME OP VALUE`, about a hyperparameter, a metric or a column such as `state`.
struct Condition {
    std::string name;
    Relation relation = Relation::Equal;
    std::string value;
};

/// Throws for a text of any other form.
Condition parseCondition(std::string_view text);

struct RunSelection {
    std::vector<Condition> conditions; ///< A row has to meet them all.
    std::string sortKey;               ///< A name as in a condition, with a "-" in front to reverse; "" for the rank.
};

/// The key's value for a run, or nothing where it has none.
std::optional<Property> valueOf(const LeaderboardRow& row, const std::string& key);
/// The key that a typed name means: itself, or the only one that ends with it, as `optimizer.lr` does with `lr`.
/// Throws where no run has such a value, or several keys fit.
std::string resolveKey(const Leaderboard& board, const std::string& typed);
/// Its name must have been resolved.
bool meets(const LeaderboardRow& row, const Condition& condition);
/// Ranks, and the hyperparameters that differ, stay those of the whole board. Throws as `resolveKey` does.
Leaderboard selectRuns(Leaderboard board, const RunSelection& selection);

} // namespace cairn
