#include "core/ops/export/resave.h"

#include "core/base/display.h"
#include "core/base/text.h"
#include "core/formats/read_document.h"
#include "core/formats/registry.h"
#include "core/frameworks/registry.h"
#include "core/ops/export/editing.h"
#include "core/ops/export/model_folder.h"
#include "core/ops/export/plain_data.h"
#include "core/ops/export/tensor_edits.h"
#include "core/runs/contents/sections.h"
#include "core/runs/scan/folder.h"
#include "core/runs/scan/folder_files.h"
#include "core/storage/path.h"

namespace cairn {
namespace {

void dropTensors(Document& document, const std::set<const Tensor*>& lost) {
    const auto isLost = [&](Value value) {
        const TypedStorage* storage = value.storage();
        return lost.contains(value.tensor()) || (storage != nullptr && storage->available() < storage->size());
    };
    forEachSlot(document.root, [&](Value& slot) {
        if (isLost(slot))
            slot = {};
        if (Container* container = storedContainer(slot))
            std::erase_if(container->entries, [&](const Entry& entry) { return isLost(entry.value); });
    });
}

/// The weights and buffers. An EMA counts where it is part of the model's own state dict, or all that there is.
std::set<const Tensor*> modelTensors(const Document& document, const Dialect& dialect,
                                     const std::vector<Section>& sections) {
    const auto topKeyOf = [](const NamedTensor& named) { return named.name.substr(0, named.name.find('.')); };
    std::set<std::string_view> modelKeys;
    for (std::size_t i = 0; i < sections.size(); ++i) {
        if (sections[i] == Section::Weights)
            modelKeys.insert(topKeyOf(document.tensors[i]));
    }
    if (dialect.average != nullptr)
        modelKeys.insert(dialect.average->key);
    const auto isInModel = [&](std::string_view key) {
        return modelKeys.empty() || modelKeys.contains(key) || document.root[key].isNone();
    };
    std::set<const Tensor*> tensors;
    for (std::size_t i = 0; i < sections.size(); ++i) {
        const NamedTensor& named = document.tensors[i];
        if (sections[i] == Section::Weights || named.isTransient ||
            (sections[i] == Section::Ema && isInModel(topKeyOf(named))))
            tensors.insert(named.tensor);
    }
    return tensors;
}

std::uint64_t tensorBytesOf(const Document& document) {
    std::uint64_t bytes = 0;
    for (const Entry& entry : document.root.entries()) {
        if (const Tensor* tensor = entry.value.tensor())
            bytes += bytesFor(tensor->dtype, tensor->elementCount);
    }
    return bytes;
}

class Resaver {
public:
    Resaver(const Checkpoint& checkpoint, const ResaveOptions& options, OutputPlan& plan, const Context& context)
        : checkpoint_(checkpoint), options_(options), plan_(plan), context_(context), edits_(plan) {}

    void run(const Replacements& replacements) {
        requireRewritable();
        if (options_.output.empty())
            plan_.inPlace = {journalRoot(), "resave", {}, {}};
        for (const CheckpointFile& file : filesToTake())
            take(file);
        edits_.replace(replacements);
        if (options_.sparsity)
            edits_.sparsify(*options_.sparsity, options_.perLayer);
        if (options_.dtype)
            edits_.cast(*options_.dtype);
        if (options_.compacts)
            edits_.compact();
        for (const auto& document : documents_)
            finish(*document);
        for (const std::string& path : unchangedFiles_)
            carryOver(path);
        if (checkpoint_.isFolder && !plan_.inPlace)
            takeRunFiles();
        if (hasLostOptimizer_)
            plan_.note("Without its optimizer state, the result cannot resume training.");
        else if (options_.weightsOnly && checkpoint_.resumable && (checkpoint_.isFolder || holdsOptimizer_))
            throw Error(ErrorCode::Unsupported, "its optimizer state cannot be told from the rest", {},
                        {Remedy::Export});
        else if (options_.weightsOnly)
            plan_.note("It has no optimizer state, and cannot resume training.");
        if (documents_.empty())
            throw Error(ErrorCode::Unsupported, "it holds no file that Cairn can rewrite");
    }

private:
    void requireRewritable() const {
        if (checkpoint_.isFolder && checkpoint_.problem && (!options_.salvages || checkpoint_.files.empty()))
            throw Error(ErrorCode::Corrupt, checkpoint_.problem->message);
        if (options_.output.empty() && linkTarget(checkpoint_.path))
            throw Error(ErrorCode::Usage, "it is a link; resave the checkpoint that it points to");
        const auto isRankShare = [&](const std::string& path) {
            return allFrameworks().isRankShare(path, checkpoint_.family);
        };
        if (std::ranges::any_of(checkpoint_.files, isRankShare, &CheckpointFile::path))
            throw Error(ErrorCode::Unsupported, "it is split among ranks, which Cairn cannot rewrite", {},
                        {Remedy::Export});
    }

