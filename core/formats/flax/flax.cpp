#include "core/formats/format.h"

#include "core/base/text.h"

namespace cairn {
namespace {

/// A small map whose first key is a short string.
bool isMsgpackMap(std::string_view head) {
    const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(head[i]); };
    return head.size() > 3 && byte(0) > 0x80 && byte(0) <= 0x8F && byte(1) > 0xA0 && byte(1) <= 0xBF &&
           (isLetter(head[2]) || isDigit(head[2]));
}

std::string_view describeUnread(std::string_view head) {
    return isMsgpackMap(head) ? "a Flax msgpack checkpoint, which Cairn does not read" : "";
}

} // namespace

extern constexpr Format flaxFormat{
    .name = "flax",
    .likelySuffixes = {".msgpack"},
    .describeUnread = describeUnread,
};

} // namespace cairn
