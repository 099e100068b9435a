#include "core/runs/scan/claim.h"

#include "core/base/text.h"
#include "core/formats/distributed/distributed_names.h"
#include "core/runs/naming/file_words.h"
#include "core/runs/scan/folder_files.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr int deepestPart = 3;

std::optional<std::string_view> familyByFiles(const Folder& folder) {
    if (folder.hasFile("trainer_state.json") && folder.anyFile(isDocumentName))
        return "huggingface";
    if (folder.hasFile("train_state.pkl"))
        return "openslu";
    if (folder.anyFile([](std::string_view name) { return name.starts_with("random_states_"); }))
        return "accelerate";
    if (folder.anyFile([](std::string_view name) {
            return name.ends_with("_model_states.pt") || name.ends_with("_optim_states.pt");
        }))
        return "deepspeed";
    if (folder.anyFile([](std::string_view name) {
            return name.ends_with(".distcp") || name == ".metadata" || rankOfMetadata(name);
        }))
        return "distributed";
    const auto isShardIndex = [](std::string_view name) {
        return name.ends_with(".safetensors.index.json") || name.ends_with(".bin.index.json");
    };
    const auto isPublished = [](std::string_view name) { return isWeightsName(name) && name != "model.pkl"; };
    if (folder.anyFile(isShardIndex) || folder.anyFile(isShardName) || folder.anyFile(isAdapterName) ||
        (folder.anyFile(isPublished) && (folder.hasFile("config.json") || folder.hasFile("adapter_config.json"))))
        return "";
    return std::nullopt;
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

bool isCounted(std::string_view name, std::string_view prefix) {
    return name.starts_with(prefix) && parseInteger(name.substr(prefix.size())).has_value();
}

/// sentence-transformers keeps the later modules of one model in numbered subfolders, such as "2_Dense".
bool isModuleFolder(const Folder& parent, std::string_view name) {
    return contains(name, "_") && parseInteger(name.substr(0, name.find('_'))) && parent.hasFile("modules.json");
}

void takeFiles(Folder& folder, int depth, std::vector<CheckpointFile>& files) {
    for (const FolderEntry& entry : folder.entries()) {
        if (entry.type != FileType::Folder) {
            const FileRole other = isDocumentName(entry.name) ? FileRole::State : FileRole::Companion;
            files.push_back({folder.pathOf(entry.name), standardRole(entry.name).value_or(other)});
        } else if (Folder* inner = depth < deepestPart ? folder.subfolder(entry.name) : nullptr) {
            takeFiles(*inner, depth + 1, files);
        }
    }
}

/// Where each rank wrote its own metadata, the first of those is opened and brings in the rest.
void openFirstRankMetadata(std::vector<CheckpointFile>& files) {
    std::set<std::string> covered;
    for (const CheckpointFile& file : files) {
        if (fileName(file.path) == ".metadata")
            covered.insert(parentPath(file.path));
    }
    for (CheckpointFile& file : files) {
        if (rankOfMetadata(file.path) && covered.insert(parentPath(file.path)).second)
            file.role = FileRole::Whole;
    }
}

Checkpoint folderCheckpoint(const Folder& folder, std::string_view family, std::vector<CheckpointFile> files) {
    Checkpoint checkpoint = fileCheckpoint(folder.path(), realName(folder.path()), Expectation::Certain);
    checkpoint.isFolder = true;
    checkpoint.family = family.empty() ? "huggingface" : family;
    checkpoint.files = std::move(files);
    openFirstRankMetadata(checkpoint.files);
    std::ranges::stable_sort(checkpoint.files, {}, [](const CheckpointFile& file) {
        return file.role == FileRole::Weights ? -1 : static_cast<int>(file.role);
    });
    // Where no file has a standard name for weights, those with unknown names must be the model.
    if (!checkpoint.files.empty() && checkpoint.files.front().role > FileRole::Weights) {
        for (CheckpointFile& file : checkpoint.files) {
            if (file.role == FileRole::State && !standardRole(fileName(file.path)))
                file.role = FileRole::Whole;
        }
    }
    return checkpoint;
}

} // namespace

std::optional<std::string_view> folderFamily(Folder& folder) {
    const std::string name = realName(folder.path());
    const auto family = familyByFiles(folder);
    if (family && !family->empty())
        return family;
    // A save that has only begun, or one that keeps its files a level further down.
    const bool isStarted =
        folder.isEmpty() || folder.anyFile([](std::string_view file) { return standardRole(file).has_value(); });
    if ((isCounted(name, "checkpoint-") || isCounted(name, "tmp-checkpoint-")) && isStarted)
        return "huggingface";
    if (isCounted(name, "global_step") && isStarted)
        return "deepspeed";
    if (!family && isHomeMadeStep(folder, name))
        return "plain";
    if (fileSuffix(name) != ".ckpt")
        return family;
    for (const FolderEntry& entry : folder.entries()) {
        const Folder* inner = folder.subfolder(entry.name);
        if (inner != nullptr && familyByFiles(*inner))
            return "deepspeed";
    }
    return folder.isEmpty() ? "plain" : family;
}

Checkpoint claimWholeFolder(Folder& folder, std::string_view family) {
    std::vector<CheckpointFile> files;
    takeFiles(folder, 0, files);
    for (const FolderEntry& entry : folder.entries())
        folder.take(entry.name);
    return folderCheckpoint(folder, family, std::move(files));
}

Checkpoint claimStandardFiles(Folder& folder, std::string_view family) {
    std::vector<CheckpointFile> files;
    for (const FolderEntry& entry : folder.entries()) {
        if (const auto role = entry.type != FileType::Folder ? standardRole(entry.name) : std::nullopt) {
            files.push_back({folder.pathOf(entry.name), *role});
            folder.take(entry.name);
        } else if (Folder* inner = isModuleFolder(folder, entry.name) ? folder.subfolder(entry.name) : nullptr) {
            takeFiles(*inner, 1, files);
            folder.take(entry.name);
        }
    }
    return folderCheckpoint(folder, family, std::move(files));
}

} // namespace cairn
