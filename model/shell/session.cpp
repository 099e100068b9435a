#include "model/shell/session.h"

#include "core/storage/path.h"
#include "model/shell/advice.h"
#include "model/shell/qt_text.h"
#include "model/shell/settings.h"

namespace cairn {

Session::Session(Engine& engine) : unpackLane_(engine), scanLane_(engine), watchLane_(engine), checkLane_(engine) {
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
    scanLane_.start([this, roots = roots_](const JobLane::Job& job) {
        const auto warn = [&](const std::string& message) {
            job.deliver([this, message] { Q_EMIT warned(toQt(message)); });
        };
        std::set<std::string> found;
        const auto onRun = [&](const RunPtr& run) {
            if (run->isComplete)
                found.insert(run->path);
            job.deliver([this, run] {
                RunPtr& known = runs_[run->path];
                if (!known || !known->isComplete || run->isComplete)
                    known = run;
                Q_EMIT runsChanged();
            });
            std::ranges::for_each(run->warnings, warn);
        };
        const Watching watching = job.ask(request::Watch{roots}, onRun);
        for (const Error& error : watching.errors) {
            warn(worded(error));
            if (error.code() == ErrorCode::NotFound && std::ranges::count(roots, error.path()) > 0)
                job.deliver([this, path = error.path()] { lost_.push_back(path); });
        }
        job.deliver([this, found, watch = job.lease(watching.watch)] { endScan(found, watch); });
    });
}

/// An early snapshot can show files that turn out to be no checkpoints, and whose run then never comes.
void Session::endScan(const std::set<std::string>& found, const LeasePtr& watch) {
    std::erase_if(runs_, [&](const auto& named) { return !found.contains(named.first); });
    watch_ = watch;
    follow(false);
    Q_EMIT runsChanged();
}

void Session::refresh() {
    if (watch_)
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
        if (pollsFirst) {
            take(job.ask(request::Poll{watch->id()}));
            QMetaObject::invokeMethod(
                this, [this, stop = job.context.stop] { isPolling_ = isPolling_ && stop.stop_requested(); });
        }
        if (follows)
            job.ask(request::Follow{watch->id()}, take);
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