    /// Beside the checkpoint, so that `undo` finds it from any folder above, and no trainer rotates it away.
    std::string journalRoot() const {
        const std::string parent = parentPath(checkpoint_.path);
        return checkpoint_.files.front().path.starts_with(joinPath(parent, "")) || parent == "." ? parent
                                                                                                 : checkpoint_.path;
    }

    std::string outputFor(const std::string& path) const {
        if (plan_.inPlace)
            return path;
        return checkpoint_.isFolder ? joinPath(options_.output, relativePath(path, checkpoint_.path)) : options_.output;
    }

    std::vector<CheckpointFile> filesToTake() {
        if (checkpoint_.isFolder)
            return plan_.inPlace ? checkpoint_.files : filesOfModel(checkpoint_, options_.output, plan_, context_);
        for (const CheckpointFile& file : std::span(checkpoint_.files).subspan(1))
            plan_.lines.push_back(
                {Effect::LeftOut, std::string(fileName(file.path)), "a file of its own, which stays as it is"});
        return {checkpoint_.files.front()};
    }

    void take(const CheckpointFile& file) {
        if (file.role == FileRole::Whole || file.role == FileRole::Weights)
            return open(file);
        if (file.role == FileRole::Optimizer && (options_.weightsOnly || (options_.salvages && !isWhole(file.path)))) {
            hasLostOptimizer_ = true;
            plan_.lines.push_back({options_.weightsOnly ? Effect::LeftOut : Effect::Lost,
                                   std::string(fileName(file.path)), "optimizer state"});
            if (plan_.inPlace)
                plan_.inPlace->changes.push_back({Stamp(file.path, context_), {}, true});
            else if (entryInfo(outputFor(file.path), context_))
                throw Error(ErrorCode::Exists, "it would be taken for part of the result; choose an empty folder",
                            outputFor(file.path));
        } else {
            unchangedFiles_.push_back(file.path);
        }
    }

    bool isWhole(const std::string& path) const {
        try {
            const DocumentPtr document = readDocument(path, context_);
            return !document->fault && lostTensors(*document, context_).empty();
        } catch (const Error&) {
            return false;
        }
    }

    void open(const CheckpointFile& file) {
        const auto document = openForRewriting(file.path, context_, {options_.salvages, options_.makesSafe});
        if (!std::ranges::all_of(document->rankTensors, &RankTensor::isWhole))
            throw Error(ErrorCode::Unsupported, "it holds only one rank's share of its tensors", file.path);
        plan_.addInput(document, context_);
        documents_.push_back(document);
        const Dialect dialect(*document, allFrameworks(), checkpoint_.family);
        const std::vector<Section> sections = classifyTensors(*document, file.role, dialect);
        holdsOptimizer_ = holdsOptimizer_ || std::ranges::count(sections, Section::Optimizer) > 0;
        const std::set<const Tensor*> weights = modelTensors(*document, dialect, sections);
        const auto lost = options_.salvages ? lostTensors(*document, context_) : std::set<const Tensor*>();
        if (!options_.salvages)
            plan_.preparations.emplace_back(
                [document](const Context& context) { requireChecksums(*document, context); });

        // An optimizer with some of its state would fail to load, or train on wrongly.
        bool dropsOptimizer = options_.weightsOnly;
        for (std::size_t i = 0; i < sections.size(); ++i) {
            if (const NamedTensor& named = document->tensors[i]; lost.contains(named.tensor)) {
                plan_.lines.push_back({Effect::Lost, std::string(named.name), "its data is damaged or missing"});
                dropsOptimizer = dropsOptimizer || sections[i] == Section::Optimizer;
            }
        }
        if (dropsOptimizer)
            leaveOutOptimizers(*document);
        if (options_.salvages)
            dropTensors(*document, lost);
        const auto remaining = findTensors(document->root, fileStem(file.path), document->arena);
        if (remaining.empty() && !lost.empty())
            throw Error(ErrorCode::Corrupt, "none of its tensors survives", file.path);
        plan_.tensorCount += remaining.size();
        for (const NamedTensor& named : remaining)
            edits_.add(*document, named, weights.contains(named.tensor));
    }

    void leaveOutOptimizers(Document& document) {
        for (const std::string& name : dropOptimizers(document)) {
            plan_.lines.push_back({Effect::LeftOut, name, "optimizer state"});
            hasLostOptimizer_ = true;
        }
    }

