#include "core/hosts/connection.h"

#include "core/base/display.h"
#include "core/base/limits.h"
#include "core/base/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace cairn {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// Past this, the host has to wait until the callers have caught up.
constexpr std::uint64_t mostWaitingBytes = 64 * limits::mebibyte;

std::uint64_t costOf(const Frame& frame) {
    return sizeof frame + frame.payload.size();
}

} // namespace

std::string lastWordsOf(WiredProcess& process) {
    constexpr std::size_t mostLines = 2;
    const std::string messages = process.lastMessages();
    std::vector<std::string_view> lines = split(messages, '\n');
    std::ranges::transform(lines, lines.begin(), trimmed);
    std::erase(lines, "");
    return shortened(fmt::format("{}", fmt::join(std::span(lines).last(std::min(lines.size(), mostLines)), " ")), 500);
}

Connection::Connection(std::string root, std::unique_ptr<WiredProcess> process, const Context& context)
    : root_(std::move(root)), process_(std::move(process)) {
    const std::optional<Frame> hello = readFrame(process_->wire(), context);
    if (!hello || hello->kind != FrameKind::Hello)
        throw Error(ErrorCode::Io, "Cairn did not start there: " + lastWordsOf(*process_), root_, {Remedy::Reconnect});
    home_ = hello->payload;
    while (home_.ends_with('/'))
        home_.pop_back();
    receiver_ = std::jthread([this](const std::stop_token& stop) { receive(Context().stoppedBy(stop)); });
    transmitter_ = std::jthread([this](const std::stop_token& stop) { transmit(Context().stoppedBy(stop)); });
}

Connection::~Connection() {
    receiver_.request_stop();
    transmitter_.request_stop();
    process_->hangUp();
}

std::optional<Error> Connection::failure() {
    const std::lock_guard lock(mutex_);
    return failure_;
}

void Connection::receive(const Context& context) {
    std::string cause;
    try {
        while (std::optional<Frame> frame = readFrame(process_->wire(), context)) {
            std::unique_lock lock(mutex_);
            changed_.wait(lock, context.stop, [this] { return waitingBytes_ < mostWaitingBytes; });
            context.throwIfStopped();
            if (const auto inbox = inboxes_.find(frame->id); inbox != inboxes_.end()) {
                waitingBytes_ += costOf(*frame);
                inbox->second.push_back(std::move(*frame));
                changed_.notify_all();
            }
        }
        context.throwIfStopped();
        cause = lastWordsOf(*process_);
    } catch (const Cancelled&) {
        return;
    } catch (const Error& error) {
        cause = error.cause();
        process_->hangUp();
    }
    const std::lock_guard lock(mutex_);
    failure_.emplace(ErrorCode::Io, "the connection was lost" + (cause.empty() ? "" : " (" + cause + ')'), root_,
                     Advice{Remedy::Reconnect});
    changed_.notify_all();
}

void Connection::transmit(const Context& context) try {
    std::unique_lock lock(mutex_);
    while (changed_.wait(lock, context.stop, [this] { return !outbox_.empty(); })) {
        const std::string bytes = std::move(outbox_.front());
        outbox_.pop_front();
        lock.unlock();
        // Where this fails, the receiver learns why.
        process_->wire().write(bytes, context);
        lock.lock();
    }
} catch (const Cancelled&) {
    return;
}

void Connection::tell(FrameKind kind, std::uint64_t id) {
    const std::lock_guard lock(mutex_);
    outbox_.push_back(Frame{kind, id}.bytes());
    changed_.notify_all();
}

std::optional<Frame> Connection::nextFrame(std::uint64_t id, const std::stop_token& stop, Clock::time_point deadline) {
    std::unique_lock lock(mutex_);
    Inbox& inbox = inboxes_.at(id);
    changed_.wait_until(lock, stop, deadline, [&] { return !inbox.empty() || failure_; });
    if (inbox.empty() && failure_)
        throw Error(*failure_);
    if (inbox.empty() || stop.stop_requested() || Clock::now() > deadline)
        return std::nullopt;
    Frame frame = std::move(inbox.front());
    inbox.pop_front();
    waitingBytes_ -= costOf(frame);
    changed_.notify_all();
    return frame;
}

void Connection::forget(std::uint64_t id) {
    const std::lock_guard lock(mutex_);
    for (const Frame& frame : inboxes_.at(id))
        waitingBytes_ -= costOf(frame);
    inboxes_.erase(id);
    changed_.notify_all();
}

Frame Connection::call(FrameKind kind, std::string payload, Patience patience, const Context& context,
                       const std::function<void(const Frame&)>& onFrame) {
    context.throwIfStopped();
    std::unique_lock lock(mutex_);
    const std::uint64_t id = ++lastId_;
    outbox_.push_back(Frame{kind, id, std::move(payload)}.bytes());
    inboxes_[id];
    changed_.notify_all();
    lock.unlock();

    // Passes frames on until one ends the call.
    const auto await = [&](const std::stop_token& stop, Clock::time_point deadline) {
        std::optional<Frame> frame;
        while ((frame = nextFrame(id, stop, deadline)) && !frame->endsCall()) {
            if (onFrame)
                onFrame(*frame);
        }
        return frame;
    };
    const Clock::time_point never = Clock::now() + std::chrono::years(1);
    std::optional<Frame> last;
    try {
        last = await(context.stop, never);
        if (!last)
            tell(FrameKind::Stop, id);
        if (!last && patience != Patience::None)
            last = await({}, patience == Patience::Brief ? Clock::now() + 2s : never);
    } catch (...) {
        tell(FrameKind::Stop, id);
        forget(id);
        throw;
    }
    forget(id);
    if (last && last->kind != FrameKind::Stopped)
        return std::move(*last);
    if (!context.stop.stop_requested())
        throw Error(ErrorCode::Io, "Cairn was stopped there", root_, {Remedy::Reconnect});
    throw Cancelled();
}

} // namespace cairn
