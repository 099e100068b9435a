/// Plans as the window shows them. The functions wait for the engine, so they run on a lane.
#pragma once

#include "model/shell/changes.h"
#include "model/shell/outline_model.h"

namespace cairn {

struct Proposal {
    Outline outline; ///< Two columns.
    QString summary;
    Changes::Work work; ///< Null where there is nothing to do.
};

using Proposer = std::function<Proposal(const JobLane::Job&)>;

Proposal proposeRepair(const std::string& folder, const JobLane::Job& job);
Proposal proposeRemoval(const std::vector<std::string>& paths, bool isPermanent, const JobLane::Job& job);
Changes::Work pinWork(const std::vector<std::string>& paths, const std::string& note);
Changes::Work unpinWork(const std::vector<std::string>& paths);
/// A row for each change, the newest first, with its steps below it.
Outline trashOutline(const Trash& trash);
/// Reverses these changes and no others, starting from the last.
Changes::Work undoWork(const std::vector<ChangeId>& changes);
/// Of the change that is next under any of the folders.
Proposal proposeUndo(const std::vector<std::string>& folders, const JobLane::Job& job);
/// Lists the trash, and offers to delete what is listed.
Proposal proposePurge(const std::vector<std::string>& folders, const JobLane::Job& job);

} // namespace cairn
