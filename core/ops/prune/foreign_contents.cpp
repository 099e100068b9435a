#include "core/ops/prune/foreign_contents.h"

#include "core/base/text.h"
#include "core/runs/scan/claim.h"
#include "core/runs/scan/folder_files.h"
#include "core/storage/own_names.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {
namespace {

bool isConversion(std::string_view name) {
    return isOneOf(fileSuffix(name), {".gguf", ".tflite", ".onnx", ".h5", ".hdf5", ".msgpack"});
}

bool mayBeExtraModel(const CheckpointFile& file, const Checkpoint& checkpoint, const Frameworks& frameworks) {
    const std::string_view name = fileName(file.path);
    const auto role = frameworks.roleOf(name, checkpoint.family);
    if (isConversion(name))
        return true;
    if (role && parentPath(file.path) == checkpoint.path)
        return false;
    return expectationOf(name) == Expectation::Certain || role == FileRole::Weights;
}

/// Equal for the same file of two saves. The numbers in a GGUF file's name tell its quantization.
std::string shapeOf(const CheckpointFile& file, const Checkpoint& checkpoint) {
    std::string shape(relativePath(file.path, checkpoint.path));
    if (fileSuffix(shape) != ".gguf")
        std::erase_if(shape, isDigit);
    return shape;
}

} // namespace

bool holdsOtherCheckpoints(const Stamp& stamp, std::span<const Framework* const> conventions, bool holdsAnyFiles) {
    const std::string& top = stamp.path();
    return std::ranges::any_of(stamp.entries(), [&](const auto& entry) {
        const bool isAtTop = parentPath(entry.first) == top;
        if (entry.first == top || (holdsAnyFiles && isAtTop && entry.second.file.type == FileType::Regular))
            return false;
        const std::string_view name = fileName(entry.first);
        const bool isOfSave = std::ranges::count(conventions, name, &Framework::stateFile) > 0 ||
                              fitsPattern(name, "*-#.index") || fitsPattern(name, "*_#.index");
        return name == trashName || name.starts_with("checkpoint-") || fitsPattern(name, "checkpoint_#") ||
               name.ends_with(".ckpt") || (isOfSave && !isAtTop);
    });
}

std::set<const Checkpoint*> findFoldersWithExtraModels(const Run& run, const Frameworks& frameworks) {
    struct Holders {
        std::set<const Checkpoint*> folders;
        bool isOfOptimizer = false;
    };
    std::map<std::string, Holders> byShape;
    std::size_t wholeFolders = 0;
    for (const Checkpoint& checkpoint : run.checkpoints) {
        if (!checkpoint.isFolder || !checkpoint.linkTarget.empty())
            continue;
        wholeFolders += checkpoint.isWholeModel() && checkpoint.path != run.path ? 1 : 0;
        for (const CheckpointFile& file : checkpoint.files) {
            if (!mayBeExtraModel(file, checkpoint, frameworks))
                continue;
            Holders& holders = byShape[shapeOf(file, checkpoint)];
            holders.folders.insert(&checkpoint);
            holders.isOfOptimizer = file.role == FileRole::Optimizer || file.role == FileRole::State;
        }
    }
    std::set<const Checkpoint*> found;
    for (const auto& [shape, holders] : byShape) {
        const std::size_t count = holders.folders.size();
        // Slimming takes the optimizer's files from some folders only.
        if ((count == 1 && run.modelCount() > 1) || (count < wholeFolders && !holders.isOfOptimizer))
            found.insert(holders.folders.begin(), holders.folders.end());
    }
    return found;
}

} // namespace cairn
