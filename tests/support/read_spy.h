#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

/// Watches the calls by which Cairn's own code opens and reads files. The linker routes them here.
namespace cairn::test {

struct Access {
    std::string_view path; ///< Empty for a read.
    std::uint64_t bytes;
};

/// Called before each access, on the thread that makes it, for as long as this object lives. A result other than 0
/// makes the call fail with that `errno`.
class ReadSpy {
public:
    explicit ReadSpy(std::function<int(const Access&)> observer);
    ReadSpy(const ReadSpy&) = delete;
    ReadSpy& operator=(const ReadSpy&) = delete;
    ~ReadSpy();
};

} // namespace cairn::test
