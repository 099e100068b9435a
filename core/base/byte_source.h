/// Reading bytes at any offset, whether they lie in memory, in a file or inside another source.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace cairn {

class Context;

/// How far the record that is being read reaches on either side of a read, so that reading ahead can stop at a
/// tensor's end.
struct ReadAheadBounds {
    std::uint64_t before = UINT64_MAX;
    std::uint64_t after = UINT64_MAX;
};

/// Random access to bytes. An instance belongs to one thread at a time.
class ByteSource {
public:
    explicit ByteSource(std::uint64_t size) : size_(size) {}
    ByteSource(const ByteSource&) = delete;
    ByteSource& operator=(const ByteSource&) = delete;
    virtual ~ByteSource() = default;

    std::uint64_t size() const { return size_; }
    /// Fills all of `out`, or throws.
    void read(std::uint64_t offset, std::span<char> out, ReadAheadBounds bounds = {});
    /// Checks the range before it allocates, so `length` may come straight from a file.
    std::string readString(std::uint64_t offset, std::uint64_t length);
    /// Hands the source over to another job, or another step of its job. Only a read over a network minds.
    virtual void serve(const Context& /*context*/) {}

private:
    virtual void readInBounds(std::uint64_t offset, std::span<char> out, ReadAheadBounds bounds) = 0;

    std::uint64_t size_;
};

using SourcePtr = std::shared_ptr<ByteSource>;

constexpr bool rangeFits(std::uint64_t offset, std::uint64_t length, std::uint64_t size) {
    return offset <= size && length <= size - offset;
}

[[noreturn]] void throwTruncated();

/// `bytes` must outlive the source.
SourcePtr memorySource(std::string_view bytes);
SourcePtr owningSource(std::string bytes);
/// The range may pass the parent's end; reading that part then fails.
SourcePtr rangeSource(SourcePtr parent, std::uint64_t offset, std::uint64_t length);
/// Serves the parent's first bytes from `head`, since headers are read in many small pieces.
SourcePtr headCachingSource(SourcePtr parent, std::shared_ptr<const std::string> head);

} // namespace cairn
