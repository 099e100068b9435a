/// What the two ends of a connection send each other. docs/ssh.md describes the protocol.
#pragma once

#include "core/storage/local/wire.h"

namespace cairn {

enum class FrameKind : std::uint8_t {
    // To the host.
    Ask,
    File,
    Stop,
    Drop,    ///< Its id is that of something which the engine holds.
    Release, ///< Its id is that of a temporary place.
    // From the host. Each call gets exactly one of the last four.
    Hello,
    Progress,
    Row,
    Result,
    Failure,
    Stopped,
    LacksLibrary,
};

struct Frame {
    FrameKind kind = FrameKind::Stopped;
    std::uint64_t id = 0;
    std::string payload;

    bool endsCall() const { return kind >= FrameKind::Result; }
    std::string bytes() const;
};

/// The line with which a server starts, followed by its build. Whatever comes before is the login's own.
constexpr std::string_view greeting = "CAIRN-SERVES ";
/// The most that one call reads or writes of a file.
constexpr std::uint64_t filePieceBytes = std::uint64_t{4} << 20;

/// Nothing at the end of the stream. Throws for what is no frame, or is past the limit.
std::optional<Frame> readFrame(Wire& wire, const Context& context);

} // namespace cairn
