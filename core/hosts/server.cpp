#include "core/hosts/server.h"

#include "core/base/failure_text.h"
#include "core/engine/build_id.h"
#include "core/engine/json_rules.h"
#include "core/hosts/call_json.h"
#include "core/hosts/file_service.h"
#include "core/hosts/frames.h"
#include "core/storage/local/stop_signals.h"

#include <fmt/format.h>

namespace cairn {
namespace {

using Clock = std::chrono::steady_clock;
using nlohmann::json;

constexpr std::size_t mostCalls = 256;
constexpr std::chrono::milliseconds progressInterval(100);

/// Not an `Error`, so that it passes through code which tolerates a bad file.
struct LibraryLacking : Cancelled {};

class Server {
public:
    Server(Engine& engine, const Context& context) : engine_(engine), context_(context) {}

    Server(const Server&) = delete;
    Server& operator=(const Server&) = delete;
    ~Server() {
        for (auto& call : calls_)
            call.second.thread.request_stop();
    }

    void run() {
        wire_.write(fmt::format("\n{}{}\n", greeting, buildId()), context_);
        send({FrameKind::Hello, 0, environmentValue("HOME")});
        while (std::optional<Frame> frame = readFrame(wire_, context_))
            take(std::move(*frame));
    }

private:
    struct Running {
        std::atomic<bool> isDone = false;
        std::jthread thread;
    };

    void take(Frame frame) {
        std::erase_if(calls_, [](const auto& call) { return call.second.isDone.load(); });
        const auto known = calls_.find(frame.id);
        if (frame.kind == FrameKind::Drop)
            engine_.drop(frame.id);
        else if (frame.kind == FrameKind::Release)
            files_.release(frame.id);
        else if (frame.kind == FrameKind::Stop && known != calls_.end())
            known->second.thread.request_stop();
        else if ((frame.kind == FrameKind::Ask || frame.kind == FrameKind::File) && known == calls_.end())
            start(std::move(frame));
    }

    void start(Frame frame) {
        if (calls_.size() >= mostCalls)
            return fail(frame.id, Error(ErrorCode::Busy, "too many calls are under way on the host"));
        Running& running = calls_[frame.id];
        running.thread = std::jthread([this, &running, call = std::move(frame)](const std::stop_token& stop) {
            answer(call, context_.stoppedBy(stop));
            running.isDone = true;
        });
    }

    void answer(const Frame& call, const Context& context) try {
        const bool isOfFile = call.kind == FrameKind::File;
        send({FrameKind::Result, call.id, isOfFile ? files_.answer(call.payload, context) : ask(call, context)});
    } catch (const LibraryLacking&) {
        send({FrameKind::LacksLibrary, call.id});
    } catch (const Cancelled&) {
        send({FrameKind::Stopped, call.id});
    } catch (const Error& error) {
        fail(call.id, error);
    } catch (const std::exception& failure) {
        fail(call.id, Error(ErrorCode::Io, describeFailure(failure).text));
    }

    std::string ask(const Frame& call, const Context& context) {
        const json asked = fromJsonText(call.payload);
        // The other end can do such a call itself, and so should not get an answer with holes in it.
        const auto requireLibraries = [mayMove = asked.at("mayMove").get<bool>(), before = failedLoadCount()] {
            if (mayMove && failedLoadCount() > before)
                throw LibraryLacking();
        };
        const auto sendRow = [&](json row) {
            requireLibraries();
            send({FrameKind::Row, call.id, toJsonText(std::move(row))});
        };
        std::atomic<Clock::time_point> lastProgress = Clock::now();
        const auto sendProgress = [&](Progress progress) {
            if (Clock::now() - lastProgress.load() < progressInterval)
                return;
            lastProgress = Clock::now();
            send({FrameKind::Progress, call.id, fmt::format("[{},{}]", progress.done, progress.total)});
        };
        try {
            json result =
                answerJson(engine_, asked.at("kind"), asked.at("request"), sendRow, context.reportingTo(sendProgress));
            requireLibraries();
            return toJsonText(std::move(result));
        } catch (const Error&) {
            requireLibraries();
            throw;
        }
    }

    void fail(std::uint64_t id, const Error& error) { send({FrameKind::Failure, id, toJsonText(errorJson(error))}); }

    /// Where the other end has gone, the reading thread notices that too.
    void send(const Frame& frame) {
        const std::string bytes = frame.bytes();
        const std::lock_guard lock(writing_);
        wire_.write(bytes, context_.unstoppable());
    }

    Engine& engine_;
    const Context& context_;
    Wire wire_{0, 1};
    std::mutex writing_;
    FileService files_;
    std::map<std::uint64_t, Running> calls_; ///< Last, so that each is awaited before the rest goes.
};

} // namespace

void serve(Engine& engine, const Context& context) {
    ignoreBrokenPipesOnThisThread();
    Server(engine, context).run();
}

} // namespace cairn
