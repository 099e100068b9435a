/// Turning paths from the way that this machine spells them into the way that a host does, and back.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>

namespace cairn {

/// "ssh://host/~" for a path that starts so, "ssh://host" for any other there, and "" for one that is on no host.
std::string_view sideOf(std::string_view path);

class HostPaths {
public:
    /// Answers are spelled as `side` is, so that they lie below the path that was asked about.
    HostPaths(std::string_view side, std::string home);

    /// Any text that is no path on this host stays as it is.
    std::string toHost(const std::string& text) const;
    /// Whatever a host says, the result is a path on that host.
    std::string fromHost(const std::string& path) const;
    void toHost(nlohmann::json& request) const;
    void fromHost(nlohmann::json& answer) const;

private:
    enum class Field : std::uint8_t { Text, Path, MayBePath };
    void fromHost(nlohmann::json& value, Field field, bool isOnlyShown) const;

    std::string root_;
    std::string home_;
    bool spellsHome_;
};

} // namespace cairn