    void finish(Document& document) {
        edits_.applyTo(document);
        const Format& format = formatOf(document);
        if (options_.makesSafe && format.isPickled()) {
            for (const std::string& name : makePlainData(document, context_))
                plan_.lines.push_back({Effect::Change, name, "becomes plain data"});
        }
        if (!format.rewritesAsItself())
            plan_.note(std::string(format.rewriting.conversion));
        plan_.addFile(outputFor(document.path), blueprintOf(document, context_, options_.movesToCpu));
    }

    /// The configuration and the shard index describe the weights beside them, so they follow a cast.
    std::optional<std::string> updatedText(const std::string& path) const {
        const bool isConfiguration = fileName(path) == "config.json";
        if (!options_.dtype || (!isConfiguration && !path.ends_with(".index.json")))
            return std::nullopt;
        bool describesWeights = false;
        std::uint64_t shardBytes = 0;
        for (const auto& document : documents_) {
            const bool isBeside = parentPath(document->path) == parentPath(path) &&
                                  allFrameworks().adapterOf(fileName(document->path)) == nullptr;
            const bool isIndexed = withoutShardNumbers(document->path) + ".index.json" == path;
            describesWeights = describesWeights || (isConfiguration ? isBeside : isIndexed);
            if (isIndexed)
                shardBytes += tensorBytesOf(*document);
        }
        if (!describesWeights)
            return std::nullopt;
        const OpenFile file = openFile(path, context_);
        if (file.info.size > limits::jsonBytes)
            throw Error(ErrorCode::Limit, "larger than the limit of " + formatBytes(limits::jsonBytes), path);
        const std::string before = file.source->readString(0, file.info.size);
        std::string after = isConfiguration ? withDType(before, *options_.dtype) : withTotalSize(before, shardBytes);
        return after == before ? std::nullopt : std::optional(std::move(after));
    }

    void carryOver(const std::string& path) {
        const auto text = updatedText(path);
        if (!text) {
            if (!plan_.inPlace)
                plan_.addCopy(outputFor(path), path, context_);
            return;
        }
        plan_.lines.push_back({Effect::Change, std::string(relativePath(path, checkpoint_.path)),
                               "describes the weights as they are now"});
        Blueprint file;
        file.add(*text);
        if (plan_.inPlace) {
            const auto stage = [file](const std::string& staged, const Context& context) {
                file.write(staged, context);
            };
            plan_.inPlace->changes.push_back({Stamp(path, context_), stage, true});
        } else {
            plan_.inputs.emplace_back(path, context_);
            plan_.addFile(outputFor(path), std::move(file), false);
        }
    }

    /// Some trainers resume from one folder, but leave files such as the tokenizer above the step folders.
    void takeRunFiles() {
        const Names needed = allFrameworks().runFilesOf(checkpoint_);
        if (needed.empty())
            return;
        const std::string above = parentPath(checkpoint_.path);
        for (const FolderEntry& entry : entriesOrNone(above, context_)) {
            const std::string output = joinPath(options_.output, entry.name);
            if (std::ranges::count(needed, entry.name) > 0 && entry.type == FileType::Regular &&
                std::ranges::count(plan_.files, output, &OutputFile::path) == 0)
                plan_.addCopy(output, joinPath(above, entry.name), context_);
        }
    }

    const Checkpoint& checkpoint_;
    const ResaveOptions& options_;
    OutputPlan& plan_;
    const Context& context_;
    TensorEdits edits_;
    std::vector<std::shared_ptr<Document>> documents_;
    std::vector<std::string> unchangedFiles_; ///< Of a folder: those whose tensors, if any, stay as they are.
    bool holdsOptimizer_ = false;
    bool hasLostOptimizer_ = false;
};

} // namespace

OutputPlan planResave(const Checkpoint& checkpoint, const ResaveOptions& options, const Context& context) {
    // Until this has been asked, NAME:path is taken apart like a local path.
    fileSystemOf(options.output, context);
    OutputPlan plan;
    if (checkpoint.isFolder)
        plan.folder = options.output.empty() ? checkpoint.path : options.output;
    addResave(checkpoint, options, {}, plan, context);
    return plan;
}

void addResave(const Checkpoint& checkpoint, const ResaveOptions& options, const Replacements& replacements,
               OutputPlan& plan, const Context& context) try {
    Resaver(checkpoint, options, plan, context).run(replacements);
    plan.noteOtherShards(context);
} catch (const Error& error) {
    throw error.at(checkpoint.path);
}

} // namespace cairn
