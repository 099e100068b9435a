/// The one exception that the core throws for bad input and for calls that fail.
#pragma once

#include "core/base/remedy.h"
#include <stdexcept>
#include <string>

namespace cairn {

enum class ErrorCode {
    NotFound,
    DanglingLink,
    Denied,
    Io,
    NoSpace,
    Exists,
    Busy,          ///< Another Cairn is changing the folder.
    Changed,       ///< The file is no longer the one that was listed.
    Truncated,     ///< The bytes end early.
    Corrupt,       ///< The bytes contradict their format.
    Placeholder,   ///< Something stands in for the file, such as a Git LFS pointer.
    UnknownFormat, ///< No reader recognises the bytes.
    Unsupported,   ///< Recognised, but Cairn cannot read it.
    Limit,         ///< Past one of the documented limits.
    Usage,
};

/// Parsers leave the path empty; the caller that opened the file adds it with `at`.
class Error : public std::runtime_error {
public:
    Error(ErrorCode code, std::string cause, std::string path = {}, Advice advice = {})
        : std::runtime_error(path.empty() ? cause : path + ": " + cause), code_(code), cause_(std::move(cause)),
          path_(std::move(path)), advice_(std::move(advice)) {}

    ErrorCode code() const { return code_; }
    const std::string& cause() const { return cause_; }
    const std::string& path() const { return path_; }
    const Advice& advice() const { return advice_; }
    Error at(const std::string& path) const { return {code_, cause_, path_.empty() ? path : path_, advice_}; }

private:
    ErrorCode code_;
    std::string cause_;
    std::string path_;
    Advice advice_;
};

[[noreturn]] inline void throwCorrupt(std::string cause) {
    throw Error(ErrorCode::Corrupt, std::move(cause));
}

} // namespace cairn
