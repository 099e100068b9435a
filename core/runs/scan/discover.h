/// The first stage of a scan, which finds runs by the names of their files.
#pragma once

#include "core/base/context.h"
#include "core/base/error.h"
#include "core/runs/run.h"

#include <span>

namespace cairn {

class Folder;
class Frameworks;
struct Framework;

/// A run whose files are named but not yet read.
struct FoundRun {
    Run run;
    /// Where only some checkpoints were asked for, their paths in the run and as they were typed. The others are
    /// there because a checkpoint's scores and record depend on its neighbours.
    std::map<std::string, std::string> wanted;
};

using FolderVisitor = std::function<void(const Folder&)>;

Run emptyRun(const std::string& path, const Framework& framework, const Frameworks& frameworks);

/// Whether the file is a shard index or a rank's chunks, which mean nothing without the rest of their folder.
bool standsForFolder(std::string_view path);

/// Walks the paths, without opening any file, and hands over each run as it is found. Throws for a path that is
/// not there. Returns the folders that could not be listed. `onFolder` sees each folder before its run is claimed.
std::vector<Error> discoverRuns(std::span<const std::string> paths, const Frameworks& frameworks,
                                const Context& context, const std::function<void(FoundRun)>& onRun,
                                const FolderVisitor& onFolder = {});

} // namespace cairn
