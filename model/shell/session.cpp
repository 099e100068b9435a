#include "model/shell/session.h"

#include "core/storage/path.h"
#include "model/shell/advice.h"
#include "model/shell/qt_text.h"
#include "model/shell/settings.h"

namespace cairn {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::milliseconds firstRetry = 1s;
constexpr std::chrono::milliseconds slowestRetry = 30s;

bool isOutage(const Error& error) {
    return error.advice().remedy == Remedy::Reconnect;
}

} // namespace

Session::Session(Engine& engine) : unpackLane_(engine), scanLane_(engine), watchLane_(engine), checkLane_(engine) {
    reconnecting_.setSingleShot(true);
    connect(&reconnecting_, &QTimer::timeout, this, &Session::reload);
    connect(&watchLane_, &JobLane::failed, this, [this](const QString& message) {
        isPolling_ = false;
        Q_EMIT warned(message);
    });
}

void Session::open(std::vector<std::string> paths) {
    unpackLane_.cancel();
    if (std::ranges::none_of(paths, isNamedLikeArchive))
        return openAsTheyAre(std::move(paths));
    unpackLane_.start([this, paths](const JobLane::Job& job) mutable {
        QStringList news;
        for (std::string& path : paths) {
            const auto report = job.ask(request::UnpackToBrowse{path});
            if (!report)
                continue;
            path = report->folder;
            if (!report->wasSkipped)
                news << tr("Extracted to %1: %2.").arg(toQt(path), toQt(report->summary()));
            for (const std::string& warning : report->extracted.warnings)
                news << toQt(warning);
        }
        job.deliver([this, paths, news] {
            openAsTheyAre(paths);
            if (!news.isEmpty())
                Q_EMIT unpacked(news.mid(0, 4).join('\n'));
        });
    });
}

void Session::openAsTheyAre(std::vector<std::string> paths) {
    checkLane_.cancel();
    roots_ = std::move(paths);
    runs_.clear();
    checks_.clear();
    takeErrors({});
    reload();
    Q_EMIT opened();
}

void Session::reload() {
    watchLane_.cancel();
    watch_.reset();
    isPolling_ = false;
    lost_.clear();
    if (roots_.empty())
        return scanLane_.cancel();
    scanLane_.start([this, roots = roots_](const JobLane::Job& job) { runScan(roots, job); });
}

void Session::runScan(const std::vector<std::string>& roots, const JobLane::Job& job) try {
    std::set<std::string> found;
    const auto onRun = [&](const RunPtr& run) {
        if (run->isComplete)
            found.insert(run->path);
        job.deliver([this, run] {
            RunPtr& known = runs_[run->path];
            if (!known || !known->isComplete || run->isComplete)
                known = run;
            Q_EMIT runsChanged();
            for (const std::string& warning : run->warnings)
                Q_EMIT warned(toQt(warning));
        });
    };
    const Watching watching = job.ask(request::Watch{roots}, onRun);
    job.deliver([this, found, watching, watch = job.lease(watching.watch)] { endScan(found, watching, watch); });
} catch (const Error& error) {
    if (!isOutage(error))
        throw;
    job.deliver([this, error] { takeErrors({error}); });
}

/// An outage is reported once, however often the host is tried again.
void Session::takeErrors(const std::vector<Error>& errors) {
    for (const Error& error : errors) {
        if (!isOffline_ || !isOutage(error))
            Q_EMIT warned(toQt(worded(error)));
        if (error.code() == ErrorCode::NotFound && std::ranges::count(roots_, error.path()) > 0)
            lost_.push_back(error.path());
    }
    const bool isOffline = std::ranges::any_of(errors, isOutage);
    if (isOffline)
        reconnecting_.start(isOffline_ ? std::min(2 * reconnecting_.intervalAsDuration(), slowestRetry) : firstRetry);
    else
        reconnecting_.stop();
    if (std::exchange(isOffline_, isOffline) != isOffline)
        Q_EMIT offlineChanged();
}

