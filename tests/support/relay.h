/// A network that a test can watch and break.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace cairn::test {

/// Stands between a client and a server on loopback, to count what passes and to make it fail.
class Relay {
public:
    enum class Mode : std::uint8_t { Pass, Hold, Cut };

    Relay();
    Relay(const Relay&) = delete;
    Relay& operator=(const Relay&) = delete;
    ~Relay();

    int port() const { return port_; }
    void reset();
    /// Once, on one of the relay's threads, when that many more bytes have passed either way.
    void after(std::uint64_t bytes, std::function<void()> action);
    /// Answers 403 to HTTP requests that hold the text, unless it is empty.
    void refuse(std::string text);
    /// The same with another answer, for what the server itself cannot do.
    void answer(std::string text, const std::string& status, const std::string& body);
    /// The first line of each HTTP request so far.
    std::string requestLines();

    std::atomic<int> serverPort = 0;
    std::atomic<Mode> mode = Mode::Pass;
    std::atomic<int> cutsLeft = 0; ///< Answers that are cut off before all passes again.
    std::atomic<std::uint64_t> bytesDown = 0;
    std::atomic<int> requests = 0; ///< Of HTTP.

private:
    void serve(const std::stop_token& stop);
    void pump(int client, const std::stop_token& stop);
    /// Notes a request, and returns the answer that the relay gives in the server's place, if any.
    std::string intercept(std::string_view request);
    void count(std::uint64_t bytes);

    int listener_;
    int port_ = 0;
    std::mutex mutex_;
    std::int64_t untilAction_ = 0;
    std::function<void()> action_;
    std::string intercepted_;
    std::string answer_;
    std::string requestLines_;
    std::jthread thread_;
};

} // namespace cairn::test
