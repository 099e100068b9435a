#include "model/runs/board.h"

namespace cairn {
namespace {

constexpr int scanDelayMs = 250;
constexpr int clockMs = 60'000;

} // namespace

Board::Board(const Session& session)
    : session_(session), arranging_(session.scanLane().engine()), reading_(session.scanLane().engine()) {
    delay_.setSingleShot(true);
    connect(&delay_, &QTimer::timeout, this, &Board::arrange);
    connect(&clock_, &QTimer::timeout, this, &Board::arrangeSoon);
    connect(&session, &Session::opened, this, &Board::startOver);
    connect(&session, &Session::runsChanged, this, &Board::arrangeSoon);
    connect(&session.scanLane(), &JobLane::busyChanged, this, [this](bool isBusy) {
        if (!isBusy)
            delay_.start(0);
    });
    clock_.start(clockMs);
}

void Board::startOver() {
    arranging_.cancel();
    reading_.cancel();
    delay_.stop();
    query_ = {};
    known_ = std::make_shared<const Known>();
    read_.clear();
    standings_ = std::make_shared<const Standings>();
    Q_EMIT changed();
}

void Board::setQuery(RunQuery query) {
    if (std::exchange(query_, std::move(query)) != query_)
        arrange();
}

void Board::arrangeSoon() {
    isOutdated_ = true;
    if (!delay_.isActive() && !arranging_.isBusy())
        delay_.start(session_.isScanning() && !standings_->entries.empty() ? scanDelayMs : 0);
}

void Board::arrange() {
    isOutdated_ = false;
    delay_.stop();
    const bool isInspected = !session_.isScanning() && !read_.empty();
    arranging_.start(
        [this, runs = session_.runs(), query = query_, known = known_, isInspected](const JobLane::Job& job) {
            job.deliver([this, standings = makeStandings(runs, query, *known, isInspected)] { show(standings); });
        });
}

void Board::show(StandingsPtr standings) {
    standings_ = std::move(standings);
    Q_EMIT changed();
    if (isOutdated_)
        delay_.start(session_.isScanning() ? scanDelayMs : 0);
    if (!session_.isScanning() && !reading_.isBusy())
        readRuns();
}

std::vector<RunPtr> Board::unreadRuns() const {
    std::vector<RunPtr> unread;
    for (const RunPtr& run : session_.runs()) {
        const RunEntry* entry = standings_->find(run->path);
        const auto version = read_.find(run->path);
        if (entry != nullptr && entry->isTraining && run->isComplete &&
            (version == read_.end() || version->second.lock() != run))
            unread.push_back(run);
    }
    return unread;
}

void Board::readRuns() {
    std::vector<RunPtr> unread = unreadRuns();
    if (unread.empty())
        return;
    reading_.start([this, runs = std::move(unread), old = known_](const JobLane::Job& job) {
        auto known = std::make_shared<Known>(*old);
        for (LeaderboardRow& row : job.ask(request::InspectRuns{runs}).rows) {
            const std::string path = row.run->path;
            (*known)[path] = std::move(row);
        }
        job.deliver([this, runs, known] {
            known_ = known;
            for (const RunPtr& run : runs)
                read_[run->path] = run;
            arrange();
        });
    });
}

} // namespace cairn
