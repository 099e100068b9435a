#include "core/ops/prune/references.h"

#include "core/base/threads/parallel.h"
#include "core/document/json_value.h"
#include "core/runs/pointers.h"
#include "core/runs/scan/folder.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {
namespace {

using Rows = std::vector<const Checkpoint*>;

/// The folder above may be a home folder, with anything in it.
constexpr std::size_t mostFoldersAround = 500;
constexpr int deepestAdapterAround = 2;

Rows baseOfAdapter(const Adapter& adapter, const std::string& path, const CheckpointFinder& finder,
                   const Context& context) {
    const DocumentPtr configuration = readJsonFile(path, context);
    const std::string_view base = configuration->root[adapter.baseKey].string();
    return base.empty() ? Rows() : finder.namedBy(base, parentPath(path), CheckpointFinder::Reach::Anywhere, context);
}

Rows checkpointsBelow(const std::string& folder, std::span<const RunPtr> runs, const Context& context) {
    Rows rows;
    const std::string prefix = joinPath(canonicalPath(folder, context), "");
    for (const RunPtr& run : runs) {
        for (const Checkpoint& row : run->checkpoints) {
            if (joinPath(canonicalPath(run->path, context), "").starts_with(prefix))
                rows.push_back(&row);
        }
    }
    return rows;
}

/// Whether the checkpoint's run has read the file itself, and so gives that reason already.
bool isMentionedBy(const Checkpoint& row, const std::string& file, std::span<const RunPtr> runs,
                   const Context& context) {
    const auto isFromFile = [&](const Mention& mention) {
        return mention.path == row.path && mention.origin == fileName(file);
    };
    return std::ranges::any_of(runs, [&](const RunPtr& run) {
        if (std::ranges::find(run->pointerFiles, file) != run->pointerFiles.end())
            return std::ranges::find(run->mentions, row.path, &Mention::path) != run->mentions.end();
        // A framework also reads its pointers from above the folder that is pruned.
        return std::ranges::any_of(run->mentions, isFromFile) &&
               isAtOrBelow(canonicalPath(run->path, context), canonicalPath(parentPath(file), context));
    });
}

/// Such a record only lists the saves beside it, and loses those that a prune removes.
bool isKeptTrue(const std::string& file, std::span<const RunPtr> runs, const Frameworks& frameworks,
                const Context& context) {
    return std::ranges::any_of(runs, [&](const RunPtr& run) {
        return std::ranges::count(run->pointerFiles, file) > 0 &&
               std::ranges::count(recordsKeptTrue(*run, frameworks.named(run->layout), context), file) > 0;
    });
}

struct FolderAround {
    std::vector<std::string> namingFiles;
    std::vector<std::string> subfolders;
};

FolderAround lookInto(const std::string& folder, int depth, const Frameworks& frameworks, const Context& context) {
    context.throwIfStopped();
    FolderAround found;
    for (const FolderEntry& entry : entriesOrNone(folder, context)) {
        const bool mayName =
            frameworks.adapterSetUpBy(entry.name) != nullptr || (depth == 0 && mayBePointer(entry.name, frameworks));
        if (entry.type == FileType::Regular && mayName)
            found.namingFiles.push_back(joinPath(folder, entry.name));
        else if (entry.type == FileType::Folder && !entry.isLink && !entry.name.starts_with('.'))
            found.subfolders.push_back(joinPath(folder, entry.name));
    }
    return found;
}

} // namespace

bool mayNameCheckpoints(std::string_view fileName, const Frameworks& frameworks) {
    return frameworks.adapterSetUpBy(fileName) != nullptr || mayBePointer(fileName, frameworks);
}

std::vector<std::string> findNamingFilesAround(const std::string& root, const Frameworks& frameworks,
                                               const Context& context) {
    const std::string realRoot = canonicalPath(root, context);
    std::vector<std::string> files;
    std::vector<std::string> level{parentPath(realRoot)};
    std::size_t foldersLeft = mostFoldersAround;
    for (int depth = 0; depth <= deepestAdapterAround; ++depth) {
        std::vector<FolderAround> found(std::min(level.size(), foldersLeft));
        foldersLeft -= found.size();
        overlapWaits(found.size(), [&](std::size_t i) { found[i] = lookInto(level[i], depth, frameworks, context); });
        level.clear();
        for (FolderAround& folder : found) {
            std::ranges::move(folder.namingFiles, std::back_inserter(files));
            std::ranges::move(folder.subfolders, std::back_inserter(level));
        }
        std::erase(level, realRoot);
    }
    return files;
}

std::vector<Reference> findReferences(std::span<const std::string> files, std::span<const RunPtr> runs,
                                      const std::string& root, const Frameworks& frameworks, const Context& context) {
    CheckpointFinder finder;
    for (const RunPtr& run : runs)
        finder.add(*run);
    std::vector<Reference> references;
    for (const std::string& file : files) {
        context.throwIfStopped();
        const bool isInside = file.starts_with(joinPath(root, ""));
        const std::string name = isInside ? std::string(relativePath(file, root)) : file;
        const Adapter* adapter = frameworks.adapterSetUpBy(fileName(file));
        const Reason reason{Why::Named, name + (adapter != nullptr ? " names it as its base" : " names it")};
        try {
            const Rows named =
                adapter != nullptr ? baseOfAdapter(*adapter, file, finder, context) : finder.targetsOf(file, context);
            const bool isList = isKeptTrue(file, runs, frameworks, context);
            for (const Checkpoint* row : named) {
                const bool isOnlyListed = isList && parentPath(row->path) == parentPath(file);
                const bool isOwnFile = file.starts_with(joinPath(row->path, ""));
                if (!isOwnFile && !isOnlyListed && !isMentionedBy(*row, file, runs, context))
                    references.push_back({row, reason});
            }
        } catch (const Error& error) {
            if (adapter != nullptr || !isInside)
                continue;
            for (const Checkpoint* row : checkpointsBelow(parentPath(file), runs, context))
                references.push_back({row, {Why::Named, name + " may name it, but cannot be read: " + error.cause()}});
        }
    }
    return references;
}

} // namespace cairn
