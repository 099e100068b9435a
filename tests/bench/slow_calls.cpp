// Preloaded, it makes each call that a network file system would have to send wait for 2 ms first.

#include <chrono>
#include <thread>

#include <dlfcn.h>

namespace {

/// None of these calls has more than five arguments, and each of those fits a register.
using Call = long (*)(long, long, long, long, long);

} // namespace

// The C library's own declarations have other types, so each function only takes its symbol's name.
#define DELAYED(function, symbol)                                                                                      \
    [[gnu::visibility("default")]] long function(long first, long second, long third, long fourth,                     \
                                                 long fifth) asm(symbol);                                              \
    long function(long first, long second, long third, long fourth, long fifth) {                                      \
        static const auto real = reinterpret_cast<Call>(::dlsym(RTLD_NEXT, symbol));                                   \
        std::this_thread::sleep_for(std::chrono::milliseconds(2));                                                     \
        return real(first, second, third, fourth, fifth);                                                              \
    }

DELAYED(slowOpen, "open")
DELAYED(slowOpenAt, "openat")
DELAYED(slowOpenFolder, "opendir")
DELAYED(slowRead, "pread")
DELAYED(slowStat, "stat")
DELAYED(slowLinkStat, "lstat")
DELAYED(slowStatAt, "fstatat")
DELAYED(slowStatx, "statx")
// A program that is built for an older C library calls these in their place.
DELAYED(slowOldStat, "__xstat")
DELAYED(slowOldLinkStat, "__lxstat")
DELAYED(slowOldStatAt, "__fxstatat")
