#include "model/shell/changes.h"

#include "core/base/failure_text.h"
#include "core/base/read_context.h"

namespace cairn {

void Changes::start(Work work) {
    if (lane_.isBusy())
        return Q_EMIT finished({"Another change is still running, so this one was not started.", {}, false});
    stop_ = {};
    lane_.start([this, stop = stop_, action = std::move(work)](const JobLane::Job& job) {
        const std::stop_callback onClosing(job.context.stop, [&] { std::stop_source(stop).request_stop(); });
        const ReadContext::Scope scope({stop.get_token(), ReadContext::current().onFullRead});
        ChangeOutcome outcome;
        try {
            outcome = action({stop.get_token(), job.context.onProgress});
        } catch (const Cancelled&) {
            outcome.message = "Stopped. What was finished stays, and no checkpoint is left half changed.";
        } catch (const std::exception& error) {
            outcome.message = describeFailure(error).text;
        }
        job.deliver([this, outcome] { Q_EMIT finished(outcome); });
    });
}

} // namespace cairn
