/// Turning a folder's entries into checkpoints that are yet to be read. Only names are looked at.
#pragma once

#include "core/runs/run.h"
#include "core/runs/scan/folder.h"

namespace cairn {

Expectation expectationOf(std::string_view fileName);
Checkpoint fileCheckpoint(std::string path, std::string name, Expectation expectation);

/// The family of a folder that is one checkpoint, such as "deepspeed". Empty for a published model, which has no
/// training state; nothing for an ordinary folder.
std::optional<std::string_view> folderFamily(Folder& folder);
/// Takes everything in and below the folder.
Checkpoint claimWholeFolder(Folder& folder, std::string_view family);
/// Takes only the files with standard names, from a folder that also holds other checkpoints or a run's own files.
Checkpoint claimStandardFiles(Folder& folder, std::string_view family);

/// Takes the folder's checkpoint files, folder checkpoints and links to them, and the subfolders that a slash in a
/// metric's name made. Notes the files that may point to one.
void claimCheckpoints(Folder& folder, Run& run);
/// Whether a folder's name looks like the first part of a checkpoint's, as "epoch=2-val" does.
bool looksLikeNameFragment(std::string_view name);

bool holdsStepFolders(const Folder& folder);
/// The labels or the tokenizer, which OpenSLU writes once for a run and never into a step's folder.
bool holdsOpenSluRunFiles(const Folder& folder);

} // namespace cairn
