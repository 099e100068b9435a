#include "core/ops/ship/native_export.h"

#include "core/base/display.h"
#include "core/formats/registry.h"
#include "core/formats/torch/torch_writer.h"
#include "core/frameworks/registry.h"
#include "core/ops/export/editing.h"
#include "core/ops/export/tensor_edits.h"
#include "core/ops/export/weight_files.h"
#include "core/runs/contents/contents.h"
#include "core/runs/scan/folder_files.h"
#include "core/storage/path.h"

#include <fmt/format.h>

namespace cairn {
namespace {

/// A file of the checkpoint that its trainer wrote, and so has all that the trainer wants besides the weights.
struct TrainersFile {
    std::string path;
    const NativeFile* form;
};

std::optional<TrainersFile> findTrainersFile(const ExportedModel& model, const Context& context) {
    const Contents contents = openContents(model.source, allFrameworks(), context);
    std::optional<TrainersFile> found;
    for (const Part* part : contents.files()) {
        const Framework* writer = part->dialect.writer;
        if (writer != nullptr && writer->nativeFile &&
            (!found || part->document->path == model.weights.front().file->path))
            found = {part->document->path, &*writer->nativeFile};
    }
    return found;
}

std::string outputPath(const Checkpoint& source, const ExportOptions& options, const Context& context) {
    if (!options.renaming.prefixes.empty() || options.renaming.isGnmt || options.maxShardBytes)
        throw Error(ErrorCode::Usage, "a whole checkpoint keeps its names and is one file", options.output,
                    {Remedy::ChooseOtherFormat});
    const bool isFolder = options.output.ends_with('/') || fileInfo(options.output, context).type == FileType::Folder;
    const std::string named = formatNamedBy(options.output);
    // Several formats end in ".ckpt".
    if (!isFolder && !named.empty() && named != source.format && fileSuffix(options.output) != ".ckpt" &&
        !(formatNamed(named).isPickled() && (source.isFolder || formatNamed(source.format).isPickled())))
        throw Error(ErrorCode::Usage,
                    fmt::format("its suffix is that of {}, which is not what the trainer opens", named),
                    options.output);
    return isFolder ? joinPath(options.output, fileName(source.path)) : options.output;
}

class NativeWriter {
public:
    NativeWriter(const ExportedModel& model, const TrainersFile& file, std::optional<DType> dtype, OutputPlan& plan,
                 const Context& context)
        : model_(model), form_(*file.form), dtype_(dtype), plan_(plan), context_(context),
          document_(openForRewriting(file.path, context)) {}

    void run(const std::string& output) {
        plan_.addInput(document_, context_);
        plan_.preparations.emplace_back(
            [kept = document_](const Context& context) { requireChecksums(*kept, context); });
        // Much of what an export leaves out stays here.
        std::erase_if(plan_.lines, [](const PlanLine& line) {
            return line.effect == Effect::Rename || (line.effect == Effect::LeftOut && !isDocumentName(line.name));
        });
        const std::string key = keyOfWeights();
        const Value weights = key.empty() ? newStateDict() : editedInPlace(key);
        for (const std::string_view training : form_.trainingKeys)
            drop(training, training == key);
        if (key != form_.weightsKey && !document_->root[form_.weightsKey].isNone())
            plan_.lines.push_back({Effect::LeftOut, std::string(form_.weightsKey), "the other set of weights"});
        if (!key.empty() && key != form_.weightsKey)
            plan_.lines.push_back({Effect::Rename, key, std::string(form_.weightsKey)});
        std::erase_if(entries(), [&](const Entry& entry) { return entry.key.string() == form_.weightsKey; });
        entries().push_back({makeString(document_->arena, form_.weightsKey), weights});
        if (form_.finish != nullptr)
            form_.finish(document_->root);
        plan_.tensorCount = model_.weights.size();
        plan_.addFile(output, blueprintOf(*document_, context_, true));
        plan_.note(fmt::format("Without its training state, {} cannot resume training.", fileName(output)));
    }

private:
    std::pmr::vector<Entry>& entries() const { return membersOf(document_->root)->entries; }

