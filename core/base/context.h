/// What a job carries into every call that may take long or reach a disk.
#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <stop_token>

namespace cairn {

class DependencyRecorder;
class FileSystem;
class NetworkFailures;
class UnreadPaths;

/// Not an `Error`, so that code which tolerates a bad file cannot swallow a cancellation.
class Cancelled : public std::exception {
public:
    const char* what() const noexcept override { return "cancelled"; }
};

struct Progress {
    std::uint64_t done = 0;
    std::uint64_t total = 0; ///< 0 while unknown.
};

/// A new one cannot be stopped and reaches only this machine; `withRemotes` adds the rest. A step that needs other
/// settings takes a changed copy, so that it keeps all that it does not change.
class Context {
public:
    Context();

    std::stop_token stop;
    /// May be called from several threads at once.
    std::function<void(Progress)> onProgress;
    /// Is told how many bytes a full read is about to fetch over a network. It may wait for consent, or throw
    /// `Cancelled`.
    std::function<void(std::uint64_t bytes, const std::stop_token& stop)> onFullRead;
    /// Only headers and logs are being read, so the index of remote files may keep the bytes.
    bool isListing = false;
    /// The job only shows rows, so that index may answer for headers and logs. A file can be rewritten with the same
    /// size and time, so whatever decides, checks or writes leaves this off.
    bool trustsIndex = false;

    // Only core/storage reads these.
    std::shared_ptr<FileSystem> remotes;
    std::shared_ptr<FileSystem> hosts; ///< The files of the machines that ssh:// names.
    std::shared_ptr<NetworkFailures> failures;
    std::shared_ptr<UnreadPaths> unread;
    DependencyRecorder* recorder = nullptr;

    void throwIfStopped() const {
        if (stop.stop_requested())
            throw Cancelled();
    }
    void report(std::uint64_t done, std::uint64_t total) const {
        if (onProgress)
            onProgress({done, total});
    }

    Context reportingTo(std::function<void(Progress)> listener) const;
    /// For a step whose own progress would confuse that of the whole.
    Context silent() const { return reportingTo({}); }
    Context stoppedBy(std::stop_token token) const;
    /// For a step that would do harm if it were left half done.
    Context unstoppable() const { return stoppedBy({}); }
    Context forListing() const;
    Context forBrowsing() const;
};

/// For a quick call about a path that is known to be on this machine.
extern const Context localOnly;

} // namespace cairn
