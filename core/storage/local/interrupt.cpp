#include "core/storage/local/interrupt.h"

#include <atomic>
#include <tuple>

namespace cairn {
namespace {

std::atomic<bool> isPending = false;

void onInterrupt(int number) {
    if (isPending.exchange(true)) {
        std::ignore = std::signal(number, SIG_DFL);
        std::ignore = std::raise(number);
    }
}

} // namespace

InterruptFlag::InterruptFlag() {
    struct sigaction action {};
    action.sa_handler = onInterrupt;
    action.sa_flags = SA_RESTART;
    ::sigaction(SIGINT, &action, &previous_);
}

InterruptFlag::~InterruptFlag() {
    ::sigaction(SIGINT, &previous_, nullptr);
    // One that came too late to be answered is the host's.
    if (take())
        std::ignore = std::raise(SIGINT);
}

bool InterruptFlag::take() {
    return isPending.exchange(false);
}

} // namespace cairn
