#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>
#include <string>

namespace cairn {

/// What a read over the network needs to know of the job that it serves. It goes with the thread, so that the readers
/// of formats need not pass it on; `parallelFor` hands it to its workers.
struct ReadContext {
    std::stop_token stop;
    /// Is told how many bytes a full read is about to fetch. It may wait for consent, or throw `Cancelled`.
    std::function<void(std::uint64_t bytes)> onFullRead;
    /// Only headers and logs are being read, so the index may keep the bytes.
    bool isListing = false;
    /// The job only shows rows, so the index may answer for headers and logs. A file can be rewritten with the same
    /// size and time, so whatever decides, checks or writes leaves this off.
    bool trustsIndex = false;

    static const ReadContext& current();
    static ReadContext forListing();
    /// The current one, but trusting the index.
    static ReadContext forBrowsing();

    class Scope;
};

/// Makes a context this thread's own while it lives.
class ReadContext::Scope {
public:
    explicit Scope(ReadContext context);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

private:
    ReadContext context_;
    const ReadContext* outer_;
};

/// Adds up what a job is about to read from remote files, and tells the context.
class FullRead {
public:
    FullRead& add(const std::string& path, std::uint64_t bytes);
    void announce() const;

private:
    std::uint64_t bytes_ = 0;
};

/// How far the record that this thread is reading reaches on either side of the read, so that reading ahead can stop
/// at a tensor's end.
struct ReadAheadBounds {
    std::uint64_t before = UINT64_MAX;
    std::uint64_t after = UINT64_MAX;

    static ReadAheadBounds& current();
};

} // namespace cairn
