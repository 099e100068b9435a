#include "core/storage/local/posix.h"

#include "core/base/error.h"
#include "core/base/text.h"

#include <sys/stat.h>
#include <unistd.h>

#include "core/base/checksum.h"
#include "core/base/threads/disk_pace.h"
#include "core/storage/address.h"
#include <algorithm>
#include <array>
#include <fcntl.h>
#include <fmt/format.h>
#include <system_error>

namespace cairn {

void throwSystemError(const std::string& path, int number) {
    switch (number) {
    case ENOENT:
    case ENOTDIR:
        throw Error(ErrorCode::NotFound, "no such file or folder", path);
    case EACCES:
    case EPERM:
        throw Error(ErrorCode::Denied, "permission denied", path);
    case EROFS:
        throw Error(ErrorCode::Denied, "the file system is read-only", path);
    case ENOSPC:
        throw Error(ErrorCode::NoSpace, "the disk is full", path);
    case EDQUOT:
        throw Error(ErrorCode::NoSpace, "the disk quota is used up", path);
    case EFBIG:
        throw Error(ErrorCode::Limit, "it would be larger than `ulimit -f` or the file system allows", path);
    case ENOMEM:
        throw Error(ErrorCode::Io, "there is not enough memory", path);
    case EEXIST:
        throw Error(ErrorCode::Exists, "it exists already", path);
    default:
        throw Error(ErrorCode::Io, lowercase(std::generic_category().message(number)), path);
    }
}

std::int64_t toNanoseconds(std::int64_t seconds, std::int64_t nanoseconds) {
    constexpr std::int64_t lastSecond = INT64_MAX / nanosecondsPerSecond - 1;
    return std::clamp<std::int64_t>(seconds, 0, lastSecond) * nanosecondsPerSecond + nanoseconds;
}

FileInfo toInfo(const struct stat& status) {
    FileType type = FileType::Special;
    if (S_ISREG(status.st_mode))
        type = FileType::Regular;
    else if (S_ISDIR(status.st_mode))
        type = FileType::Folder;
    return {type,
            type == FileType::Regular ? static_cast<std::uint64_t>(status.st_size) : 0,
            toNanoseconds(status.st_mtim.tv_sec, status.st_mtim.tv_nsec),
            {status.st_dev, status.st_ino}};
}

Descriptor::~Descriptor() {
    if (number_ >= 0)
        ::close(number_);
}

std::vector<char*> pointersTo(std::vector<std::string>& words) {
    std::vector<char*> pointers(words.size() + 1);
    std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
    return pointers;
}

void requireSuccess(int result, const std::string& path) {
    if (result != 0)
        throwSystemError(path);
}

const char* localPath(const std::string& path) {
    requireLocal(path);
    return path.c_str();
}

Descriptor openFolder(const std::string& path) {
    return Descriptor(onDisk([&] { return ::open(localPath(path), O_RDONLY | O_DIRECTORY | O_CLOEXEC); }));
}

std::string machineMark() {
    std::array<char, 256> name{};
    ::gethostname(name.data(), name.size() - 1);
    return fmt::format("-{:08x}-", crc32Of(name.data()));
}

} // namespace cairn
