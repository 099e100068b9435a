/// What lets a repeated scan read only the files that have changed.
#pragma once

#include "core/base/context.h"
#include "core/runs/run.h"
#include "core/storage/watch/file_dependencies.h"

#include <mutex>
#include <set>

namespace cairn {

class Frameworks;

/// What a scan read, so that the next one reads only what has changed. Recalling is safe from several threads.
class ScanMemory {
public:
    /// As `readCheckpoint`. A file that ends early and was written moments ago counts as incomplete, not as damaged.
    bool read(Checkpoint& checkpoint, const Frameworks& frameworks, const Context& context);
    void read(Dump& dump, const Context& context);
    /// The same object as last time, unless the run's rows or anything that `complete` looked at have changed.
    RunPtr complete(const Run& run, const std::function<RunPtr(const Context&)>& complete, const Context& context);
    /// For the folders that a scan lists. Each call starts afresh.
    FileDependencies& startWalk() { return walk_ = {}; }

    /// Looks at every path, and returns whether a new scan could differ from the last.
    bool forgetChanged(const Context& context);
    /// Those that were listed, or that hold a file which was read.
    std::set<std::string> folders() const;

private:
    template <class Result>
    struct Known {
        FileDependencies seen;
        Result result;
    };
    struct Row {
        Checkpoint checkpoint;
        std::string claim; ///< The family and the files that it had before it was read.
        bool deservesRow = false;
    };
    struct Completed {
        std::string rows;
        RunPtr run;
    };

    template <class Result, class Read>
    Result recall(std::map<std::string, Known<Result>>& known, const std::string& key, Read read,
                  const Context& context);

    std::mutex mutex_;
    FileDependencies walk_;
    std::map<std::string, Known<Row>> checkpoints_;
    std::map<std::string, Known<Dump>> dumps_;
    std::map<std::string, Known<Completed>> runs_;
    std::map<std::string, std::uint64_t> readings_; ///< How often each row has been read, by path.
};

} // namespace cairn
