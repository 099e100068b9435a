#include "core/ops/export/model_folder.h"

#include "core/base/text.h"
#include "core/frameworks/registry.h"
#include "core/runs/scan/claim.h"
#include "core/runs/scan/folder_files.h"
#include "core/storage/path.h"

#include <regex>

namespace cairn {
namespace {

bool isTrainingLog(const FolderEntry& entry) {
    if (entry.type == FileType::Folder)
        return isOneOf(entry.name, {"runs", "logs", "tensorboard"}) ||
               allFrameworks().anyLists(&Framework::logFolders, entry.name);
    return contains(entry.name, "tfevents") || fileSuffix(entry.name) == ".log";
}

/// "checkpoint-500", "global_step20" or "epoch_3.pt".
bool isNamedAsSave(const FolderEntry& entry) {
    if (entry.type != FileType::Folder && !isDocumentName(entry.name))
        return false;
    const auto isLabel = [](const std::string& word) {
        return isOneOf(word.substr(0, word.find_first_of("0123456789")), {"checkpoint", "step", "epoch", "iter"});
    };
    return entry.name == "checkpoints" ||
           (std::ranges::any_of(words(entry.name), isLabel) && std::ranges::any_of(entry.name, isDigit));
}

class ModelFolder {
public:
    ModelFolder(const Checkpoint& checkpoint, const std::string& output, OutputPlan& plan, const Context& context)
        : checkpoint_(checkpoint), output_(fileInfo(output, context)), plan_(plan), state_{allFrameworks(), context} {
        for (const CheckpointFile& file : checkpoint.files)
            roles_[file.path] = file.role;
    }

    std::vector<CheckpointFile> run() {
        if (const auto folder = Folder::open(checkpoint_.path, state_)) {
            isTrainersOutput_ = holdsStepFolders(*folder);
            walk(*folder, 0);
        }
        if (!state_.errors.empty())
            throw Error(state_.errors.front());
        return std::move(files_);
    }

private:
    void walk(Folder& folder, std::size_t depth) {
        if (depth > limits::folderDepth)
            throw Error(ErrorCode::Limit, "deeper than the limit of 200 folders", folder.path());
        for (const FolderEntry& entry : folder.entries()) {
            const std::string path = folder.pathOf(entry.name);
            if (isOutput(entry, path))
                continue;
            if (const std::string_view reason = reasonToLeaveOut(folder, entry, depth); !reason.empty())
                plan_.lines.push_back(
                    {Effect::LeftOut, std::string(relativePath(path, checkpoint_.path)), std::string(reason)});
            else if (Folder* inner = folder.subfolder(entry.name))
                walk(*inner, depth + 1);
            else if (entry.type != FileType::Folder)
                files_.push_back({path, roleOf(path)});
        }
    }

    bool isOutput(const FolderEntry& entry, const std::string& path) const {
        return entry.type == FileType::Folder && output_.type == FileType::Folder && output_.id != FileId() &&
               fileInfo(path, state_.context).id == output_.id;
    }

    FileRole roleOf(const std::string& path) const {
        const auto known = roles_.find(path);
        if (known != roles_.end())
            return known->second;
        return allFrameworks().roleOf(fileName(path), checkpoint_.family).value_or(FileRole::Companion);
    }

    /// Empty for what belongs to the model.
    std::string_view reasonToLeaveOut(Folder& folder, const FolderEntry& entry, std::size_t depth) const {
        const auto known = roles_.find(folder.pathOf(entry.name));
        if (known != roles_.end() && known->second != FileRole::Companion)
            return {};
        if (entry.type == FileType::Folder && entry.isLink)
            return "a link to a folder";
        if (entry.type != FileType::Folder && entry.type != FileType::Regular)
            return "not a regular file";
        if (depth > 0)
            return {};
        if (entry.name == ".cache")
            return "the records of its download";
        if (isTrainingLog(entry))
            return "training logs";
        if (isNamedAsSave(entry) || isOtherSaveOfRun(folder, entry))
            return "another checkpoint";
        return {};
    }

    /// Such as "final/". A folder with files of the checkpoint is one of the model's own modules or components.
    bool isOtherSaveOfRun(Folder& folder, const FolderEntry& entry) const {
        Folder* inner = folder.subfolder(entry.name);
        if (!isTrainersOutput_ || inner == nullptr)
            return false;
        const std::string inside = joinPath(inner->path(), "");
        if (const auto next = roles_.lower_bound(inside); next != roles_.end() && next->first.starts_with(inside))
            return false;
        // Each further adapter of a model lies in a subfolder.
        const auto isAdapter = [](std::string_view name) { return allFrameworks().adapterOf(name) != nullptr; };
        return folderFamily(*inner).has_value() && !inner->anyFile(isAdapter);
    }

    const Checkpoint& checkpoint_;
    FileInfo output_;
    OutputPlan& plan_;
    WalkState state_;
    std::map<std::string, FileRole> roles_;
    bool isTrainersOutput_ = false;
    std::vector<CheckpointFile> files_;
};

} // namespace

std::vector<CheckpointFile> filesOfModel(const Checkpoint& checkpoint, const std::string& output, OutputPlan& plan,
                                         const Context& context) {
    return ModelFolder(checkpoint, output, plan, context).run();
}

// These edit the text, so that the layout and Python's spellings of numbers stay as they were.

std::string withDType(const std::string& configuration, DType dtype) {
    const std::regex stated(R"re(("(?:torch_)?dtype"\s{0,16}:\s{0,16}")b?float(?:16|32|64)")re");
    return std::regex_replace(configuration, stated, "$1" + std::string(info(dtype).name) + '"');
}

std::string withTotalSize(const std::string& index, std::uint64_t bytes) {
    const std::regex stated(R"("total_size"\s{0,16}:\s{0,16}\d{1,20})");
    return std::regex_replace(index, stated, R"("total_size": )" + std::to_string(bytes));
}

} // namespace cairn
