/// The files and folders of this machine that a job wanted to read, and could not.
#pragma once

#include "core/base/context.h"
#include "core/base/error.h"

#include <map>
#include <mutex>

namespace cairn {

/// Readers carry on past a log or a pointer that they cannot open, as if it were not there. Whoever must not mistake
/// the one for the other puts this in its context.
class UnreadPaths {
public:
    /// For file systems to call. Only a refusal or a failing disk counts, and not what is missing or damaged.
    void note(const std::string& path, const Error& error);
    std::map<std::string, Error> all() const;

private:
    mutable std::mutex mutex_;
    std::map<std::string, Error> errors_;
};

/// Gives the result of a call about one path, and notes its failure where `unread` is not null.
template <class Call>
auto notingFailure(UnreadPaths* unread, const std::string& path, Call call) try {
    return call();
} catch (const Error& error) {
    if (unread != nullptr)
        unread->note(path, error);
    throw;
}

} // namespace cairn
