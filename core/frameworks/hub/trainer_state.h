/// Reading the Trainer's state without the middle of its history, which every checkpoint of a run repeats.
#pragma once

#include "core/document/document.h"

namespace cairn {

/// The state, whose `log_history` has at least every row of its first and of its last step. A state that was written
/// after training comes whole, since it may be of an earlier step's weights.
DocumentPtr readStateWithEndsOfHistory(const std::string& path, const Context& context);

/// The Trainer logs this row when training ends. What follows comes from the script's own calls of `evaluate`.
bool isTrainingSummary(Value row);

} // namespace cairn
