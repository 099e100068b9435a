#include "core/ops/ship/hub_companions.h"

#include "core/base/text.h"
#include "core/ops/export/other_shards.h"
#include "core/runs/scan/folder.h"
#include "core/runs/scan/folder_files.h"
#include "core/storage/path.h"
#include "core/storage/text_file.h"

namespace cairn {
namespace {

constexpr std::size_t deepestSubfolder = 3;

bool holds(const std::string& folder, HubFile kind, const Context& context) {
    return std::ranges::any_of(listFolder(folder, context).entries,
                               [&](const FolderEntry& entry) { return hubFileNamed(entry.name) == kind; });
}

bool holdsTensors(std::string_view name) {
    return isDocumentName(name) || hubFileNamed(name) == HubFile::Weights ||
           isOneOf(fileSuffix(name), {".onnx", ".onnx_data", ".msgpack", ".h5", ".ot", ".gguf"});
}

} // namespace

bool HubCompanions::isPlanned(const std::string& name) const {
    return std::ranges::count(plan_.files, joinPath(output_, name), &OutputFile::path) > 0;
}

void HubCompanions::copy(const std::string& source, const std::string& name) {
    if (!isPlanned(name))
        plan_.addCopy(joinPath(output_, name), source, context_);
}

void HubCompanions::takeKind(const std::string& folder, HubFile kind) {
    for (const FolderEntry& entry : listFolder(folder, context_).entries) {
        if (hubFileNamed(entry.name) != kind)
            continue;
        if (entry.type != FileType::Folder)
            copy(joinPath(folder, entry.name), entry.name);
        else if (kind == HubFile::Template)
            takeSubfolder(joinPath(folder, entry.name), entry.name, false);
    }
}

void HubCompanions::take(const std::vector<std::string>& folders, const std::string& own) {
    for (const std::string& folder : folders) {
        // A template of a later folder would override the one that this tokenizer has inside its settings.
        if (!hasTokenizer_) {
            takeKind(folder, HubFile::Tokenizer);
            takeKind(folder, HubFile::Template);
            hasTokenizer_ = holds(folder, HubFile::Tokenizer, context_);
        }
        takeKind(folder, HubFile::Settings);
        takeKind(folder, HubFile::Licence);
    }
    if (!own.empty())
        takeKind(own, HubFile::Card);
    takeCode(folders);
}

void HubCompanions::takeIndexes(const std::string& folder) {
    takeKind(folder, HubFile::Index);
}

void HubCompanions::takeSubfolder(const std::string& folder, const std::string& name, bool withWeights,
                                  std::size_t depth) {
    for (const FolderEntry& entry : listFolder(folder, context_).entries) {
        const std::string path = joinPath(folder, entry.name);
        const std::string inner = joinPath(name, entry.name);
        if (entry.type == FileType::Folder && depth < deepestSubfolder)
            takeSubfolder(path, inner, withWeights, depth + 1);
        else if (entry.type != FileType::Folder && (withWeights || !holdsTensors(entry.name)))
            copy(path, inner);
    }
}

/// Only the code that the settings name goes out, with what it imports, so that a training script stays behind.
void HubCompanions::takeCode(const std::vector<std::string>& folders) {
    std::map<std::string, std::string> code;
    for (const std::string& folder : folders) {
        for (const FolderEntry& entry : listFolder(folder, context_).entries) {
            if (entry.type == FileType::Regular && hubFileNamed(entry.name) == HubFile::Code)
                code.try_emplace(entry.name, joinPath(folder, entry.name));
        }
    }
    // Each copy is an input too, so this list grows while it is read.
    for (std::size_t next = 0; next < plan_.inputs.size() && !code.empty(); ++next) {
        const std::string path = plan_.inputs[next].path();
        if (!mayNameCode(fileName(path)))
            continue;
        const std::string text = readTextFile(path, limits::jsonBytes, context_);
        for (auto file = code.begin(); file != code.end();) {
            const bool isNamed = namesCode(text, file->first);
            if (isNamed)
                copy(file->second, file->first);
            file = isNamed ? code.erase(file) : std::next(file);
        }
    }
}

void HubCompanions::noteLeftOut(const ExportedModel& model) {
    std::set<std::string> accounted;
    for (const Stamp& input : plan_.inputs) {
        if (hubFileNamed(fileName(input.path())) != HubFile::None || !isDocumentName(input.path()))
            accounted.insert(input.path());
    }
    for (const Weight& weight : model.weights)
        accounted.insert(weight.file->path);
    std::vector<std::string> folders{model.adapterFolder};
    if (model.source.isFolder)
        folders.push_back(model.source.path);
    for (const std::string& folder : folders) {
        for (const FolderEntry& entry : folder.empty() ? std::vector<FolderEntry>() : entriesOrNone(folder, context_)) {
            const std::string path = joinPath(folder, entry.name);
            const auto isWithin = [&](const std::string& taken) { return isAtOrBelow(taken, path); };
            const auto isAbout = [&](const PlanLine& line) { return isAtOrBelow(line.name, entry.name); };
            const HubFile kind = hubFileNamed(entry.name);
            const bool isUsed = kind == HubFile::Weights || kind == HubFile::AdapterSettings || isPlanned(entry.name);
            if (!isUsed && std::ranges::none_of(accounted, isWithin) && std::ranges::none_of(plan_.lines, isAbout))
                plan_.lines.push_back({Effect::LeftOut, entry.name, "from_pretrained does not need it"});
        }
    }
}

void HubCompanions::requireNothingStale() const {
    std::vector<std::string> outputs;
    std::ranges::transform(plan_.files, std::back_inserter(outputs), &OutputFile::path);
    std::set<std::string> replaced(outputs.begin(), outputs.end());
    for (std::string& shard : otherShardsOf(outputs, context_))
        replaced.insert(std::move(shard));
    std::set<std::string> folders;
    for (const std::string& path : outputs)
        folders.insert(path.substr(0, path.size() - fileName(path).size()));
    for (const std::string& folder : folders) {
        for (const FolderEntry& entry : entriesOrNone(folder, context_)) {
            const HubFile kind = hubFileNamed(entry.name);
            const bool isHarmless = kind == HubFile::None || kind == HubFile::Code || kind == HubFile::Licence ||
                                    kind == HubFile::Card || entry.type == FileType::Folder;
            if (!isHarmless && !replaced.contains(folder + entry.name))
                throw Error(ErrorCode::Exists, "it would be taken for part of the result", folder + entry.name,
                            {Remedy::ChooseFolder});
        }
    }
}

} // namespace cairn
