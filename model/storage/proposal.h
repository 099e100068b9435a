/// Plans as the window shows them. The functions read files, so they run on a lane.
#pragma once

#include "core/runs/run.h"
#include "model/shell/changes.h"
#include "model/shell/outline_model.h"

namespace cairn {

struct Proposal {
    Outline outline; ///< Two columns.
    QString summary;
    Changes::Work work; ///< Null where there is nothing to do.
};

Proposal proposeRepair(const std::string& folder, const Context& context);
/// Reverses these changes and no others, starting from the last.
Changes::Work undoWork(const std::vector<ChangeId>& changes);
/// Of the change that is next under any of the folders.
Proposal proposeUndo(const std::vector<std::string>& folders, const Context& context);
/// Lists the trash, and offers to delete what is listed.
Proposal proposePurge(const std::vector<std::string>& folders, const Context& context);

enum class OutputKind : std::uint8_t { Export, Resave, Average };

struct Selected {
    RunPtr run;
    const Checkpoint* checkpoint;
};

/// What was typed and ticked in a dialog, by the name of the command line's flag. A ticked box has any text.
using OutputForm = std::map<std::string, std::string>;

/// With several checkpoints to export or resave, the output is a folder in which each gets its own name.
Proposal proposeOutput(OutputKind kind, const std::vector<Selected>& selection, const OutputForm& form,
                       const Context& context);
std::string suggestOutput(OutputKind kind, const std::vector<Selected>& selection);

} // namespace cairn
