#include "core/ops/ship/hub_companions.h"

#include "core/base/text.h"
#include "core/formats/registry.h"
#include "core/frameworks/hub/model_code.h"
#include "core/ops/export/other_shards.h"
#include "core/runs/scan/folder.h"
#include "core/runs/scan/folder_files.h"
#include "core/storage/path.h"
#include "core/storage/text_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace cairn {
namespace {

bool holds(const std::string& folder, HubFile kind, const Context& context) {
    return std::ranges::any_of(listFolder(folder, context).entries,
                               [&](const FolderEntry& entry) { return hubFileNamed(entry.name) == kind; });
}

} // namespace

bool HubCompanions::isPlanned(const std::string& name) const {
    return std::ranges::count(plan_.files, joinPath(output_, name), &OutputFile::path) > 0;
}

void HubCompanions::copy(const std::string& source, const std::string& name) {
    if (isPlanned(name))
        return;
    plan_.addCopy(joinPath(output_, name), source, context_);
    copies_.push_back(name);
}

void HubCompanions::takeKind(const std::string& folder, HubFile kind, const std::string& into) {
    for (const FolderEntry& entry : listFolder(folder, context_).entries) {
        const std::string path = joinPath(folder, entry.name);
        if (hubFileNamed(entry.name) != kind || entry.name.starts_with('.'))
            continue;
        if (entry.type != FileType::Folder) {
            copy(path, joinPath(into, entry.name));
            continue;
        }
        for (const std::string& name : listNames(path, context_)) {
            if (kind == HubFile::Template && name.ends_with(".jinja"))
                copy(joinPath(path, name), joinPath(joinPath(into, entry.name), name));
        }
    }
}

void HubCompanions::take(const std::vector<std::string>& folders, const std::string& own) {
    bool hasSettings = false;
    for (const std::string& folder : folders) {
        if (mayBeSameFile(folder, output_, context_))
            throw Error(ErrorCode::Usage, "this is also an input", output_, {Remedy::ChooseFolder});
        // A template of a later folder would override the one that a tokenizer has inside its settings.
        if (!hasTokenizer_ && !hasSettings)
            takeKind(folder, HubFile::Template);
        if (!hasTokenizer_) {
            takeKind(folder, HubFile::Vocabulary);
            takeKind(folder, HubFile::TokenizerSettings);
        }
        hasTokenizer_ = hasTokenizer_ || holds(folder, HubFile::Vocabulary, context_);
        hasSettings = hasSettings || holds(folder, HubFile::TokenizerSettings, context_);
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

void HubCompanions::takeSubfolder(const std::string& folder, const std::string& name, bool withWeights) {
    using enum HubFile;
    for (const HubFile kind : {Configuration, Vocabulary, TokenizerSettings, Template, Settings, Index})
        takeKind(folder, kind, name);
    if (withWeights)
        takeKind(folder, Weights, name);
}

/// Only the code that the settings name goes out, with what it imports, so that a training script stays behind.
void HubCompanions::takeCode(const std::vector<std::string>& folders) {
    // Each copy is an input too, so this list grows while it is read.
    for (std::size_t next = 0; next < plan_.inputs.size(); ++next) { // NOLINT(modernize-loop-convert)
        const std::string path = plan_.inputs[next].path();
        const auto holdsIt = [&](const std::string& folder) { return isAtOrBelow(path, folder); };
        const auto home = std::ranges::find_if(folders, holdsIt);
        const std::string_view inside = home != folders.end() ? relativePath(path, *home) : fileName(path);
        for (const std::string& file : codeNamedBy(path, context_)) {
            const std::string name = std::string(inside.substr(0, inside.rfind('/') + 1)) + file;
            for (const std::string& folder : folders) {
                if (fileInfo(joinPath(folder, name), context_).type == FileType::Regular)
                    copy(joinPath(folder, name), name);
            }
        }
    }
}

/// A subfolder of which nothing is used gets one line.
void HubCompanions::noteLeftOut(const std::string& folder, const std::string& inside,
                                const std::set<std::string>& used) {
    for (const FolderEntry& entry : entriesOrNone(folder, context_)) {
        const std::string path = joinPath(folder, entry.name);
        const std::string name = joinPath(inside, entry.name);
        const auto isWithin = [&](const std::string& taken) { return isAtOrBelow(taken, path); };
        const HubFile kind = hubFileNamed(entry.name);
        const bool isUsed = std::ranges::any_of(used, isWithin);
        if (isUsed && entry.type == FileType::Folder)
            noteLeftOut(path, name, used);
        const bool isChunk = folderFileNamed(entry.name).part == FolderPart::Data;
        const bool isSuperseded =
            kind == HubFile::Weights || isChunk || kind == HubFile::AdapterSettings || isPlanned(name);
        if (!isUsed && !isSuperseded && std::ranges::count(plan_.lines, name, &PlanLine::name) == 0)
            plan_.lines.push_back({Effect::LeftOut, name, "from_pretrained does not need it"});
    }
}

void HubCompanions::describe(const ExportedModel& model) {
    if (!copies_.empty())
        plan_.note(fmt::format("Copied as they are: {}.", fmt::join(copies_, ", ")));
    std::set<std::string> used;
    for (const Stamp& input : plan_.inputs) {
        if (!isDocumentName(input.path()))
            used.insert(input.path());
    }
    for (const Weight& weight : model.weights) {
        if (!used.insert(weight.file->path).second)
            continue;
        for (const DocumentPtr& rank : weight.file->borrowed)
            used.insert(rank->path);
    }
    if (!model.adapterFolder.empty())
        noteLeftOut(model.adapterFolder, "", used);
    if (model.source.isFolder)
        noteLeftOut(model.source.path, "", used);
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
