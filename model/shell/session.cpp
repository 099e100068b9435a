#include "model/shell/session.h"

#include "model/shell/advice.h"
#include "model/shell/qt_text.h"

namespace cairn {

Session::Session(Engine& engine) : unpackLane_(engine), scanLane_(engine), watchLane_(engine), checkLane_(engine) {}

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
    watchLane_.cancel();
    roots_ = std::move(paths);
    verdicts_.clear();
    Q_EMIT opened();
    scanLane_.start([this, roots = roots_](const JobLane::Job& job) {
        const auto warn = [&](const std::string& message) {
            job.deliver([this, message] { Q_EMIT warned(toQt(message)); });
        };
        const auto onRun = [&](const RunPtr& run) {
            job.deliver([this, run] { Q_EMIT runFound(run); });
            std::ranges::for_each(run->warnings, warn);
        };
        const Watching watching = job.ask(request::Watch{roots}, onRun);
        for (const Error& error : watching.errors)
            warn(worded(error));
        job.deliver([this, watch = job.lease(watching.watch)] { follow(watch); });
    });
}

void Session::follow(const LeasePtr& watch) {
    if (!follows_)
        return;
    watchLane_.start([this, watch](const JobLane::Job& job) {
        job.ask(request::Follow{watch->id()},
                [&](const RunChanges& changes) { job.deliver([this, changes] { Q_EMIT runsChanged(changes); }); });
    });
}

void Session::setFollowing(bool follows) {
    if (std::exchange(follows_, follows) == follows)
        return;
    watchLane_.cancel();
    if (follows && !roots_.empty())
        reload();
}

void Session::check(std::vector<RunPtr> runs) {
    checkLane_.start([this, toCheck = std::move(runs)](const JobLane::Job& job) {
        job.deliver([this, checks = job.ask(request::Check{toCheck})] {
            for (const RunCheck& check : checks) {
                std::map<std::string_view, std::int64_t> times;
                for (const Checkpoint& checkpoint : check.run->checkpoints)
                    times[checkpoint.path] = checkpoint.modifiedNs;
                for (const Verdict& verdict : check.verdicts)
                    verdicts_[{verdict.path, times[verdict.path]}] = verdict;
            }
            Q_EMIT checked(checks);
        });
    });
}

void Session::stop() {
    unpackLane_.cancel();
    scanLane_.cancel();
    checkLane_.cancel();
}

const Verdict* Session::verdictOf(const Checkpoint& checkpoint) const {
    const auto found = verdicts_.find({checkpoint.path, checkpoint.modifiedNs});
    return found == verdicts_.end() ? nullptr : &found->second;
}

} // namespace cairn
