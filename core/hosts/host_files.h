/// The files of hosts, for the jobs that this machine has to do itself: those that span two machines, and those that
/// need a library which the host lacks.
#pragma once

#include "core/hosts/hosts.h"

namespace cairn {

std::shared_ptr<FileSystem> makeHostFiles(Hosts& hosts);

/// A temporary folder on a host, which goes with this object or with the connection.
class RoomOnHost {
public:
    RoomOnHost(Host host, const Context& context);
    RoomOnHost(const RoomOnHost&) = delete;
    RoomOnHost& operator=(const RoomOnHost&) = delete;
    ~RoomOnHost();

    const std::string& path() const { return path_; }

private:
    Host host_;
    std::uint64_t id_;
    std::string path_;
};

} // namespace cairn
