/// Reading a byte source from front to back, as parsers do.
#pragma once

#include "core/base/byte_source.h"

#include <bit>
#include <cstring>

namespace cairn {

static_assert(std::endian::native == std::endian::little, "Cairn's readers assume a little-endian machine");

/// The caller has checked that `sizeof(T)` bytes lie at `offset`.
template <class T>
T loadLittle(std::string_view bytes, std::size_t offset = 0) {
    T value;
    std::memcpy(&value, bytes.data() + offset, sizeof value);
    return value;
}

/// Buffered, bounds-checked, sequential reading. Skipped bytes are never fetched.
class Cursor {
public:
    explicit Cursor(ByteSource& source, std::uint64_t position = 0, std::size_t readAhead = 65536)
        : source_(source), bufferEnd_(position), readAhead_(readAhead) {
        if (position > source.size())
            throwTruncated();
    }
    Cursor(const Cursor&) = delete;
    Cursor& operator=(const Cursor&) = delete;
    ~Cursor() = default;

    std::uint64_t position() const { return bufferEnd_ - unread_.size(); }
    std::uint64_t remaining() const { return source_.size() - position(); }

    /// The view lasts until the next call.
    std::string_view take(std::uint64_t length) {
        if (length > unread_.size())
            refill(length);
        const std::string_view bytes(unread_.begin(), unread_.begin() + length);
        unread_.remove_prefix(length);
        return bytes;
    }
    template <class T>
    T read() {
        return loadLittle<T>(take(sizeof(T)));
    }
    /// Up to the next '\n', which is consumed but not returned.
    std::string_view line();
    void skip(std::uint64_t length);

private:
    void refill(std::uint64_t needed);

    ByteSource& source_;
    std::string buffer_;
    std::string_view unread_;
    std::uint64_t bufferEnd_;
    std::size_t readAhead_;
};

} // namespace cairn
