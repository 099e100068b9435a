/// Following runs while they are being written.
#pragma once

#include "core/base/context.h"
#include "core/runs/scan/scan.h"
#include "core/runs/scan/scan_memory.h"

#include <chrono>

namespace cairn {

struct RunChanges {
    std::vector<RunPtr> changed;   ///< New ones too.
    std::vector<std::string> gone; ///< Paths of runs.
    std::vector<std::string> lost; ///< Those of the watched paths that are not there now.

    bool isEmpty() const { return changed.empty() && gone.empty(); }
};

/// Follows some paths while training writes to them. For one thread at a time.
class RunWatch {
public:
    RunWatch(std::vector<std::string> paths, const Frameworks& frameworks)
        : paths_(std::move(paths)), frameworks_(frameworks) {}

    /// A path that is not there is one of the result's errors, and is looked for again later.
    ScanResult scan(const std::function<void(RunPtr)>& onRun, const Context& context);
    /// Since the last scan or poll. It needs no events, and reads only the files that have changed.
    RunChanges poll(const Context& context);
    /// Polls after each event and every few seconds, until the job is stopped. It rests ten times as long as it
    /// works, which spares a large tree's file server.
    [[noreturn]] void follow(const std::function<void(RunChanges)>& onChanges, const Context& context);

private:
    std::vector<std::string> paths_;
    const Frameworks& frameworks_;
    ScanMemory memory_;
    FileDependencies roots_;
    std::map<std::string, RunPtr> runs_;
    bool isInterrupted_ = false;
};

} // namespace cairn
