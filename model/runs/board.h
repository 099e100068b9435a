/// Keeps the standings up to date with the session's runs and the user's query.
#pragma once

#include "model/runs/standings.h"
#include "model/shell/session.h"

#include <QTimer>

namespace cairn {

class Board : public QObject {
    Q_OBJECT

public:
    explicit Board(const Session& session);

    const Standings& standings() const { return *standings_; }
    const StandingsPtr& sharedStandings() const { return standings_; }
    const RunQuery& query() const { return query_; }
    void setQuery(RunQuery query);
    bool isBusy() const { return delay_.isActive() || arranging_.isBusy() || reading_.isBusy(); }
    void stop() { reading_.cancel(); }
    const JobLane& readingLane() const { return reading_; }

Q_SIGNALS:
    void changed();

private:
    using Known = std::map<std::string, LeaderboardRow>;

    void startOver();
    void arrangeSoon();
    void arrange();
    void show(StandingsPtr standings);
    /// Those of the trainings that have changed since they were last read.
    std::vector<RunPtr> unreadRuns() const;
    void readRuns();

    const Session& session_;
    RunQuery query_;
    StandingsPtr standings_ = std::make_shared<const Standings>();
    std::shared_ptr<const Known> known_ = std::make_shared<const Known>();
    std::map<std::string, std::weak_ptr<const Run>> read_; ///< The version of each run that `known_` is of.
    bool isOutdated_ = false;
    QTimer delay_; ///< Spares a fast scan from ranking again for every run.
    QTimer clock_; ///< Ages and states change with the time alone.
    JobLane arranging_;
    JobLane reading_;
};

} // namespace cairn
