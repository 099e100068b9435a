/// Finding and reading the runs below some paths.
#pragma once

#include "core/base/context.h"
#include "core/base/error.h"
#include "core/runs/ranking/ranking.h"

#include <span>

namespace cairn {

class Frameworks;
class ScanMemory;

struct ScanResult {
    std::vector<RunPtr> runs;
    std::vector<Error> errors; ///< Folders that could not be listed.
};

struct ScanOptions {
    RankOptions ranking;
    /// Called on the scanning thread as rows become known. A large run comes several times, with `isComplete`
    /// set on the last.
    std::function<void(RunPtr)> onRun;
    ScanMemory* memory = nullptr; ///< For a scan that will be repeated.
    bool listsEmptyRuns = false;  ///< Those that have a log, and no checkpoint.
    bool recallsChecks = true;    ///< Off for whatever must read the bytes itself before it acts.
};

/// Finds and reads the runs in and below the paths, on all cores, and writes nothing. A bad file becomes a row that
/// says why. Throws where the ranking options fit nothing. Progress counts files, and its total grows while folders are
/// still being walked.
ScanResult scan(std::span<const std::string> paths, const Frameworks& frameworks, const ScanOptions& options,
                const Context& context);
ScanResult scan(const std::string& path, const Frameworks& frameworks, const ScanOptions& options,
                const Context& context);

} // namespace cairn
