/// How the two programs answer signals. A library leaves them to its host.
#pragma once

#include <stop_token>

namespace cairn {

/// The exit code of a program that was stopped.
constexpr int stoppedExitCode = 130;

/// Turns Ctrl-C, SIGTERM and SIGHUP into a stop request, though not a SIGHUP under `nohup`. A process that does not
/// answer it, such as one that waits for a full pipe, is ended two seconds after its last `CleanupPending` has gone.
/// A second Ctrl-C ends it at once. A write beyond `ulimit -f` fails, and no longer kills. Call it once.
std::stop_token stopOnSignals();

/// While one lives, the process has files to put back or delete before a signal may end it.
class CleanupPending {
public:
    CleanupPending();
    CleanupPending(const CleanupPending&) = delete;
    CleanupPending& operator=(const CleanupPending&) = delete;
    ~CleanupPending();
};

/// A write to a closed socket then fails, and does not end the process. Other threads are left as they are.
void ignoreBrokenPipesOnThisThread();

} // namespace cairn
