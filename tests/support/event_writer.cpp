#include "tests/support/event_writer.h"

#include "core/base/checksum.h"
#include "core/containers/protobuf.h"

namespace cairn::test {
namespace {

template <class Number>
std::string bytesOf(Number number) {
    std::string bytes(sizeof number, '\0');
    std::memcpy(bytes.data(), &number, sizeof number);
    return bytes;
}

std::string checked(const std::string& bytes) {
    return bytes + bytesOf<std::uint32_t>(std::rotr(crc32cOf(bytes), 15) + 0xA282EAD8U);
}

std::string field(int number, const std::string& bytes) {
    return encodeVarint(number << 3 | 2) + encodeVarint(bytes.size()) + bytes;
}

} // namespace

std::string eventFile(const Scalars& scalars, double time) {
    std::string file;
    for (const Scalar& scalar : scalars) {
        const std::string content = scalar.name.empty()
                                        ? field(7, "\x08\x01")
                                        : field(5, field(1, field(1, scalar.name) + '\x15' + bytesOf(scalar.value)));
        const std::string event = '\x09' + bytesOf(time++) + '\x10' + encodeVarint(scalar.step) + content;
        file += checked(bytesOf<std::uint64_t>(event.size())) + checked(event);
    }
    return file;
}

} // namespace cairn::test
