#include "core/hosts/host_paths.h"

#include "core/base/text.h"
#include "core/storage/address.h"
#include "core/storage/path.h"

#include <nlohmann/json.hpp>

namespace cairn {
namespace {

constexpr std::string_view homeMark = "/~";

/// The fields of the engine's answers that hold paths. tst_engine and tst_ssh look for any that is missing here.
bool holdsPath(std::string_view key) {
    return isOneOf(key, {"path", "home", "folder", "trashRoot", "linkTarget", "joinedFrom", "best", "copies",
                         "resumeFrom", "base", "gone", "pointerFiles", "hyperparameterFile", "weightPath", "inputs"});
}

/// These hold paths or mere names, and nothing is ever opened by them.
bool mayHoldPath(std::string_view key) {
    return isOneOf(key, {"source", "lost", "restored", "conflicts", "recreated", "waiting"});
}

} // namespace

std::string_view sideOf(std::string_view path) {
    const std::string_view root = hostRootOf(path);
    const bool isInHome = !root.empty() && isAtOrBelow(path.substr(root.size()), homeMark);
    return path.substr(0, root.size() + (isInHome ? homeMark.size() : 0));
}

HostPaths::HostPaths(std::string_view side, std::string home)
    : root_(hostRootOf(side)), home_(std::move(home)), spellsHome_(side.size() > root_.size() && !home_.empty()) {}

std::string HostPaths::toHost(const std::string& text) const {
    if (hostRootOf(text) != root_)
        return text;
    const std::size_t side = sideOf(text).size();
    const std::string path = (side > root_.size() ? home_ : "") + text.substr(side);
    return path.empty() ? "/" : path;
}

std::string HostPaths::fromHost(const std::string& path) const {
    if (path.empty())
        return path;
    if (spellsHome_ && isAtOrBelow(path, home_))
        return root_ + std::string(homeMark) + path.substr(home_.size());
    return root_ + (path.starts_with('/') ? "" : "/") + path;
}

void HostPaths::toHost(nlohmann::json& request) const {
    if (request.is_string()) {
        request = toHost(request.get_ref<const std::string&>());
    } else if (request.is_array()) {
        for (nlohmann::json& item : request)
            toHost(item);
    } else if (request.is_object()) {
        nlohmann::json::object_t members;
        for (auto& [key, member] : request.get_ref<nlohmann::json::object_t&>()) {
            toHost(member);
            members.emplace_hint(members.end(), toHost(key), std::move(member));
        }
        request = std::move(members);
    }
}

void HostPaths::fromHost(nlohmann::json& answer) const {
    // An answer that is only text, or a list of texts, names paths or is a remark.
    fromHost(answer, Field::MayBePath, false);
}

void HostPaths::fromHost(nlohmann::json& value, Field field, bool isOnlyShown) const {
    if (value.is_string()) {
        const auto& text = value.get_ref<const std::string&>();
        if ((field == Field::Path && !isOnlyShown) || (field != Field::Text && text.starts_with('/')))
            value = fromHost(text);
    } else if (value.is_array()) {
        for (nlohmann::json& item : value)
            fromHost(item, field, isOnlyShown);
    } else if (value.is_object()) {
        for (auto& [key, member] : value.get_ref<nlohmann::json::object_t&>()) {
            const Field other = mayHoldPath(key) ? Field::MayBePath : Field::Text;
            // The steps of a change are relative to its folder, and an adapter's base is a name from a file.
            if (key != "adapter")
                fromHost(member, holdsPath(key) ? Field::Path : other,
                         key == "steps" || (isOnlyShown && key == "path"));
        }
    }
}

} // namespace cairn
