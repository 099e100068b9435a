/// Giving a run's checkpoints what their names say.
#pragma once

#include "core/runs/run.h"

#include <functional>

namespace cairn {

/// By the first of the run's patterns that fits, or else by the labels in the name.
NameFields fieldsOf(const Checkpoint& checkpoint, const Run& run, std::span<const std::string> knownMetrics = {});
/// Fills in what the checkpoint's contents did not give. A score of zero is left out, since that is what
/// Lightning prints for a metric that was never logged.
void applyName(Checkpoint& checkpoint, const NameFields& fields);
/// The name with each of its numbers replaced by what `replacement` gives for that number's index.
std::string replaceNumbers(std::string_view name, const NameFields& fields,
                           const std::function<std::string(std::size_t index)>& replacement);

} // namespace cairn
