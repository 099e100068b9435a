/// The file by which Megatron-LM and verl find the step to resume from.
#pragma once

#include "core/runs/framework.h"

namespace cairn {

/// The folder in which the run's step folders lie.
std::string folderOfSteps(const Run& run);
/// Warns where the pointer holds no step, or one of which there is no model.
void checkIterationPointer(Run& run, const Context& context);

/// The hooks by which a repair points it at the newest step that can resume.
std::vector<std::string> iterationPointersOf(const Run& run, const Context& context);
std::optional<RecordEdit> repairIterationPointer(const std::string& path, const Run& run, const Context& context);

} // namespace cairn
