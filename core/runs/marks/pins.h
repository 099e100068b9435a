/// Reading the pins that keep checkpoints and runs from being removed. docs/pins.md describes the format.
#pragma once

#include "core/base/context.h"
#include "core/runs/run.h"

namespace cairn {

class ScanCache;

struct StoredPin {
    std::string file;
    std::string path; ///< The real path of what it pins.
    std::string note;
    std::string other; ///< After a rename, what the same file pins as well.
};

/// Where a folder keeps the pins of what lies in it.
std::string pinFolderOf(const std::string& host);
/// `relative` leads from the host to what is pinned.
std::string pinText(const std::string& host, const std::string& relative, const std::string& note,
                    const Context& context);

/// The pins on a path and on the folders that hold it, the nearest first. One that cannot be read may pin anything
/// beside it, and so counts.
std::vector<StoredPin> pinsOver(const std::string& path, ScanCache& cache, const Context& context);
/// Sets the `pin` of the run and of its checkpoints.
void markPinned(Run& run, ScanCache& cache, const Context& context);
/// Throws `Denied` where the path is pinned now, or lies in a run that is.
void requireUnpinned(const std::string& path, ScanCache& cache, const Context& context);

} // namespace cairn
