#include "core/runs/scan/split_rows.h"

#include "core/formats/gguf/gguf.h"

#include <set>

namespace cairn {

void joinSplitRows(Run& run) {
    std::map<std::string, std::map<std::int64_t, Checkpoint*>> sets;
    for (Checkpoint& row : run.checkpoints) {
        if (const auto name = SplitName::of(row.path); name && !row.isFolder && row.linkTarget.empty())
            sets[name->sibling(1)][name->number] = &row;
    }
    if (sets.empty())
        return;
    std::set<std::string> joined;
    for (const auto& [firstPath, rows] : sets) {
        Checkpoint* leader = rows.begin()->second;
        for (const auto& [number, row] : rows) {
            if (row == leader)
                continue;
            leader->files.push_back({row->path, FileRole::Companion});
            joined.insert(row->path);
        }
    }
    std::erase_if(run.checkpoints, [&](const Checkpoint& row) { return joined.contains(row.path); });
}

std::string leadingSplitOf(const std::string& path, const Context& context) {
    const auto name = SplitName::of(path);
    for (std::int64_t number = 1; name && number < name->number; ++number) {
        if (std::string earlier = name->sibling(number); fileInfo(earlier, context).type == FileType::Regular)
            return earlier;
    }
    return path;
}

} // namespace cairn
