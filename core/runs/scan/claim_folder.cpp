#include "core/runs/scan/claim.h"

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/formats/registry.h"
#include "core/runs/naming/file_words.h"
#include "core/runs/scan/folder_files.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {
namespace {

/// Files that lie deeper still belong to the checkpoint, but are not opened.
constexpr std::size_t deepestDocument = 3;

bool holdsSaveOf(const Folder& folder, const Framework& framework) {
    if (framework.holdsSave != nullptr)
        return framework.holdsSave(folder);
    return std::ranges::any_of(framework.saveMarkers, [&](std::string_view name) { return folder.hasFileLike(name); });
}

/// A save that has only begun, or one that keeps its files a level further down.
bool mayBeSaveOf(Folder& folder, std::string_view name, const Framework& framework) {
    const auto isPart = [&](std::string_view file) {
        return folder.frameworks().roleOf(file, framework.name).has_value();
    };
    // A pattern that starts with any text fits too many folders to be a sign by itself.
    const auto isSign = [&](std::string_view pattern) {
        return !pattern.starts_with('*') && fitsPattern(name, pattern);
    };
    if (std::ranges::any_of(framework.saveFolderNames, isSign) && (folder.isEmpty() || folder.anyFile(isPart)))
        return true;
    return framework.holdsSaveBelow != nullptr && framework.holdsSaveBelow(folder);
}

/// "epoch_3/" with a "model.pt", perhaps an "optimizer.pt" and some settings, and nothing else.
bool isHomeMadeStep(const Folder& folder, std::string_view name) {
    const NameFields fields = parseName(name);
    if (!fields.epoch && !fields.step && !fields.save)
        return false;
    const auto isPart = [](const FolderEntry& entry) {
        if (entry.type != FileType::Regular || std::ranges::any_of(entry.name, isDigit))
            return false;
        if (!isDocumentName(entry.name))
            return isOneOf(fileSuffix(entry.name), {".json", ".yaml", ".yml"});
        return std::ranges::all_of(words(fileStem(entry.name)), [](const std::string& word) {
            return meansModel(word) || meansTrainingState(word) || isOneOf(word, {"ema", "dict", "lr", "training"});
        });
    };
    const auto isModel = [](std::string_view file) {
        return isDocumentName(file) && std::ranges::any_of(words(fileStem(file)), meansModel);
    };
    return folder.anyFile(isModel) && std::ranges::all_of(folder.entries(), isPart);
}

bool isPartOfModel(const Folder& parent, std::string_view name, std::string_view family) {
    return std::ranges::any_of(parent.frameworks().conventionsFor(family), [&](const Framework* one) {
        return one->isPartOfModel != nullptr && one->isPartOfModel(parent, name);
    });
}

void takeFiles(Folder& folder, std::string_view family, std::size_t depth, std::vector<CheckpointFile>& files) {
    for (const FolderEntry& entry : folder.entries()) {
        if (entry.type != FileType::Folder && depth > deepestDocument) {
            files.push_back({folder.pathOf(entry.name), FileRole::Companion});
        } else if (entry.type != FileType::Folder) {
            const FileRole other = isDocumentName(entry.name) ? FileRole::State : FileRole::Companion;
            files.push_back(
                {folder.pathOf(entry.name), folder.frameworks().roleOf(entry.name, family).value_or(other)});
        } else if (Folder* inner = depth < limits::folderDepth ? folder.subfolder(entry.name) : nullptr) {
            takeFiles(*inner, family, depth + 1, files);
        }
    }
}

/// Where each rank wrote its own index, the first of those is opened and brings in the rest.
void openFirstRankIndex(std::vector<CheckpointFile>& files) {
    std::set<std::string> covered;
    for (const CheckpointFile& file : files) {
        if (folderFileNamed(fileName(file.path)).part == FolderPart::Index)
            covered.insert(parentPath(file.path));
    }
    for (CheckpointFile& file : files) {
        if (folderFileNamed(fileName(file.path)).part == FolderPart::RankIndex &&
            covered.insert(parentPath(file.path)).second)
            file.role = FileRole::Whole;
    }
}

/// The files of weights come first.
bool isListedBefore(FileRole role, FileRole other) {
    return other != FileRole::Weights && (role == FileRole::Weights || mayHoldMore(role, other));
}

/// A framework lists such a file as a companion, so that it is opened only where the folder has no other weights.
bool isOtherFormOfWeights(std::string_view name, const Frameworks& frameworks, std::string_view family) {
    return suffixClaim(name) != SuffixClaim::None && !isDocumentName(name) && !usualRole(name) &&
           frameworks.roleOf(name, family) == FileRole::Companion;
}

Checkpoint folderCheckpoint(const Folder& folder, std::string_view family, std::vector<CheckpointFile> files) {
    Checkpoint checkpoint =
        fileCheckpoint(folder.path(), realName(folder.path(), folder.context()), Expectation::Certain);
    checkpoint.isFolder = true;
    checkpoint.family = family;
    checkpoint.files = std::move(files);
    openFirstRankIndex(checkpoint.files);
    std::ranges::stable_sort(checkpoint.files, isListedBefore, &CheckpointFile::role);
    const auto mayHoldWeights = [](FileRole role) { return role == FileRole::Weights || role == FileRole::Whole; };
    if (std::ranges::any_of(checkpoint.files, mayHoldWeights, &CheckpointFile::role))
        return checkpoint;
    // No file has a standard name for weights, so those with unknown names must be the model.
    for (CheckpointFile& file : checkpoint.files) {
        if (file.role == FileRole::State && !folder.frameworks().roleOf(fileName(file.path), family))
            file.role = FileRole::Whole;
        else if (isOtherFormOfWeights(fileName(file.path), folder.frameworks(), family))
            file.role = FileRole::Weights;
    }
    std::stable_partition(checkpoint.files.begin(), checkpoint.files.end(),
                          [](const auto& file) { return file.role == FileRole::Weights; });
    return checkpoint;
}

} // namespace

