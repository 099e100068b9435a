/// Noticing Ctrl-C inside somebody else's program.
#pragma once

#include <csignal>

namespace cairn {

/// While it lives, Ctrl-C only sets a flag, unless the flag is set already. For a library, which cannot take over its
/// host's signals as `stopOnSignals` does.
class InterruptFlag {
public:
    InterruptFlag();
    InterruptFlag(const InterruptFlag&) = delete;
    InterruptFlag& operator=(const InterruptFlag&) = delete;
    ~InterruptFlag();

    /// Whether Ctrl-C was pressed since the last call.
    static bool take();

private:
    struct sigaction previous_ {};
};

} // namespace cairn
