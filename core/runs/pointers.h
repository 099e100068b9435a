/// Small text files that name a checkpoint, such as MMEngine's `last_checkpoint` and DeepSpeed's `latest`.
#pragma once

#include "core/base/context.h"
#include "core/runs/run.h"

#include <unordered_map>

namespace cairn {

class Frameworks;
struct Framework;

/// Goes by the name alone.
bool mayBePointer(std::string_view fileName, const Frameworks& frameworks);

/// Finds the checkpoints that recorded paths stand for. A path may be relative to a folder that nobody recorded, or
/// lead to where the run was before it moved, so the one whose end fits best counts as well as the one that it leads
/// to.
class CheckpointFinder {
public:
    /// Where a checkpoint may lie of which only the name fits.
    enum class Reach : std::uint8_t { Below, Anywhere };

    /// The run's checkpoints must stay in place while this lives.
    void add(const Run& run);

    /// `folder` holds the record.
    std::vector<const Checkpoint*> namedBy(std::string_view recordedPath, const std::string& folder, Reach reach,
                                           const Context& context) const;
    /// Reads the file. A bare number stands for the checkpoints below its folder that have that counter.
    std::vector<const Checkpoint*> targetsOf(const std::string& pointerPath, const Context& context) const;

private:
    const std::string& realPathOf(const Checkpoint& row, const Context& context) const;

    mutable std::unordered_map<const Checkpoint*, std::string> realPaths_;
    std::unordered_multimap<std::string_view, const Checkpoint*> byName_;
    std::unordered_multimap<std::int64_t, const Checkpoint*> byCounter_;
};

/// The files that list a run's checkpoints, and that a prune rewrites. They are no pointers, whatever they are called.
std::vector<std::string> recordsKeptTrue(const Run& run, const Framework& framework, const Context& context);
/// Adds what the run's pointer files and links name to its `mentions`.
void readPointers(Run& run, const Framework& framework, const Context& context);

} // namespace cairn
