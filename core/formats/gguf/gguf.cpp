#include "core/formats/format.h"

namespace cairn {
namespace {

std::string_view describeUnread(std::string_view head) {
    return head.starts_with("GGUF") ? "a GGUF file, which Cairn does not read" : "";
}

} // namespace

extern constexpr Format ggufFormat{
    .name = "gguf",
    .likelySuffixes = {".gguf"},
    .describeUnread = describeUnread,
};

} // namespace cairn
