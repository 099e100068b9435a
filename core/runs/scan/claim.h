/// Turning a folder's entries into checkpoints that are yet to be read. Only names are looked at.
#pragma once

#include "core/runs/frameworks.h"
#include "core/runs/scan/folder.h"

namespace cairn {

Expectation expectationOf(std::string_view fileName);
Checkpoint fileCheckpoint(std::string path, std::string name, Expectation expectation);

struct FolderFamily {
    const Framework* framework;
    bool isPublished = false; ///< A finished model, which has no training state.
};

/// Whose checkpoint the folder is. Nothing for an ordinary folder.
std::optional<FolderFamily> folderFamily(Folder& folder);
/// The same, going only by the files that lie directly in it.
std::optional<FolderFamily> familyByFiles(const Folder& folder);
/// Takes everything in and below the folder.
Checkpoint claimWholeFolder(Folder& folder, std::string_view family);
/// Takes only the files with standard names, from a folder that also holds other checkpoints or a run's own files.
Checkpoint claimStandardFiles(Folder& folder, std::string_view family);

/// Takes the folder's checkpoint files, folder checkpoints and links to them, and the subfolders that a slash in a
/// metric's name made. Notes the files that may point to one.
void claimCheckpoints(Folder& folder, Run& run);
/// Takes the folder itself if it is a checkpoint, its checkpoints, and those in its `checkpoints` folder.
void claimUsualRun(Folder& folder, Run& run);
/// Whether a folder's name looks like the first part of a checkpoint's, as "epoch=2-val" does.
bool looksLikeNameFragment(std::string_view name);

bool holdsStepFolders(const Folder& folder);
/// Whether it has any of the files that the framework writes only at the top of a run.
bool holdsRunFiles(const Folder& folder, const Framework& framework);

} // namespace cairn
