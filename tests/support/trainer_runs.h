/// Copies of the runs that real trainers wrote, and what Cairn makes of them.
#pragma once

#include "core/runs/run.h"
#include "tests/support/saves.h"

namespace cairn::test {

/// A scratch copy of a folder of `tests/fixtures/runs`.
class RunCopy {
public:
    explicit RunCopy(const std::string& name) : folder_(scratch_.copy(fixture("runs/" + name), "run")) {}

    std::string path(const std::string& relative = {}) const;
    /// The first run at or below the folder. It is read anew each time.
    RunPtr run(const std::string& relative = {}) const;
    /// The places in the first run, from 0 and oldest first, of the checkpoints that a prune would remove.
    std::vector<int> placesRemovedBy(const PruneRules& rules) const;
    void prune(const PruneRules& rules) const;

private:
    Scratch scratch_;
    std::string folder_;
};

/// Throws where the run has none of that name.
const Checkpoint& rowNamed(const Run& run, std::string_view name);
/// The names that an export gives its tensors, between spaces.
std::string exportedNames(const Checkpoint& checkpoint);

} // namespace cairn::test