    /// The key of the Module or the state dict that can stay as it is, with all its attributes; else "".
    std::string keyOfWeights() const {
        const Weight& first = model_.weights.front();
        std::string key = first.storedName.substr(0, first.storedName.find('.'));
        const auto isUnderKey = [&](const Weight& weight) { return weight.storedName.starts_with(key + '.'); };
        const auto isStoredUnderKey = [&](const NamedTensor& named) {
            return named.name.starts_with(key + '.') && !named.isTransient;
        };
        const bool isAllOfKey =
            first.file->path == document_->path && std::ranges::count_if(model_.weights, isUnderKey) ==
                                                       std::ranges::count_if(document_->tensors, isStoredUnderKey);
        if (isAllOfKey && (isModule(document_->root[key]) || key == form_.weightsKey))
            return key;
        if (form_.keepsKeys)
            throw Error(ErrorCode::Usage, "its trainer opens only a whole model, and this is a part of one", {},
                        {Remedy::ChooseOtherFormat});
        return {};
    }

    Value editedInPlace(const std::string& key) {
        TensorEdits edits(plan_);
        for (const NamedTensor& named : document_->tensors)
            edits.add(*document_, named, named.name.starts_with(key + '.'));
        edits.replace(model_.replacements);
        if (dtype_)
            edits.cast(*dtype_);
        edits.applyTo(*document_);
        return document_->root[key];
    }

    Value newStateDict() const {
        const Value dict = makeCall(document_->arena, "collections.OrderedDict", {});
        for (const Weight& weight : converted(model_.weights, dtype_, plan_))
            dict.object()->entries.push_back({makeString(document_->arena, weight.name), Value(weight.tensor)});
        return dict;
    }

    void drop(std::string_view key, bool isMoved) {
        const bool isTaken = isMoved || model_.weights.front().storedName.starts_with(std::string(key) + '.');
        if (!document_->root[key].isNone() && !isTaken)
            plan_.lines.push_back({Effect::LeftOut, std::string(key), "training state"});
        if (form_.keepsKeys)
            setMember(document_->root, key, {});
        else
            std::erase_if(entries(), [&](const Entry& entry) { return entry.key.string() == key; });
    }

    const ExportedModel& model_;
    const NativeFile& form_;
    std::optional<DType> dtype_;
    OutputPlan& plan_;
    const Context& context_;
    std::shared_ptr<Document> document_;
};

} // namespace

void addWholeCheckpoint(const ExportedModel& model, const ExportOptions& options, OutputPlan& plan,
                        const Context& context) {
    std::string output = outputPath(model.source, options, context);
    if (model.source.isFolder)
        plan.folder = output = options.output;
    std::erase_if(plan.lines,
                  [](const PlanLine& line) { return line.effect != Effect::Change && line.effect != Effect::Take; });
    addResave(model.source, {.output = output, .weightsOnly = true, .dtype = options.dtype}, model.replacements, plan,
              context);
}

void addNativeFile(const ExportedModel& model, const ExportOptions& options, OutputPlan& plan, const Context& context) {
    if (options.choice.salvages)
        throw Error(ErrorCode::Usage, "its trainer opens only a model that is whole", {}, {Remedy::ResaveSalvaging});
    if (const std::optional<TrainersFile> file = findTrainersFile(model, context)) {
        const std::string output = outputPath(model.source, options, context);
        return NativeWriter(model, *file, options.dtype, plan, context).run(output);
    }
    if (!options.choice.section.empty())
        throw Error(ErrorCode::Unsupported,
                    "Cairn does not know where its trainer looks for the weights, so it cannot put others there", {},
                    {Remedy::ChooseOtherFormat});
    addWholeCheckpoint(model, options, plan, context);
}

} // namespace cairn
