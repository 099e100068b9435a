#include "core/runs/scan/read_checkpoint.h"

#include "core/base/text.h"
#include "core/document/tensor_reader.h"
#include "core/formats/read_document.h"
#include "core/formats/registry.h"
#include "core/runs/contents/completeness.h"
#include "core/runs/contents/holding.h"
#include "core/runs/contents/models.h"
#include "core/runs/disk_use.h"
#include "core/runs/frameworks.h"
#include "core/runs/scan/by_table.h"
#include "core/storage/path.h"

#include <set>

namespace cairn {
namespace {

using Keys = std::initializer_list<std::string_view>;

constexpr std::size_t mostNumbers = 200;
const Keys epochNames{"epoch", "epoch_num", "cur_epoch", "current_epoch", "last_epoch", "start_epoch", "epoch_idx"};
const Keys stepNames{"global_step", "global_steps", "step_num", "step",        "steps",
                     "iteration",   "iter_num",     "iter",     "it",          "num_updates",
                     "train_step",  "cur_step_num", "n_iter",   "global_iter", "num_timesteps"};

bool isCounter(std::string_view name) {
    return isOneOf(name, epochNames) || isOneOf(name, stepNames);
}

/// `torch.distributed.checkpoint` flattens its state into keys such as "progress.epoch".
std::string_view withoutNesting(std::string_view key) {
    const std::string_view leaf = key.substr(key.rfind('.') + 1);
    return isCounter(leaf) && !contains(key, "optim") && !contains(key, "sched") ? leaf : key;
}

/// The scores of a group such as "val_metrics" keep its name, which says what they were measured on.
bool namesSplit(std::string_view key) {
    const std::vector<std::string> parts = words(key);
    const auto isSplit = [](const std::string& word) {
        return isHeldOut(word) || isOneOf(word, {"train", "training"});
    };
    const auto isFiller = [&](const std::string& word) {
        return isSplit(word) || isOneOf(word, {"metrics", "scores", "stats", "results"});
    };
    return std::ranges::any_of(parts, isSplit) && std::ranges::all_of(parts, isFiller);
}

enum class Level : std::uint8_t { Top, InGroup, InSplit };

/// Collects the numbers at a document's top level, and further down in groups such as "metrics". Tensors are read only
/// where their names promise a counter or a score.
void readNumbers(Value group, const std::string& prefix, Level level, SourceCache& cache,
                 std::map<std::string, double>& numbers) {
    for (const Entry& entry : group.entries()) {
        const std::string_view name = withoutNesting(entry.key.string());
        const Tensor* tensor = entry.value.tensor();
        if (numbers.size() == mostNumbers)
            return;
        if (tensor != nullptr &&
            (tensor->elementCount != 1 || contains(name, ".") || !(isCounter(name) || isScoreName(name))))
            continue;
        const auto number =
            name == "is_best" ? std::optional<double>(entry.value.integer()) : readScalar(entry.value, cache);
        if (number && !name.empty() && !contains(name, "param_groups"))
            numbers.emplace(prefix + std::string(name), *number);
        else if (level == Level::Top && isOneOf(name, {"metrics", "scores", "meta", "stats", "results", "train_state"}))
            readNumbers(entry.value, "", Level::InGroup, cache, numbers);
        else if (level != Level::InSplit && !entry.value.entries().empty() && namesSplit(name))
            readNumbers(entry.value, std::string(name) + '.', Level::InSplit, cache, numbers);
    }
}

std::optional<double> firstCounter(const std::map<std::string, double>& numbers, Keys names) {
    for (const std::string_view name : names) {
        const auto found = numbers.find(std::string(name));
        if (found != numbers.end() && isCount(found->second))
            return found->second;
    }
    return std::nullopt;
}

void readCountersAndScores(const Framework& framework, Checkpoint& checkpoint) {
    checkpoint.epoch = firstCounter(checkpoint.numbers, epochNames);
    if (const auto step = firstCounter(checkpoint.numbers, stepNames))
        checkpoint.step = wholeNumber(*step);
    if (checkpoint.hasCounter())
        checkpoint.basis = Basis::Stored;
    if (!framework.takesTopLevelScores || checkpoint.holds == Holding::Data || checkpoint.holds == Holding::Optimizer)
        return;
    for (const auto& [name, value] : checkpoint.numbers) {
        if (isScoreName(name) && name != "precision")
            checkpoint.offerMetric(name, value, MetricSource::Checkpoint);
    }
}

std::uint64_t hashOfSettings(Value hyperparameters) {
    std::uint64_t hash = 0;
    for (const Entry& entry : childrenOf(hyperparameters)) {
        if (identityOf(entry.value) == nullptr && entry.value.tensor() == nullptr)
            hash += std::hash<std::string>()(keyText(entry.key) + '=' + summaryOf(entry.value));
    }
    return hash;
}

/// Reads the files that may hold a checkpoint's counters. Where frameworks know them for their own, the earliest of
/// those has the checkpoint.
void readMainParts(const Contents& contents, const Frameworks& frameworks, SourceCache& cache, Checkpoint& checkpoint) {
    const Framework* earliestWriter = nullptr;
    for (const Part& part : contents.parts) {
        const Document& document = *part.document;
        const bool hasCounters = part.role == FileRole::Whole ||
                                 frameworks.hasFlag(document.path, &FileRule::hasCounters, checkpoint.family);
        if (!hasCounters || part.failsChecksum())
            continue;
        readNumbers(document.root, "", Level::Top, cache, checkpoint.numbers);
        for (const std::string_view key : {"hyper_parameters", "hparams", "args", "config", "cfg"})
            checkpoint.settings += hashOfSettings(document.root[key]);
        const Framework* writer = part.dialect.writer;
        if (writer == nullptr || (earliestWriter != nullptr && earliestWriter <= writer))
            continue;
        checkpoint.frameworkState =
            writer->readState != nullptr ? writer->readState(document.root, checkpoint.name, cache) : nullptr;
        checkpoint.family = writer->name;
        checkpoint.traits = writer->traits;
        earliestWriter = writer;
    }
}

void summarizeTensors(const Contents& contents, Checkpoint& checkpoint) {
    bool hasOptimizer = false;
    for (const Part& part : contents.parts) {
        const Document& document = *part.document;
        hasOptimizer = hasOptimizer || part.role == FileRole::Optimizer ||
                       std::ranges::find(part.sections, Section::Optimizer) != part.sections.end() ||
                       (part.role == FileRole::Whole && !findOptimizers(document.root).empty());
    }
    if (!contents.parts.empty()) {
        const std::vector<StoredModel> models = findModels(contents);
        checkpoint.parameters = countParameters(models);
        checkpoint.format = (models.empty() ? contents.parts.front() : *models.front().parts.front()).document->format;
    }
    checkpoint.resumable = hasOptimizer && checkpoint.parameters > 0;
}

/// A graph can keep its weights in files beside it.
void addExternalData(const Document& document, Checkpoint& checkpoint) {
    if (checkpoint.isFolder || formatOf(document).structure != Structure::Graph)
        return;
    std::set<std::string_view> paths;
    for (const NamedTensor& named : document.tensors) {
        const auto position = named.tensor->storage != nullptr ? named.tensor->storage->position() : std::nullopt;
        if (position && position->path != document.path && paths.insert(position->path).second)
            checkpoint.files.push_back({std::string(position->path), FileRole::Companion});
    }
}

/// Only a model has parameters, or can resume.
void forgetModel(Checkpoint& checkpoint) {
    checkpoint.resumable = false;
    if (checkpoint.holds == Holding::Unsure)
        return;
    checkpoint.parameters.reset();
    checkpoint.sectionBytes = {};
    const Section section = checkpoint.holds == Holding::Optimizer ? Section::Optimizer : Section::Other;
    checkpoint.sectionBytes.at(static_cast<std::size_t>(section)) = checkpoint.bytes;
}

void measureFiles(const Contents& contents, Checkpoint& checkpoint, const Context& context) {
    checkpoint.bytes = 0;
    for (CheckpointFile& file : checkpoint.files) {
        const bool isOpen = file.path == checkpoint.path && !contents.parts.empty() && !contents.parts.front().isJoined;
        const FileInfo info = isOpen ? contents.parts.front().document->file : fileInfo(file.path, context);
        file.bytes = info.size;
        file.id = info.id;
        checkpoint.bytes += info.size;
        checkpoint.modifiedNs = std::max(checkpoint.modifiedNs, info.modifiedNs);
    }
    checkpoint.sectionBytes = measureSections(checkpoint, contents);
}

} // namespace

bool deservesRow(const Checkpoint& checkpoint, const Contents& contents) {
    if (checkpoint.expectation == Expectation::Certain)
        return true;
    if (!contents.parts.empty())
        return !contents.parts.front().document->tensors.empty() ||
               (checkpoint.expectation == Expectation::Likely && !contents.problems.empty());
    return checkpoint.expectation == Expectation::Likely && !contents.isUnknownFormat;
}

bool readCheckpoint(Checkpoint& checkpoint, const Frameworks& frameworks, const Context& context) {
    SourceCache cache(context);
    const Contents contents = openContents(checkpoint, frameworks, cache, context);
    if (!deservesRow(checkpoint, contents))
        return false;
    std::vector<LocatedProblem> problems = contents.problems;
    checkpoint.traits = frameworks.named(checkpoint.family).traits;
    try {
        summarizeTensors(contents, checkpoint);
        if (!contents.parts.empty())
            addExternalData(*contents.parts.front().document, checkpoint);
        measureFiles(contents, checkpoint, context);
        readMainParts(contents, frameworks, cache, checkpoint);
        const Framework& framework = frameworks.named(checkpoint.family);
        judgeHolding(contents, framework, checkpoint);
        if (checkpoint.holds != Holding::Model)
            forgetModel(checkpoint);
        readCountersAndScores(framework, checkpoint);
        readByTable(framework, contents, cache, checkpoint);
        if (framework.readContents != nullptr)
            framework.readContents(contents, checkpoint);
        if (const std::string lack = describeLackToResume(checkpoint, contents, frameworks); !lack.empty()) {
            checkpoint.resumable = false;
            checkpoint.notes.push_back(lack + '.');
        }
        for (const Framework* one : frameworks.conventionsFor(checkpoint.family)) {
            if (one->readSave != nullptr)
                one->readSave(checkpoint, context);
        }
    } catch (const Error& error) {
        problems.push_back({error.path().empty() ? checkpoint.path : error.path(), Problem::from(error)});
    }
    if (!problems.empty()) {
        const LocatedProblem& first = problems.front();
        checkpoint.problem = first.problem;
        if (first.path != checkpoint.path)
            checkpoint.problem->message.insert(0, std::string(relativePath(first.path, checkpoint.path)) + ": ");
        checkpoint.resumable = false;
    }
    return true;
}

void readDump(Dump& dump, const Context& context) {
    try {
        const DocumentPtr document = readDocument(dump.path, context);
        dump.bytes = document->file.size;
        dump.modifiedNs = document->file.modifiedNs;
        dump.problem = Problem::in(*document);
        if (document->tensors.size() == 1) {
            const Tensor& tensor = *document->tensors.front().tensor;
            dump.dtype = tensor.dtype;
            dump.shape.assign(tensor.shape.begin(), tensor.shape.end());
        }
    } catch (const Error& error) {
        dump.problem = Problem::from(error);
    }
}

} // namespace cairn
