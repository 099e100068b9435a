/// What loading a pickle in Python would refuse, or would run.
#pragma once

#include "core/document/document.h"

namespace cairn {

/// The classes and functions in a document for which `torch.load(weights_only=True)` would refuse it.
std::vector<std::string_view> refusedGlobals(const Document& document);
/// Whether an unrestricted load would hand control to this global: to run a command, evaluate code or touch files.
/// A list of the known ones, so a clean result is no proof of safety.
bool runsCommands(std::string_view global);

/// Whether `torch.load(weights_only=True)` knows this class or function.
bool isAcceptedGlobal(std::string_view global);

} // namespace cairn
