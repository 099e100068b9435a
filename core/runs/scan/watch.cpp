#include "core/runs/scan/watch.h"

#include "core/base/clock.h"
#include "core/runs/scan/discover.h"
#include "core/storage/watch/folder_events.h"

#include <algorithm>

namespace cairn {
namespace {

using namespace std::chrono_literals;

constexpr auto pollInterval = 2000ms;
constexpr auto shortestRest = 250ms;
constexpr int restPerWork = 10;

} // namespace

ScanResult RunWatch::scan(const std::function<void(RunPtr)>& onRun, const Context& context) {
    std::vector<std::string> present;
    std::vector<Error> missing;
    roots_ = {};
    DependencyRecorder recorder(roots_, context);
    for (const std::string& path : paths_) {
        if (fileInfo(path, recorder.context()).type != FileType::Missing || linkTarget(path))
            present.push_back(path);
        else
            missing.push_back(notFound(path, context));
    }
    isInterrupted_ = true;
    const ScanOptions options{.onRun = onRun, .memory = &memory_, .listsEmptyRuns = true};
    ScanResult result = cairn::scan(present, frameworks_, options, context.forBrowsing());
    isInterrupted_ = false;
    result.errors.insert(result.errors.begin(), missing.begin(), missing.end());
    runs_.clear();
    for (const RunPtr& run : result.runs)
        runs_[run->path] = run;
    return result;
}

RunChanges RunWatch::poll(const Context& context) {
    if (!memory_.forgetChanged(context) && roots_.areCurrent(context) && !isInterrupted_)
        return {};
    std::map<std::string, RunPtr> before = runs_;
    RunChanges changes;
    const ScanResult result = scan({}, context);
    for (const std::string& path : paths_) {
        const auto isLost = [&](const Error& error) {
            return error.code() == ErrorCode::NotFound && error.path() == path;
        };
        if (std::ranges::any_of(result.errors, isLost))
            changes.lost.push_back(path);
    }
    for (const RunPtr& run : result.runs) {
        if (const auto old = before.extract(run->path); old.empty() || old.mapped() != run)
            changes.changed.push_back(run);
    }
    for (const auto& named : before)
        changes.gone.push_back(named.first);
    return changes;
}

void RunWatch::follow(const std::function<void(RunChanges)>& onChanges, const Context& context) {
    FolderEvents events;
    for (bool hasNews = true;; events.wait(pollInterval, context)) {
        const auto start = std::chrono::steady_clock::now();
        if (hasNews) {
            for (const std::string& folder : memory_.folders())
                events.watch(folder);
        }
        try {
            RunChanges changes = poll(context.silent());
            hasNews = !changes.isEmpty();
            if (hasNews)
                onChanges(std::move(changes));
        } catch (const Error&) {
            // Something went away in mid-scan, or a server is down. The next poll starts again.
            hasNews = false;
        }
        const auto work = std::chrono::ceil<std::chrono::milliseconds>(std::chrono::steady_clock::now() - start);
        pause(std::max(shortestRest, restPerWork * work), context);
    }
}

} // namespace cairn
