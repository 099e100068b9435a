#include "core/ops/prune/references.h"

#include "core/document/json_value.h"
#include "core/runs/pointers.h"
#include "core/runs/scan/folder.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {
namespace {

using Rows = std::vector<const Checkpoint*>;

constexpr std::string_view adapterConfiguration = "adapter_config.json";
/// The folder above may be a home folder, with anything in it.
constexpr std::size_t mostFoldersAround = 500;
constexpr int deepestAdapterAround = 2;

Rows baseOfAdapter(const std::string& path, const CheckpointFinder& finder) {
    const DocumentPtr configuration = readJsonFile(path);
    const std::string_view base = configuration->root["base_model_name_or_path"].string();
    return base.empty() ? Rows() : finder.namedBy(base, parentPath(path), CheckpointFinder::Reach::Anywhere);
}

Rows checkpointsBelow(const std::string& folder, std::span<const RunPtr> runs) {
    Rows rows;
    const std::string prefix = joinPath(canonicalPath(folder), "");
    for (const RunPtr& run : runs) {
        for (const Checkpoint& row : run->checkpoints) {
            if (joinPath(canonicalPath(run->path), "").starts_with(prefix))
                rows.push_back(&row);
        }
    }
    return rows;
}

bool isMentionedBy(const Checkpoint& row, const std::string& file, std::span<const RunPtr> runs) {
    return std::ranges::any_of(runs, [&](const RunPtr& run) {
        return std::ranges::find(run->pointerFiles, file) != run->pointerFiles.end() &&
               std::ranges::find(run->mentions, row.path, &Mention::path) != run->mentions.end();
    });
}

} // namespace

bool mayNameCheckpoints(std::string_view fileName) {
    return fileName == adapterConfiguration || mayBePointer(fileName);
}

std::vector<std::string> findNamingFilesAround(const std::string& root, const Context& context) {
    const std::string realRoot = canonicalPath(root);
    std::vector<std::string> files;
    std::vector<std::pair<std::string, int>> folders{{parentPath(realRoot), 0}};
    for (std::size_t next = 0; next < std::min(folders.size(), mostFoldersAround); ++next) {
        context.throwIfStopped();
        const auto [folder, depth] = folders[next];
        for (const FolderEntry& entry : entriesOrNone(folder)) {
            std::string path = joinPath(folder, entry.name);
            const bool mayName = depth == 0 ? mayNameCheckpoints(entry.name) : entry.name == adapterConfiguration;
            if (entry.type == FileType::Regular && mayName)
                files.push_back(std::move(path));
            else if (entry.type == FileType::Folder && !entry.isLink && !entry.name.starts_with('.') &&
                     path != realRoot && depth < deepestAdapterAround)
                folders.emplace_back(std::move(path), depth + 1);
        }
    }
    return files;
}

std::vector<Reference> findReferences(std::span<const std::string> files, std::span<const RunPtr> runs,
                                      const std::string& root, const Context& context) {
    CheckpointFinder finder;
    for (const RunPtr& run : runs)
        finder.add(*run);
    std::vector<Reference> references;
    for (const std::string& file : files) {
        context.throwIfStopped();
        const bool isInside = file.starts_with(joinPath(root, ""));
        const std::string name = isInside ? std::string(relativePath(file, root)) : file;
        const bool isAdapter = fileName(file) == adapterConfiguration;
        try {
            for (const Checkpoint* row : isAdapter ? baseOfAdapter(file, finder) : finder.targetsOf(file)) {
                const bool isOwnFile = file.starts_with(joinPath(row->path, ""));
                if (!isOwnFile && !isMentionedBy(*row, file, runs))
                    references.push_back(
                        {row, {Why::Named, name + (isAdapter ? " names it as its base" : " names it")}});
            }
        } catch (const Error& error) {
            if (isAdapter || !isInside)
                continue;
            for (const Checkpoint* row : checkpointsBelow(parentPath(file), runs))
                references.push_back({row, {Why::Named, name + " may name it, but cannot be read: " + error.cause()}});
        }
    }
    return references;
}

} // namespace cairn
