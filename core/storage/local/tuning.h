/// Settings of the allocator and the scheduler that make the programs faster.
#pragma once

namespace cairn {

/// Has the allocator keep some freed memory. By default it hands each file's arena back to the kernel, and the page
/// faults of taking it again are half of a scan. For programs; a library leaves this to its host.
void keepFreedMemory();

/// Lets the GUI thread go before this one, and before those that it starts.
void lowerThreadPriority();

} // namespace cairn
