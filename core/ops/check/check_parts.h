/// Splitting one check among the tasks of a job array, and joining what they find.
#pragma once

#include "core/ops/check/check.h"

namespace cairn {

struct CheckPart {
    std::size_t index = 0;
    std::size_t count = 1;
};

/// Reads "I/N".
CheckPart parseCheckPart(std::string_view text);

/// All that one task found, and what it takes to join that with the others'.
struct PartialCheck {
    CheckPart part;
    std::vector<std::string> scanned; ///< The paths that were asked for.
    std::vector<RunCheck> checks;     ///< Of every run, with the verdicts of this part alone.
    std::vector<Error> errors;        ///< Folders that could not be listed.
};

/// Tasks that see the same files share them out in the same way, by their bytes. A checkpoint is never split.
std::vector<RunCheck> checkPartOf(std::span<const RunPtr> runs, CheckPart part, const Context& context);
/// As if one task had checked it all. `names` are those of the parts' files. Throws where a part is missing, repeated
/// or of another check, and where a checkpoint fell to no part, since the tasks saw different files.
PartialCheck joinParts(std::vector<PartialCheck> parts, std::span<const std::string> names);

} // namespace cairn
