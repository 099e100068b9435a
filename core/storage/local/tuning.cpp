#include "core/storage/local/tuning.h"

#include <tuple>

#include <malloc.h>
#include <unistd.h>

namespace cairn {

void keepFreedMemory() {
#ifdef __GLIBC__
    ::mallopt(M_MMAP_THRESHOLD, 32 << 20);
    ::mallopt(M_TRIM_THRESHOLD, 64 << 20);
#endif
}

void lowerThreadPriority() {
    // On Linux this is the calling thread's alone.
    std::ignore = ::nice(5);
}

} // namespace cairn
