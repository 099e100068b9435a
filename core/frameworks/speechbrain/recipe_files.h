/// What the files of a SpeechBrain experiment say: its `train_log.txt`, and the copy of its recipe.
#pragma once

#include "core/base/context.h"
#include "core/runs/logs/history.h"
#include "core/runs/naming/metric_names.h"

namespace cairn {

/// By epoch. The lines of a test, which have no epoch of their own, are left out.
History parseRecipeLog(std::string_view text, const Context& context);

struct RecipeKey {
    std::string metric;
    Mode mode;
};

/// The metrics that Python code passes as `min_key`, `max_keys` and so on. Those that choose the checkpoint to
/// evaluate come before those that choose which to keep.
std::vector<RecipeKey> findRecipeKeys(std::string_view code);

} // namespace cairn
