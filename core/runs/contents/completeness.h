/// Finding the shards, ranks and files that a folder checkpoint lacks.
#pragma once

#include "core/base/context.h"
#include "core/runs/contents/contents.h"

namespace cairn {

/// A folder checkpoint whose files are open, while it is checked for those that are not there.
class SaveCheck {
public:
    SaveCheck(const Checkpoint& checkpoint, Contents& contents, const Context& context);

    const Checkpoint& checkpoint() const { return checkpoint_; }
    Contents& contents() const { return contents_; }
    const Context& context() const { return context_; }
    bool has(const std::string& path) const { return paths_.contains(path); }
    /// Adds a problem, once for each path. `detail` says why the file is needed.
    void noteMissing(const std::string& path, std::string_view detail);
    std::size_t missingCount() const { return missing_.size(); }

private:
    const Checkpoint& checkpoint_;
    Contents& contents_;
    const Context& context_;
    std::set<std::string> paths_;
    std::set<std::string> missing_;
};

/// Notes what the folder lacks. An index decides what its shards hold, so this also marks their leftovers.
void completeFolder(const Checkpoint& checkpoint, const Frameworks& frameworks, Contents& contents,
                    const Context& context);

/// A sentence on the files that resuming needs and the checkpoint lacks, or "".
std::string describeLackToResume(const Checkpoint& checkpoint, const Contents& contents, const Frameworks& frameworks);

} // namespace cairn
