#include "core/storage/local/stop_signals.h"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <csignal>
#include <thread>

namespace cairn {
namespace {

std::atomic<int> pendingCleanups = 0;
std::atomic<bool> wasSignalled = false;
sem_t signalArrived;

/// `timeout` and a closing terminal send their signal twice, so only Ctrl-C counts as insisting.
void onStopSignal(int number) {
    if (wasSignalled.exchange(true) && number == SIGINT)
        ::_exit(stoppedExitCode);
    ::sem_post(&signalArrived);
}

/// Unlike a signal that is blocked or ignored, one that is handled is back to normal in the programs that Cairn starts.
void handle(int number, void (*handler)(int)) {
    struct sigaction action {};
    action.sa_handler = handler;
    action.sa_flags = SA_RESTART;
    ::sigaction(number, &action, nullptr);
}

bool isIgnored(int number) {
    struct sigaction action {};
    return ::sigaction(number, nullptr, &action) == 0 && action.sa_handler == SIG_IGN;
}

[[noreturn]] void exitOnceClean() {
    using Clock = std::chrono::steady_clock;
    constexpr std::chrono::seconds grace(2);
    Clock::time_point deadline = Clock::now() + grace;
    while (Clock::now() < deadline) {
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
        if (pendingCleanups > 0)
            deadline = Clock::now() + grace;
    }
    ::_exit(stoppedExitCode);
}

} // namespace

std::stop_token stopOnSignals() {
    ::sem_init(&signalArrived, 0, 0);
    const std::stop_source source;
    std::thread([source] {
        while (!wasSignalled)
            ::sem_wait(&signalArrived);
        std::stop_source(source).request_stop();
        exitOnceClean();
    }).detach();
    handle(SIGINT, onStopSignal);
    handle(SIGTERM, onStopSignal);
    if (!isIgnored(SIGHUP))
        handle(SIGHUP, onStopSignal);
    handle(SIGXFSZ, [](int) {});
    return source.get_token();
}

CleanupPending::CleanupPending() {
    ++pendingCleanups;
}

CleanupPending::~CleanupPending() {
    --pendingCleanups;
}

void ignoreBrokenPipesOnThisThread() {
    sigset_t pipe;
    sigemptyset(&pipe);
    sigaddset(&pipe, SIGPIPE);
    ::pthread_sigmask(SIG_BLOCK, &pipe, nullptr);
}

} // namespace cairn
