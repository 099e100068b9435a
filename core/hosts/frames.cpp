#include "core/hosts/frames.h"

#include "core/document/blueprint.h"

#include <cstring>

namespace cairn {
namespace {

constexpr std::size_t headerBytes = 1 + sizeof(std::uint64_t) + sizeof(std::uint32_t);

void requireWithinLimit(std::uint64_t bytes) {
    if (bytes > limits::jsonBytes)
        throw Error(ErrorCode::Limit, "one message is larger than the limit of 256 MiB; open a smaller folder");
}

} // namespace

std::string Frame::bytes() const {
    requireWithinLimit(payload.size());
    std::string header(1, static_cast<char>(kind));
    appendLittle(header, id);
    appendLittle(header, static_cast<std::uint32_t>(payload.size()));
    return header + payload;
}

std::optional<Frame> readFrame(Wire& wire, const Context& context) {
    const std::optional<std::string> header = wire.read(headerBytes, context);
    if (!header)
        return std::nullopt;
    if (static_cast<unsigned char>(header->front()) > static_cast<unsigned char>(FrameKind::LacksLibrary))
        throwCorrupt("it sent something that is not Cairn's");
    Frame frame{static_cast<FrameKind>(header->front())};
    std::uint32_t length = 0;
    std::memcpy(&frame.id, header->data() + 1, sizeof frame.id);
    std::memcpy(&length, header->data() + 1 + sizeof frame.id, sizeof length);
    requireWithinLimit(length);
    std::optional<std::string> payload = wire.read(length, context);
    if (!payload)
        return std::nullopt;
    frame.payload = std::move(*payload);
    return frame;
}

} // namespace cairn
