#include "model/shell/changes.h"

#include "model/shell/advice.h"

namespace cairn {

void Changes::start(Work work) {
    if (lane_.isBusy())
        return Q_EMIT finished(
            {.message = "Another change is still running, so this one was not started.", .hasFailed = true});
    stop_ = {};
    lane_.start([this, stop = stop_, action = std::move(work)](const JobLane::Job& job) {
        const std::stop_callback onClosing(job.context.stop, [&] { std::stop_source(stop).request_stop(); });
        JobLane::Job stoppable = job;
        stoppable.context.stop = stop.get_token();
        ChangeOutcome outcome;
        try {
            outcome = action(stoppable);
        } catch (const Cancelled&) {
            outcome.message = "Stopped. What was finished stays, and no checkpoint is left half changed.";
        } catch (const std::exception& error) {
            outcome = {.message = worded(error), .hasFailed = true};
        }
        job.deliver([this, outcome] { Q_EMIT finished(outcome); });
    });
}

} // namespace cairn
