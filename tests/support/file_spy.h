/// Watches the calls by which Cairn's own code opens, reads and changes files. The linker routes them here.
#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace cairn::test {

struct Access {
    std::string_view path; ///< Empty for a call on an open file.
    std::uint64_t bytes;
    /// The name of a call that changes the disk or syncs it; empty for the rest.
    std::string_view change;
};

/// Hides a test's own look at the disk from the spy, on this thread.
class Unobserved {
public:
    Unobserved();
    Unobserved(const Unobserved&) = delete;
    Unobserved& operator=(const Unobserved&) = delete;
    ~Unobserved();
};

/// Called before each access, on the thread that makes it, for as long as this object lives. A result other than 0
/// makes the call fail with that `errno`.
class FileSpy {
public:
    explicit FileSpy(std::function<int(const Access&)> observer);
    FileSpy(const FileSpy&) = delete;
    FileSpy& operator=(const FileSpy&) = delete;
    ~FileSpy();
};

} // namespace cairn::test
