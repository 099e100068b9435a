/// Sorting a run's checkpoints into those that one log can speak for.
#pragma once

#include "core/runs/run.h"

#include <set>

namespace cairn {

/// A series, together with the `best.pt` and `last.pt` that can only be of the same model.
struct Training {
    std::vector<Checkpoint*> rows;
    std::set<std::string> ownWords; ///< In its names and in no other training's, such as "fold" with "2".
    bool isInDoubt = false;         ///< A number in its names may tell models apart.
    bool hasNamesakes = false;      ///< Another's names differ from its own only in their numbers.
};

std::vector<Training> trainingsOf(Run& run);
/// Whether it has a name such as `best.pt` or `model.pt`, and so belongs to no numbered series.
bool standsApart(const Checkpoint& checkpoint);
/// Whether the log's name has a word that is the training's own.
bool isNamedAfter(std::string_view logPath, const Training& training);
/// Whether the log's name and the training's give different folds, seeds or architectures.
bool namesAnotherModel(std::string_view logPath, const Training& training);

} // namespace cairn
