/// The folders that are open, the runs found in them so far, and what checking has shown.
#pragma once

#include "model/shell/job_lane.h"

#include <map>

namespace cairn {

class Session : public QObject {
    Q_OBJECT

public:
    explicit Session(Engine& engine);

    /// Archives are extracted first.
    void open(std::vector<std::string> paths);
    void reload() { openAsTheyAre(roots_); }
    /// Whether changes on the disk are announced once a scan is done. On at first.
    void setFollowing(bool follows);
    void check(std::vector<RunPtr> runs);
    /// Keeps what has been found.
    void stop();

    const std::vector<std::string>& roots() const { return roots_; }
    /// Null for a checkpoint that has not been checked since it last changed.
    const Verdict* verdictOf(const Checkpoint& checkpoint) const;
    const JobLane& unpackLane() const { return unpackLane_; }
    const JobLane& scanLane() const { return scanLane_; }
    const JobLane& checkLane() const { return checkLane_; }

Q_SIGNALS:
    void opened();
    void unpacked(const QString& news);
    /// Replaces any earlier run with the same path.
    void runFound(const cairn::RunPtr& run);
    void runsChanged(const cairn::RunChanges& changes);
    void checked(const std::vector<cairn::RunCheck>& checks);
    void warned(const QString& message);

private:
    void openAsTheyAre(std::vector<std::string> paths);
    void follow(const LeasePtr& watch);

    std::vector<std::string> roots_;
    bool follows_ = true;
    std::map<std::pair<std::string, std::int64_t>, Verdict> verdicts_; ///< By path and modification time.
    JobLane unpackLane_;
    JobLane scanLane_;
    JobLane watchLane_;
    JobLane checkLane_;
};

} // namespace cairn
