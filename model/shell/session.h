/// The folders that are open, and the runs found in them so far.
#pragma once

#include "model/shell/job_lane.h"

#include <map>
#include <set>

#include <QTimer>

namespace cairn {

class Session : public QObject {
    Q_OBJECT

public:
    explicit Session(Engine& engine);

    /// Archives are extracted first. No paths close all.
    void open(std::vector<std::string> paths);
    /// Scans afresh. The runs stay until the scan has replaced them.
    void reload();
    /// Looks at once for what has changed, as after a change of the window's own.
    void refresh();
    /// Whether changes on the disk are announced once a scan is done. On at first.
    void setFollowing(bool follows);
    void check(std::vector<RunPtr> runs);
    /// Keeps what has been found.
    void stop();

    const std::vector<std::string>& roots() const { return roots_; }
    /// The roots and more paths, without any that lies in another.
    std::vector<std::string> rootsWith(const std::vector<std::string>& more) const;
    /// Those of the roots that have been moved or deleted.
    const std::vector<std::string>& lostRoots() const { return lost_; }
    /// In the order of their paths.
    std::vector<RunPtr> runs() const;
    /// The opened path that holds a run.
    std::string rootOf(const Run& run) const;
    /// What the last check of this run reported, if one was made in this window and the run has not been saved to
    /// since.
    const RunCheck* checkOf(const Run& run) const;
    bool isScanning() const { return scanLane_.isBusy() || unpackLane_.isBusy(); }
    /// Whether a host cannot be reached. Its runs stay as they were, and are scanned again once it is back.
    bool isOffline() const { return isOffline_; }
    bool isRefreshing() const { return isPolling_; }
    const JobLane& unpackLane() const { return unpackLane_; }
    const JobLane& scanLane() const { return scanLane_; }
    const JobLane& checkLane() const { return checkLane_; }

Q_SIGNALS:
    /// Other paths than before.
    void opened();
    void unpacked(const QString& news);
    /// Any of them has come, changed or gone.
    void runsChanged();
    /// The same for what happens on the disk after a scan.
    void diskChanged(const cairn::RunChanges& changes);
    void checked();
    void offlineChanged();
    void warned(const QString& message);

private:
    void openAsTheyAre(std::vector<std::string> paths);
    void runScan(const std::vector<std::string>& roots, const JobLane::Job& job);
    void endScan(const std::set<std::string>& found, const Watching& watching, const LeasePtr& watch);
    void takeErrors(const std::vector<Error>& errors);
    void apply(const RunChanges& changes);
    void follow(bool pollsFirst);

    std::vector<std::string> roots_;
    std::vector<std::string> lost_;
    std::map<std::string, RunPtr> runs_;
    std::map<std::string, RunCheck> checks_; ///< By the run's path.
    LeasePtr watch_;
    bool follows_ = true;
    bool isPolling_ = false;
    bool isOffline_ = false;
    QTimer reconnecting_;
    JobLane unpackLane_;
    JobLane scanLane_;
    JobLane watchLane_;
    JobLane checkLane_;
};

} // namespace cairn
