#include "core/storage/local/tuning.h"

#include "core/base/threads/cores.h"

#include <tuple>

#include <malloc.h>
#include <unistd.h>

namespace cairn {

void keepFreedMemory() {
#ifdef __GLIBC__
    ::mallopt(M_MMAP_THRESHOLD, 32 << 20);
    ::mallopt(M_TRIM_THRESHOLD, 64 << 20);
    // Each arena keeps its own, and a slow disk has many more threads than can run at once.
    ::mallopt(M_ARENA_MAX, static_cast<int>(2 * workerCount()));
#endif
}

void lowerThreadPriority() {
    // On Linux this is the calling thread's alone.
    std::ignore = ::nice(5);
}

} // namespace cairn
