/// Runs what writes to the disk, one job at a time. A job that is stopped still reports how it ended.
#pragma once

#include "model/shell/job_lane.h"

namespace cairn {

struct ChangeOutcome {
    std::string message;
    std::vector<ChangeId> undoable; ///< Its changes in the trash, oldest first.
    std::string written;            ///< A path to show in the file manager, or "".
    bool fillsTrash = false;
    bool hasFailed = false;
};

class Changes : public QObject {
    Q_OBJECT

public:
    using Work = std::function<ChangeOutcome(const JobLane::Job&)>;

    explicit Changes(Engine& engine) : lane_(engine) {}

    /// Refuses, through `finished`, while another is running.
    void start(Work work);
    void stop() { stop_.request_stop(); }
    Engine& engine() const { return lane_.engine(); }
    const JobLane& lane() const { return lane_; }

Q_SIGNALS:
    void finished(const cairn::ChangeOutcome& outcome);

private:
    std::stop_source stop_;
    JobLane lane_;
};

} // namespace cairn
