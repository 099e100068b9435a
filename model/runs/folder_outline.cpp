#include "model/runs/folder_outline.h"

#include "core/storage/path.h"

#include <QObject>

namespace cairn {
namespace {

using Paths = std::span<const std::string>;

/// The deepest folder that holds all the paths, with its slash.
std::string_view sharedFolderOf(Paths sorted) {
    const std::string& first = sorted.front();
    const auto length = static_cast<std::size_t>(std::ranges::mismatch(first, sorted.back()).in1 - first.begin());
    return std::string_view(first).substr(0, std::string_view(first).substr(0, length).rfind('/') + 1);
}

/// A row for each folder that holds several of the paths.
Outline groupsIn(Paths sorted) {
    const std::size_t start = sharedFolderOf(sorted).size();
    Outline rows;
    while (!sorted.empty()) {
        const std::string folder = sorted.front().substr(0, sorted.front().find('/', start) + 1);
        const auto isOutside = [&](const std::string& path) {
            return folder.size() <= start || !path.starts_with(folder);
        };
        const Paths members(sorted.begin(), std::find_if(sorted.begin() + 1, sorted.end(), isOutside));
        sorted = sorted.subspan(members.size());
        if (members.size() < 2)
            continue;
        const std::string_view whole = sharedFolderOf(members);
        const std::string key(whole.substr(0, whole.size() - 1));
        OutlineRow& row = rows.emplace_back(textRow({key.substr(start)}, Tone::Normal, key));
        row.add(static_cast<double>(members.size())).with(ToneRole, toVariant(Tone::Faint));
        row.children = groupsIn(members);
    }
    return rows;
}

} // namespace

Outline folderOutline(const Standings& standings) {
    std::vector<std::string> paths;
    for (const RunEntry& entry : standings.entries) {
        if (entry.isTraining)
            paths.push_back(joinPath(entry.path(), ""));
    }
    std::ranges::sort(paths);
    Outline groups = paths.empty() ? Outline() : groupsIn(paths);
    if (groups.empty())
        return {};
    OutlineRow all{{QObject::tr("All runs")}};
    all.add(static_cast<double>(paths.size())).with(ToneRole, toVariant(Tone::Faint));
    groups.insert(groups.begin(), std::move(all));
    return groups;
}

} // namespace cairn
