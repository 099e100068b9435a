#include "model/shell/job_lane.h"

#include "core/storage/local/tuning.h"
#include "model/shell/advice.h"
#include "model/shell/qt_text.h"

#include <QDeadlineTimer>
#include <QMetaMethod>
#include <QTimer>

#include <atomic>
#include <chrono>
#include <utility>

namespace cairn {

JobLane::~JobLane() {
    current_.request_stop();
}

void JobLane::start(Work work) {
    current_.request_stop();
    current_ = {};
    {
        const std::lock_guard lock(mutex_);
        waiting_ = {current_.get_token(), std::move(work)};
    }
    if (!thread_.joinable())
        thread_ = std::jthread([this](const std::stop_token& shutdown) { serve(shutdown); });
    wake_.notify_one();
    setBusy(true);
}

void JobLane::cancel() {
    current_.request_stop();
    setBusy(false);
}

void JobLane::setBusy(bool busy) {
    if (busy_)
        Q_EMIT jobEnded();
    if (std::exchange(busy_, busy) != busy)
        Q_EMIT busyChanged(busy);
}

void JobLane::serve(const std::stop_token& shutdown) {
    lowerThreadPriority();
    std::unique_lock lock(mutex_);
    while (wake_.wait(lock, shutdown, [this] { return waiting_.has_value(); })) {
        const std::optional<Waiting> next = std::exchange(waiting_, std::nullopt);
        lock.unlock();
        if (next && !next->stop.stop_requested())
            execute(*next);
        lock.lock();
    }
}

void JobLane::execute(const Waiting& waiting) {
    using Clock = std::chrono::steady_clock;
    const auto deliver = [&](std::function<void()> action) { post({waiting.stop, std::move(action)}); };
    std::atomic<Clock::time_point> nextReport{};
    const auto report = [&](Progress progress) {
        if (Clock::now() < nextReport.load())
            return;
        nextReport = Clock::now() + std::chrono::milliseconds(50);
        deliver([this, progress] {
            Q_EMIT progressed(static_cast<qint64>(progress.done), static_cast<qint64>(progress.total));
        });
    };
    Job job{engine_, {}, deliver};
    job.context.stop = waiting.stop;
    job.context.onProgress = report;
    job.context.onFullRead = [&](std::uint64_t bytes, const std::stop_token& stop) {
        awaitConsent(bytes, waiting.stop, stop);
    };
    try {
        waiting.work(job);
    } catch (const Cancelled&) {
        return;
    } catch (const std::exception& error) {
        deliver([this, message = toQt(worded(error))] { Q_EMIT failed(message); });
    }
    deliver([this] { setBusy(false); });
}

void JobLane::awaitConsent(std::uint64_t bytes, const std::stop_token& job, const std::stop_token& stop) {
    const std::stop_source consent;
    const auto proceed = [consent] { std::stop_source(consent).request_stop(); };
    post({job, [this, bytes, proceed] {
              if (isSignalConnected(QMetaMethod::fromSignal(&JobLane::fetchAnnounced)))
                  Q_EMIT fetchAnnounced(bytes, proceed);
              else
                  proceed();
          }});
    const std::stop_callback onStop(stop, proceed);
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait(lock, consent.get_token(), [] { return false; });
    if (stop.stop_requested())
        throw Cancelled();
}

void JobLane::post(Delivery delivery) {
    const std::lock_guard lock(mutex_);
    if (deliveries_.empty())
        QMetaObject::invokeMethod(this, &JobLane::drain, Qt::QueuedConnection);
    deliveries_.push_back(std::move(delivery));
}

/// A long queue is worked off in turns, between which the window paints and takes input.
void JobLane::drain() {
    const QDeadlineTimer turn(8);
    std::unique_lock lock(mutex_);
    while (!deliveries_.empty() && !turn.hasExpired()) {
        const Delivery delivery = std::move(deliveries_.front());
        deliveries_.pop_front();
        lock.unlock();
        if (!delivery.job.stop_requested())
            delivery.action();
        lock.lock();
    }
    if (!deliveries_.empty())
        QTimer::singleShot(1, this, &JobLane::drain);
}

} // namespace cairn
