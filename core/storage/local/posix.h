/// What the files of this layer that make system calls have in common.
#pragma once

#include "core/storage/file_system.h"

#include <cerrno>
#include <utility>

#include <sys/stat.h>

namespace cairn {

[[noreturn]] void throwSystemError(const std::string& path, int number = errno);
/// Times before 1970 or past what 64 bits hold are clamped.
std::int64_t toNanoseconds(std::int64_t seconds, std::int64_t nanoseconds);
FileInfo toInfo(const struct stat& status);
/// Takes what a call returns that gives 0 on success.
void requireSuccess(int result, const std::string& path);
/// Throws for a remote path.
const char* localPath(const std::string& path);

class Descriptor {
public:
    explicit Descriptor(int number) : number_(number) {}
    Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
    Descriptor& operator=(Descriptor&&) = delete;
    ~Descriptor();

    int number() const { return number_; }

private:
    int number_;
};

Descriptor openFolder(const std::string& path);

/// The part of a temporary name that says which machine made it.
std::string machineMark();
/// As `exec` takes them, with a null at the end.
std::vector<char*> pointersTo(std::vector<std::string>& words);

} // namespace cairn
