#include "core/base/cursor.h"

#include "core/base/error.h"
#include "core/base/limits.h"

#include <algorithm>

namespace cairn {

void Cursor::refill(std::uint64_t needed) {
    if (needed > remaining())
        throwTruncated();
    if (needed > limits::documentMemory / 2)
        throw Error(ErrorCode::Limit, "a single value is larger than the limit of 1 GiB");
    const std::size_t kept = unread_.size();
    const std::size_t total = std::min(remaining(), std::max<std::uint64_t>(needed, readAhead_));
    buffer_.erase(0, buffer_.size() - kept);
    buffer_.resize(total);
    source_.read(bufferEnd_, std::span(buffer_).subspan(kept));
    bufferEnd_ += total - kept;
    unread_ = buffer_;
}

std::string_view Cursor::line() {
    std::size_t end = unread_.find('\n');
    while (end == std::string_view::npos) {
        const std::size_t searched = unread_.size();
        if (searched == remaining())
            throwTruncated();
        refill(std::min<std::uint64_t>(remaining(), 2 * searched + 1));
        end = unread_.find('\n', searched);
    }
    return take(end + 1).substr(0, end);
}

void Cursor::skip(std::uint64_t length) {
    if (length <= unread_.size()) {
        unread_.remove_prefix(length);
        return;
    }
    if (length > remaining())
        throwTruncated();
    bufferEnd_ = position() + length;
    unread_ = {};
}

} // namespace cairn
