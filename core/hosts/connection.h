/// This machine's end of a connection to `cairn serve`.
#pragma once

#include "core/hosts/frames.h"

#include <condition_variable>
#include <deque>
#include <map>

namespace cairn {

/// How long a call that has been stopped waits to hear what became of it.
enum class Patience : std::uint8_t {
    None,
    Brief,    ///< Its last rows matter.
    UntilEnd, ///< It changes files.
};

/// Several threads may call at once. Once it has broken, it stays so.
class Connection {
public:
    /// The process has said its greeting. `root` names the host in errors.
    Connection(std::string root, std::unique_ptr<WiredProcess> process, const Context& context);
    Connection(const Connection&) = delete;
    Connection& operator=(const Connection&) = delete;
    ~Connection();

    const std::string& home() const { return home_; }
    /// Why it has broken, if it has.
    std::optional<Error> failure();

    /// Returns the frame that ends the call, unless that says `Stopped`. Rows and progress go to `onFrame` meanwhile.
    Frame call(FrameKind kind, std::string payload, Patience patience, const Context& context,
               const std::function<void(const Frame&)>& onFrame = {});
    /// Never waits.
    void tell(FrameKind kind, std::uint64_t id);

private:
    using Inbox = std::deque<Frame>;

    void receive(const Context& context);
    void transmit(const Context& context);
    /// Nothing once the wait is over without one.
    std::optional<Frame> nextFrame(std::uint64_t id, const std::stop_token& stop,
                                   std::chrono::steady_clock::time_point deadline);
    void forget(std::uint64_t id);

    std::string root_;
    std::unique_ptr<WiredProcess> process_;
    std::string home_;
    std::mutex mutex_;
    std::condition_variable_any changed_;
    std::optional<Error> failure_;
    std::uint64_t lastId_ = 0;
    std::map<std::uint64_t, Inbox> inboxes_;
    std::uint64_t waitingBytes_ = 0; ///< In all the inboxes.
    std::deque<std::string> outbox_;
    std::jthread receiver_;
    std::jthread transmitter_;
};

/// The last lines that ssh or the host wrote, as one.
std::string lastWordsOf(WiredProcess& process);

} // namespace cairn
