#include "core/ops/resave.h"

#include "core/io/display.h"
#include "core/io/path.h"
#include "core/io/text.h"
#include "core/ops/editing.h"
#include "core/ops/plain_data.h"
#include "core/ops/tensor_edits.h"
#include "core/runs/folder.h"
#include "core/runs/sections.h"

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
        if (Container* container = slot.object() != nullptr ? slot.object() : slot.container())
            std::erase_if(container->entries, [&](const Entry& entry) { return isLost(entry.value); });
    });
}

/// The weights and buffers. An EMA counts where it is part of the model's own state dict, or all that there is.
std::set<const Tensor*> modelTensors(const Document& document, const std::vector<Section>& sections) {
    const auto topKeyOf = [](const NamedTensor& named) { return named.name.substr(0, named.name.find('.')); };
    std::set<std::string_view> modelKeys;
    for (std::size_t i = 0; i < sections.size(); ++i) {
        if (sections[i] == Section::Weights)
            modelKeys.insert(topKeyOf(document.tensors[i]));
    }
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

class Resaver {
public:
    Resaver(const Checkpoint& checkpoint, const ResaveOptions& options, OutputPlan& plan, const Task& task)
        : checkpoint_(checkpoint), options_(options), plan_(plan), task_(task), edits_(plan) {}

    void run() {
        requireRewritable();
        if (options_.output.empty())
            plan_.inPlace = {journalRoot(), "resave", {}, {}};
        for (const CheckpointFile& file : checkpoint_.files)
            take(file);
        edits_.replace(options_.replacements);
        if (options_.sparsity)
            edits_.sparsify(*options_.sparsity, options_.perLayer);
        if (options_.dtype)
            edits_.cast(*options_.dtype);
        if (options_.compacts)
            edits_.compact();
        for (const auto& document : documents_)
            finish(*document);
        if (checkpoint_.isFolder && !plan_.inPlace)
            takeCompanions();
        if (hasLostOptimizer_)
            plan_.notes.emplace_back("Without its optimizer state, the result cannot resume training.");
        else if (options_.weightsOnly && checkpoint_.resumable)
            throw Error(ErrorCode::Unsupported,
                        "its optimizer state cannot be told from the rest; `cairn export` takes its weights");
        else if (options_.weightsOnly)
            plan_.notes.emplace_back("It has no optimizer state, and cannot resume training.");
        if (plan_.files.empty())
            throw Error(ErrorCode::Unsupported, "it holds no file that Cairn can rewrite");
    }

private:
    void requireRewritable() const {
        if (checkpoint_.isFolder && checkpoint_.problem && (!options_.salvages || checkpoint_.files.empty()))
            throw Error(ErrorCode::Corrupt, checkpoint_.problem->message);
        if (options_.output.empty() && linkTarget(checkpoint_.path))
            throw Error(ErrorCode::Usage, "it is a link; resave the checkpoint that it points to");
        if (std::ranges::any_of(checkpoint_.files, &CheckpointFile::isRankShare))
            throw Error(ErrorCode::Unsupported,
                        "it is split among ranks, which Cairn cannot rewrite; `cairn export` takes its weights");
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

    void take(const CheckpointFile& file) {
        if (file.role == FileRole::Whole || file.role == FileRole::Weights)
            return open(file);
        if (file.role == FileRole::Optimizer && (options_.weightsOnly || (options_.salvages && !isWhole(file.path)))) {
            hasLostOptimizer_ = true;
            plan_.lines.push_back({options_.weightsOnly ? Effect::LeftOut : Effect::Lost,
                                   std::string(fileName(file.path)), "optimizer state"});
            if (plan_.inPlace)
                plan_.inPlace->changes.push_back({Stamp(file.path), {}, true});
            else if (entryInfo(outputFor(file.path)))
                throw Error(ErrorCode::Exists, "it would be taken for part of the result; choose an empty folder",
                            outputFor(file.path));
        } else if (!plan_.inPlace) {
            plan_.addCopy(outputFor(file.path), file.path);
        }
    }

    bool isWhole(const std::string& path) const {
        try {
            const DocumentPtr document = readDocument(path);
            return !document->fault && lostTensors(*document, task_).empty();
        } catch (const Error&) {
            return false;
        }
    }

    void open(const CheckpointFile& file) {
        const auto document = openForRewriting(file.path, {options_.salvages, options_.makesSafe});
        plan_.addInput(document);
        documents_.push_back(document);
        const std::vector<Section> sections = classifyTensors(*document, file.role);
        const std::set<const Tensor*> weights = modelTensors(*document, sections);
        const auto lost = options_.salvages ? lostTensors(*document, task_) : std::set<const Tensor*>();
        if (!options_.salvages)
            plan_.preparations.emplace_back([document](const Task& task) { requireChecksums(*document, task); });

        // An optimizer with some of its state would fail to load, or train on wrongly.
        bool dropsOptimizer = options_.weightsOnly;
        for (std::size_t i = 0; i < sections.size(); ++i) {
            if (const NamedTensor& named = document->tensors[i]; lost.contains(named.tensor)) {
                plan_.lines.push_back({Effect::Lost, std::string(named.name), "its data is damaged or missing"});
                dropsOptimizer = dropsOptimizer || sections[i] == Section::Optimizer;
            }
        }
        for (const std::string& name : dropsOptimizer ? dropOptimizers(*document) : std::vector<std::string>()) {
            plan_.lines.push_back({Effect::LeftOut, name, "optimizer state"});
            hasLostOptimizer_ = true;
        }
        if (options_.salvages)
            dropTensors(*document, lost);
        const auto remaining = findTensors(document->root, fileStem(file.path), document->arena);
        if (remaining.empty() && !lost.empty())
            throw Error(ErrorCode::Corrupt, "none of its tensors survives", file.path);
        plan_.tensorCount += remaining.size();
        for (const NamedTensor& named : remaining)
            edits_.add(*document, named, weights.contains(named.tensor));
    }

    void finish(Document& document) {
        edits_.applyTo(document);
        const bool isPickled = document.isPickled();
        if (options_.makesSafe && isPickled) {
            for (const std::string& name : makePlainData(document))
                plan_.lines.push_back({Effect::Change, name, "becomes plain data"});
        }
        if (document.format == "pickle")
            plan_.notes.emplace_back("It was a plain pickle, and the result opens with torch.load instead.");
        if (document.format == "npz" && std::ranges::any_of(document.root.entries(), [](const Entry& entry) {
                return entry.value.tensor() == nullptr;
            }))
            throw Error(ErrorCode::Unsupported, "it holds arrays of text or objects, which Cairn cannot write");
        plan_.addFile(outputFor(document.path), blueprintOf(document, options_.movesToCpu));
    }

    /// OpenSLU resumes from one folder, but leaves its labels and tokenizer above the step folders.
    void takeCompanions() {
        std::vector<std::string> folders{checkpoint_.path};
        if (checkpoint_.family == "openslu" || checkpoint_.family == "accelerate")
            folders.push_back(parentPath(checkpoint_.path));
        for (const std::string& folder : folders) {
            for (const FolderEntry& entry : entriesOrNone(folder)) {
                const bool isNeeded =
                    isOneOf(entry.name, {"label.json", "tokenizer.pkl"}) ||
                    (folder == checkpoint_.path &&
                     (contains(entry.name, "token") || entry.name.starts_with("vocab") || entry.name == "merges.txt"));
                const std::string output = joinPath(options_.output, entry.name);
                if (isNeeded && entry.type == FileType::Regular &&
                    std::ranges::count(plan_.files, output, &OutputFile::path) == 0)
                    plan_.addCopy(output, joinPath(folder, entry.name));
            }
        }
    }

    const Checkpoint& checkpoint_;
    const ResaveOptions& options_;
    OutputPlan& plan_;
    const Task& task_;
    TensorEdits edits_;
    std::vector<std::shared_ptr<Document>> documents_;
    bool hasLostOptimizer_ = false;
};

} // namespace

OutputPlan planResave(const Checkpoint& checkpoint, const ResaveOptions& options, const Task& task,
                      OutputPlan plan) try {
    Resaver(checkpoint, options, plan, task).run();
    plan.noteOtherShards();
    return plan;
} catch (const Error& error) {
    throw error.at(checkpoint.path);
}

} // namespace cairn
