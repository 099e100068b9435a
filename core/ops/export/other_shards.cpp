#include "core/ops/export/other_shards.h"

#include "core/base/text.h"
#include "core/runs/scan/folder.h"
#include "core/storage/path.h"

#include <algorithm>
#include <set>

namespace cairn {
namespace {

constexpr std::string_view indexSuffix = ".index.json";

bool isNumber(std::string_view text) {
    return !text.empty() && std::ranges::all_of(text, isDigit);
}

/// "model.safetensors" for "model-00001-of-00003.safetensors", and "" for a name that is no shard's.
std::string wholeNameOfShard(std::string_view name) {
    const std::string_view stem = fileStem(name);
    const std::string_view suffix = name.substr(stem.size());
    const std::size_t of = stem.rfind("-of-");
    if (of == std::string_view::npos || !isNumber(stem.substr(of + 4)))
        return {};
    const std::size_t dash = stem.substr(0, of).rfind('-');
    if (dash == std::string_view::npos || !isNumber(stem.substr(dash + 1, of - dash - 1)))
        return {};
    const std::string start(stem.substr(0, dash));
    // Some models repeat the suffix, as in "model.safetensors-00001-of-00002.safetensors".
    return start.ends_with(suffix) ? start : start + std::string(suffix);
}

/// The name that the model would have in one file.
std::string wholeNameOf(std::string_view name) {
    if (name.ends_with(indexSuffix))
        return std::string(name.substr(0, name.size() - indexSuffix.size()));
    const std::string whole = wholeNameOfShard(name);
    return whole.empty() ? std::string(name) : whole;
}

struct WrittenFolder {
    std::set<std::string> names;
    std::set<std::string> models; ///< Their whole names.
};

} // namespace

std::vector<std::string> otherShardsOf(const std::vector<std::string>& outputs, const Context& context) {
    std::map<std::string, WrittenFolder> folders;
    for (const std::string& path : outputs) {
        const std::string_view name = fileName(path);
        WrittenFolder& folder = folders[parentPath(path)];
        folder.names.emplace(name);
        // A shard that is written without an index replaces only itself.
        if (wholeNameOfShard(name).empty())
            folder.models.insert(wholeNameOf(name));
    }
    std::vector<std::string> others;
    for (const auto& [path, written] : folders) {
        for (const FolderEntry& entry : entriesOrNone(path, context)) {
            if (entry.type != FileType::Folder && !written.names.contains(entry.name) &&
                written.models.contains(wholeNameOf(entry.name)))
                others.push_back(joinPath(path, entry.name));
        }
    }
    std::stable_partition(others.begin(), others.end(),
                          [](const std::string& path) { return path.ends_with(indexSuffix); });
    return others;
}

} // namespace cairn
