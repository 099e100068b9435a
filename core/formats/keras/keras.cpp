#include "core/formats/format.h"

namespace cairn {
namespace {

std::string_view describeUnread(std::string_view head) {
    return head.starts_with("\x89HDF\r\n") ? "an HDF5 file, as Keras writes, which Cairn does not read" : "";
}

} // namespace

extern constexpr Format kerasFormat{
    .name = "keras",
    .likelySuffixes = {".keras", ".h5", ".hdf5"},
    .describeUnread = describeUnread,
};

} // namespace cairn
