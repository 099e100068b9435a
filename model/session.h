#pragma once

#include "core/ops/check.h"
#include "model/job_lane.h"

#include <map>

namespace cairn {

/// The folders that are open, the runs found in them so far, and what checking has shown.
class Session : public QObject {
    Q_OBJECT

public:
    void open(std::vector<std::string> paths);
    void reload() { open(roots_); }
    void check(std::vector<RunPtr> runs);
    /// Keeps what has been found.
    void stop();

    const std::vector<std::string>& roots() const { return roots_; }
    /// Null for a checkpoint that has not been checked.
    const Verdict* verdictOf(const std::string& path) const;
    const JobLane& scanLane() const { return scanLane_; }
    const JobLane& checkLane() const { return checkLane_; }

Q_SIGNALS:
    void opened();
    /// Replaces any earlier run with the same path.
    void runFound(const cairn::RunPtr& run);
    void checked(const std::vector<cairn::RunCheck>& checks);
    void warned(const QString& message);

private:
    std::vector<std::string> roots_;
    std::map<std::string, Verdict> verdicts_;
    JobLane scanLane_;
    JobLane checkLane_;
};

} // namespace cairn
