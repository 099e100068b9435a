/// Keeps the waiting for the engine off the GUI thread.
#pragma once

#include "core/engine/engine.h"

#include <QObject>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>

namespace cairn {

/// Runs jobs on a thread of its own, where the newest wins: starting one cancels the one before, and nothing that a
/// cancelled job delivers arrives. Destruction cancels and waits, so declare a lane after what its jobs deliver to.
class JobLane : public QObject {
    Q_OBJECT

public:
    struct Job {
        Engine& engine;
        Context context;
        /// Runs a function on the GUI thread, unless the job has been cancelled by then.
        std::function<void(std::function<void()>)> deliver;

        template <class Request>
        auto ask(const Request& question, typename Call<Request>::OnRow onRow = {}) const {
            return engine.ask(question, context, std::move(onRow));
        }
        /// Keeps what the engine holds under this id for as long as any copy of the result lives.
        LeasePtr lease(HeldId id) const { return std::make_shared<const Lease>(engine, id); }
    };
    using Work = std::function<void(const Job&)>;

    explicit JobLane(Engine& engine) : engine_(engine) {}
    ~JobLane() override;

    void start(Work work);
    void cancel();
    Engine& engine() const { return engine_; }
    bool isBusy() const { return busy_; }

Q_SIGNALS:
    void busyChanged(bool busy);
    /// It finished, was cancelled, or gave way to a newer one.
    void jobEnded();
    void progressed(qint64 done, qint64 total);
    void failed(const QString& message);
    /// The job is about to read this much from a remote. Where anyone listens, it waits until `proceed` is called.
    void fetchAnnounced(quint64 bytes, const std::function<void()>& proceed);

private:
    struct Delivery {
        std::stop_token job;
        std::function<void()> action;
    };
    struct Waiting {
        std::stop_token stop;
        Work work;
    };

    void serve(const std::stop_token& shutdown);
    void execute(const Waiting& waiting);
    /// `stop` differs from `job` where a change has a stop of its own.
    void awaitConsent(std::uint64_t bytes, const std::stop_token& job, const std::stop_token& stop);
    void post(Delivery delivery);
    void drain();
    void setBusy(bool busy);

    Engine& engine_;
    bool busy_ = false;
    std::stop_source current_;
    std::mutex mutex_;
    std::condition_variable_any wake_;
    std::optional<Waiting> waiting_;
    std::deque<Delivery> deliveries_;
    std::jthread thread_;
};

} // namespace cairn
