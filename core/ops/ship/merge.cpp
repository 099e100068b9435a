#include "core/ops/ship/merge.h"

#include "core/analysis/conversion.h"
#include "core/base/display.h"
#include "core/base/secrets.h"
#include "core/frameworks/hub/hub_folder.h"
#include "core/frameworks/hub/named_model.h"
#include "core/frameworks/lora/lora_fit.h"
#include "core/frameworks/registry.h"
#include "core/ops/choose/choose.h"
#include "core/ops/export/weight_files.h"
#include "core/runs/scan/claim.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <utility>

namespace cairn {
namespace {

std::string namedBaseOf(const Lora& lora, const WeightList& adapter, const Context& context) {
    return findNamedModel(lora.base, lora.revision, parentPath(adapter.front().file->path), context);
}

[[noreturn]] void refuseUnfound(const Lora& lora) {
    const std::string cause =
        lora.base.empty() ? "it does not name its base"
                          : fmt::format("its base, {}, is neither on this disk nor in the cache of downloaded models",
                                        shortened(maskSecrets(lora.base), 300));
    throw Error(ErrorCode::NotFound, cause, {}, {Remedy::GiveBase});
}

void requirePlain(const Weight& weight) {
    if (!isFloating(*weight.tensor) || info(weight.tensor->dtype).bits < 16)
        throw Error(ErrorCode::Unsupported,
                    fmt::format("{} is {}, and an update can be added only to plain weights", weight.name,
                                info(weight.tensor->dtype).name),
                    weight.file->path, {Remedy::GiveBase});
}

/// A bias is a matrix of one column, and its update that column times one.
LowRankUpdate biasUpdate(const LoraUpdate& update, Arena& arena) {
    static constexpr float one = 1;
    const Storage* bytes = arena.make<MemoryStorage>(std::string_view(reinterpret_cast<const char*>(&one), sizeof one));
    return {update.bias, makeRowMajor(arena, DType::Float32, std::array<std::int64_t, 2>{1, 1}, bytes), update.scale};
}

std::string describe(const LoraUpdate& update) {
    return fmt::format("rank {}, scaled by {}{}", update.down->shape.front(), formatNumber(update.scale),
                       update.magnitude != nullptr ? ", then brought to its magnitude" : "");
}

} // namespace

Checkpoint modelAt(const std::string& path, const Context& context) {
    const FileType type = fileInfo(path, context).type;
    if (type == FileType::Missing)
        throw notFound(path, context);
    if (type != FileType::Folder)
        return *chooseCheckpoint(path, context).checkpoint;
    WalkState state{allFrameworks(), context};
    const std::unique_ptr<Folder> folder = Folder::open(path, state);
    if (folder == nullptr)
        throw Error(state.errors.front());
    const std::optional<FolderFamily> family = folderFamily(*folder);
    Checkpoint model = claimStandardFiles(*folder, family ? family->framework->name : "");
    const auto mayHoldWeights = [](FileRole role) { return role == FileRole::Weights || role == FileRole::Whole; };
    if (std::ranges::none_of(model.files, mayHoldWeights, &CheckpointFile::role))
        throw Error(ErrorCode::NotFound, "no model's weights lie in this folder itself", path, {Remedy::GiveBase});
    return model;
}

std::string findNamedBase(const WeightList& adapter, const Context& context) {
    return namedBaseOf(readLora(adapter, context), adapter, context);
}

void Merger::openBase(const std::string& path) {
    if (base_) {
        if (canonicalPath(path, context_) != canonicalPath(base_->source.path, context_))
            throw Error(ErrorCode::Usage,
                        fmt::format("its base is {}, and that of another is {}", path, base_->source.path));
        return;
    }
    std::vector<PlanLine> adapterLines = std::exchange(plan_.lines, {});
    const Checkpoint source = modelAt(path, context_);
    base_ = {findWeights(source, {.takesModelAlone = true, .keepsFolders = true}, plan_, context_), source};
    baseLines_ = std::exchange(plan_.lines, std::move(adapterLines));
    if (isAdapter(base_->weights))
        throw Error(ErrorCode::Usage, "this is an adapter itself, and no base", path, {Remedy::GiveBase});
    std::string configuration = options_.configuration;
    if (configuration.empty())
        configuration = findConfigurationFolder(source.isFolder ? path : parentPath(path), source, context_);
    if (!configuration.empty())
        configuration_ = ModelConfiguration(configuration, context_);
}

ExportedModel Merger::merge(const ExportedModel& adapter) try {
    const Lora lora = readLora(adapter.weights, context_);
    const std::string path = options_.base.empty() ? namedBaseOf(lora, adapter.weights, context_) : options_.base;
    if (path.empty())
        refuseUnfound(lora);
    openBase(path);
    const ExportedModel& base = base_.value();
    FittedLora fitted;
    try {
        fitted = fitLora(lora, base.weights, configuration_);
    } catch (const Error& error) {
        throw error.at(path);
    }
    adapters_.push_back(adapter.source.path);
    baseName_ = options_.base.empty() ? lora.base : options_.base;
    hasComponents_ = !lora.updates.front().component.empty();
    const DType usual = usualDType(base.weights).value_or(DType::Float32);
    const auto change = [&](std::size_t position, const std::string& how) {
        const Weight& weight = fitted.weights[position];
        const DType dtype = position < base.weights.size() ? base.weights[position].tensor->dtype : usual;
        changed_[{weight.file, weight.name}] = {dtype, how};
    };
    for (const std::size_t position : fitted.replaced)
        change(position, "taken whole from the adapter");
    LowRankSums& sums = plan_.kept->sums.emplace_back();
    const auto add = [&](std::size_t position, const LowRankUpdate& update, const std::string& how) {
        Weight& weight = fitted.weights[position];
        requirePlain(weight);
        weight.tensor = sums.add(*weight.tensor, update);
        change(position, how);
    };
    for (const FittedUpdate& one : fitted.updates) {
        const LoraUpdate& update = *one.update;
        add(one.weight, {update.up, update.down, update.scale, one.isTransposed, update.magnitude}, describe(update));
        if (one.bias)
            add(*one.bias, biasUpdate(update, plan_.arena()), "the adapter's bias is added");
    }
    for (const std::string& name : fitted.dropped)
        plan_.lines.push_back({Effect::LeftOut, name, "the base's head, in whose place the adapter has its own"});
    if (fitted.changes.untiesEmbeddings)
        plan_.lines.push_back(
            {Effect::Change, "the embedding and the head", "no longer tied, since the adapter changes each alone"});
    std::erase_if(fitted.weights, [](const Weight& weight) { return weight.tensor == nullptr; });
    return {std::move(fitted.weights), base.source, parentPath(adapter.weights.front().file->path), fitted.changes};
} catch (const Error& error) {
    throw error.at(adapter.source.path);
}

void Merger::finish(WeightList& weights) {
    const std::string& base = base_.value().source.path;
    plan_.lines.insert(plan_.lines.end(), baseLines_.begin(), baseLines_.end());
    if (baseName_ != base)
        plan_.note("The base lies in " + base);
    plan_.take(baseName_, adapters_.size() == 1
                              ? "the base, with the update of " + adapters_.front() + " added"
                              : fmt::format("the base, with the mean of {} adapters' updates added", adapters_.size()));
    for (Weight& weight : weights) {
        if (const auto found = changed_.find({weight.file, weight.name}); found != changed_.end()) {
            plan_.lines.push_back({Effect::Merge, weight.name, found->second.how});
            if (!options_.dtype && isFloating(*weight.tensor) && info(found->second.dtype).kind == DTypeKind::Float)
                weight.tensor = plan_.round(weight.name, *weight.tensor, found->second.dtype);
        }
        // In one file, a pipeline's components go by their folders.
        const std::string folder = parentPath(relativePath(weight.file->path, base));
        if (hasComponents_ && options_.format != hubFormat && folder != ".")
            weight.name.insert(0, folder + '.');
    }
}

} // namespace cairn
