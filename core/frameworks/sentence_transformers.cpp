/// The models of sentence-transformers, whose modules lie in numbered subfolders. It trains through the Trainer.
#include "core/base/text.h"
#include "core/document/json_value.h"
#include "core/runs/contents/completeness.h"
#include "core/runs/framework.h"
#include "core/runs/scan/folder.h"
#include "core/runs/scan/folder_files.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::string_view frameworkName = "sentence-transformers";
constexpr std::string_view moduleList = "modules.json";
constexpr std::string_view settings = "config_sentence_transformers.json";

/// "2_Dense", or a router's "query_0_Transformer".
bool isModuleName(std::string_view name) {
    const std::string_view type = name.substr(name.rfind('_') + 1);
    const bool endsWithClass = !type.empty() && type.front() >= 'A' && type.front() <= 'Z';
    return fitsPattern(name, "#_*") || (endsWithClass && fitsPattern(name, "*_#_*"));
}

bool isModuleFolder(const Folder& parent, std::string_view name) {
    return isModuleName(name) && fileInfo(parent.pathOf(moduleList), parent.context()).type == FileType::Regular;
}

bool holdsModel(const Folder& folder) {
    if (!folder.hasFile(moduleList))
        return false;
    return folder.hasFile(settings) || std::ranges::any_of(folder.entries(), [](const FolderEntry& entry) {
               return entry.type == FileType::Folder && isModuleName(entry.name);
           });
}

/// Before it used the Trainer, it named each checkpoint by its step alone. Folds and seeds are named alike.
bool holdsOldSave(const Folder& folder) {
    return holdsModel(folder) && parseInteger(realName(folder.path(), folder.context()));
}

void checkModule(std::string_view path, std::string_view type, SaveCheck& save) {
    // The first has the root for its folder, and the second has no files.
    if (path.empty() || type.ends_with("Normalize") || !staysInside(path))
        return;
    const std::string folder = joinPath(save.checkpoint().path, path);
    const auto isInside = [&](const CheckpointFile& file) { return file.path.starts_with(joinPath(folder, "")); };
    const auto hasWeights = [&](const CheckpointFile& file) { return isInside(file) && isDocumentName(file.path); };
    const std::vector<CheckpointFile>& files = save.checkpoint().files;
    if (std::ranges::none_of(files, isInside) && !entryInfo(folder, save.context()))
        save.noteMissing(folder, "modules.json lists it");
    else if (type.ends_with(".Dense") && std::ranges::any_of(files, isInside) &&
             std::ranges::none_of(files, hasWeights))
        save.noteMissing(joinPath(folder, "model.safetensors"), "it holds the weights of that module");
}

void checkModules(SaveCheck& save) {
    const std::string path = save.checkpoint().fileNamed(moduleList);
    if (path.empty())
        return;
    try {
        const DocumentPtr list = readJsonFile(path, save.context());
        for (const Value& listed : list->root.items())
            checkModule(listed["path"].string(), listed["type"].string(), save);
    } catch (const Error& error) {
        save.contents().problems.push_back({path, Problem::from(error)});
    }
}

} // namespace

Framework sentenceTransformersFramework() {
    Framework transformers{frameworkName};
    transformers.holdsSave = holdsOldSave;
    transformers.holdsPublishedModel = holdsModel;

    transformers.isBorrowedFrom = true;
    transformers.files = {{.pattern = moduleList}, {.pattern = settings}};
    transformers.isPartOfModel = isModuleFolder;
    transformers.checkSave = checkModules;
    return transformers;
}

} // namespace cairn
