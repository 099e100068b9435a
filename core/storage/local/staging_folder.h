/// Building a folder out of sight, so that it appears whole or not at all.
#pragma once

#include <string>

namespace cairn {

/// A hidden folder that one process fills, and then renames. Its name tells the machine and the process, so rivals for
/// the same result never share one, with or without locks. It goes with this object unless it has been renamed.
class StagingFolder {
public:
    /// First clears what rivals with the same `prefix` left when they died.
    StagingFolder(std::string parent, std::string prefix);
    StagingFolder(const StagingFolder&) = delete;
    StagingFolder& operator=(const StagingFolder&) = delete;
    ~StagingFolder();

    const std::string& path() const { return path_; }
    /// For when this one has been renamed, and the work of every rival has become useless.
    void discardRivals() const;

private:
    void discard(const std::string& name) const;

    std::string parent_;
    std::string prefix_;
    std::string path_;
};

} // namespace cairn
