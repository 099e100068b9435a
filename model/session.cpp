#include "model/session.h"

#include "core/io/file_system.h"
#include "core/runs/scan.h"
#include "model/qt_text.h"

namespace cairn {

void Session::open(std::vector<std::string> paths) {
    checkLane_.cancel();
    roots_ = std::move(paths);
    verdicts_.clear();
    Q_EMIT opened();
    scanLane_.start([this, roots = roots_](const JobLane::Job& job) {
        const auto warn = [&](const std::string& message) {
            job.deliver([this, message] { Q_EMIT warned(toQt(message)); });
        };
        // One path that is gone must not keep the others from opening.
        std::vector<std::string> present;
        for (const std::string& root : roots) {
            if (fileInfo(root).type != FileType::Missing || linkTarget(root))
                present.push_back(root);
            else
                warn(root + ": no such file or folder");
        }
        const auto onRun = [&](const RunPtr& run) {
            job.deliver([this, run] { Q_EMIT runFound(run); });
            std::ranges::for_each(run->warnings, warn);
        };
        for (const Error& error : scan(present, {{}, onRun}, job.task).errors)
            warn(error.what());
    });
}

void Session::check(std::vector<RunPtr> runs) {
    checkLane_.start([this, toCheck = std::move(runs)](const JobLane::Job& job) {
        job.deliver([this, checks = checkRuns(toCheck, job.task)] {
            for (const RunCheck& check : checks) {
                for (const Verdict& verdict : check.verdicts)
                    verdicts_[verdict.path] = verdict;
            }
            Q_EMIT checked(checks);
        });
    });
}

void Session::stop() {
    scanLane_.cancel();
    checkLane_.cancel();
}

const Verdict* Session::verdictOf(const std::string& path) const {
    const auto found = verdicts_.find(path);
    return found == verdicts_.end() ? nullptr : &found->second;
}

} // namespace cairn