std::optional<FolderFamily> familyByFiles(const Folder& folder) {
    for (const Framework& framework : folder.frameworks().all()) {
        if (holdsSaveOf(folder, framework))
            return FolderFamily{&framework};
    }
    for (const Framework& framework : folder.frameworks().all()) {
        if (framework.holdsPublishedModel != nullptr && framework.holdsPublishedModel(folder))
            return FolderFamily{&framework, true};
    }
    return std::nullopt;
}

std::optional<FolderFamily> folderFamily(Folder& folder) {
    const std::string name = realName(folder.path(), folder.context());
    const auto family = familyByFiles(folder);
    if (family && !family->isPublished)
        return family;
    for (const Framework& framework : folder.frameworks().all()) {
        if (mayBeSaveOf(folder, name, framework))
            return FolderFamily{&framework};
    }
    const bool isEmptySave = folder.isEmpty() && fileSuffix(name) == ".ckpt";
    if (!family && (isEmptySave || isHomeMadeStep(folder, name)))
        return FolderFamily{&folder.frameworks().fallback()};
    return family;
}

Checkpoint claimWholeFolder(Folder& folder, std::string_view family) {
    std::vector<CheckpointFile> files;
    takeFiles(folder, family, 0, files);
    for (const FolderEntry& entry : folder.entries())
        folder.take(entry.name);
    return folderCheckpoint(folder, family, std::move(files));
}

Checkpoint claimStandardFiles(Folder& folder, std::string_view family) {
    std::vector<CheckpointFile> files;
    for (const FolderEntry& entry : folder.entries()) {
        if (entry.type != FileType::Folder) {
            if (const auto role = folder.frameworks().roleOf(entry.name, family)) {
                files.push_back({folder.pathOf(entry.name), *role});
                folder.take(entry.name);
            }
        } else if (Folder* inner = isPartOfModel(folder, entry.name, family) ? folder.subfolder(entry.name) : nullptr) {
            takeFiles(*inner, family, 1, files);
            folder.take(entry.name);
        }
    }
    return folderCheckpoint(folder, family, std::move(files));
}

} // namespace cairn