/// An early snapshot can show files that turn out to be no checkpoints, and whose run then never comes.
void Session::endScan(const std::set<std::string>& found, const Watching& watching, const LeasePtr& watch) {
    takeErrors(watching.errors);
    std::erase_if(runs_, [&](const auto& named) {
        const auto hidesIt = [&](const Error& error) {
            return isOutage(error) && isAtOrBelow(named.first, error.path());
        };
        return !found.contains(named.first) && std::ranges::none_of(watching.errors, hidesIt);
    });
    watch_ = watch;
    follow(false);
    Q_EMIT runsChanged();
}

void Session::refresh() {
    if (watch_ && !isOffline_)
        follow(true);
    else
        reload();
}

void Session::follow(bool pollsFirst) {
    isPolling_ = pollsFirst;
    watchLane_.start([this, watch = watch_, pollsFirst, follows = follows_](const JobLane::Job& job) {
        // What a stopped call has found is never reported again, so it is delivered whatever becomes of the job.
        const auto take = [&](const RunChanges& changes) {
            QMetaObject::invokeMethod(this, [this, watch, changes] {
                if (watch == watch_)
                    apply(changes);
            });
        };
        try {
            if (pollsFirst) {
                take(job.ask(request::Poll{watch->id()}));
                QMetaObject::invokeMethod(
                    this, [this, stop = job.context.stop] { isPolling_ = isPolling_ && stop.stop_requested(); });
            }
            if (follows)
                job.ask(request::Follow{watch->id()}, take);
        } catch (const Error& error) {
            job.deliver([this, error] {
                isPolling_ = false;
                takeErrors({error});
            });
        }
    });
}

void Session::apply(const RunChanges& changes) {
    if (changes.isEmpty())
        return;
    for (const RunPtr& run : changes.changed)
        runs_[run->path] = run;
    for (const std::string& path : changes.gone)
        runs_.erase(path);
    lost_ = changes.lost;
    Q_EMIT diskChanged(changes);
    Q_EMIT runsChanged();
}

void Session::setFollowing(bool follows) {
    if (std::exchange(follows_, follows) != follows && watch_)
        follow(follows);
}

void Session::check(std::vector<RunPtr> runs) {
    checkLane_.start([this, toCheck = std::move(runs)](const JobLane::Job& job) {
        job.deliver([this, checks = job.ask(request::Check{toCheck})] {
            for (const RunCheck& check : checks)
                checks_[check.run->path] = check;
            refresh();
            Q_EMIT checked();
        });
    });
}

void Session::stop() {
    reconnecting_.stop();
    unpackLane_.cancel();
    scanLane_.cancel();
    checkLane_.cancel();
}

std::vector<RunPtr> Session::runs() const {
    std::vector<RunPtr> all;
    all.reserve(runs_.size());
    for (const auto& [path, run] : runs_)
        all.push_back(run);
    return all;
}

std::vector<std::string> Session::rootsWith(const std::vector<std::string>& more) const {
    const auto liesIn = [](const std::string& path, const std::string& folder) {
        return isAtOrBelow(absolutePath(path), absolutePath(folder));
    };
    std::vector<std::string> all = roots_;
    for (const std::string& path : more) {
        if (std::ranges::any_of(all, [&](const std::string& root) { return liesIn(path, root); }))
            continue;
        std::erase_if(all, [&](const std::string& root) { return liesIn(root, path); });
        all.push_back(path);
    }
    return all;
}

std::string Session::rootOf(const Run& run) const {
    const auto holds = [&](const std::string& root) { return isAtOrBelow(run.path, root); };
    const auto found = std::ranges::find_if(roots_, holds);
    return found != roots_.end() ? *found : run.path;
}

const RunCheck* Session::checkOf(const Run& run) const {
    const auto found = checks_.find(run.path);
    const auto versionOf = [](const Checkpoint& row) { return std::tie(row.path, row.modifiedNs); };
    const bool isCurrent = found != checks_.end() && std::ranges::equal(found->second.run->checkpoints, run.checkpoints,
                                                                        {}, versionOf, versionOf);
    return isCurrent ? &found->second : nullptr;
}

} // namespace cairn
