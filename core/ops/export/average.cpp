#include "core/ops/export/average.h"

#include "core/analysis/conversion.h"
#include "core/base/display.h"
#include "core/formats/registry.h"
#include "core/frameworks/lora/lora.h"
#include "core/ops/check/check.h"
#include "core/ops/choose/choose.h"
#include "core/ops/choose/unread.h"
#include "core/ops/export/resave.h"
#include "core/ops/ship/merge.h"
#include "core/ops/ship/native_export.h"
#include "core/runs/contents/unpacked_weights.h"
#include "core/runs/ranking/ranking.h"
#include "core/storage/network.h"
#include "core/storage/path.h"

#include <fmt/format.h>

namespace cairn {
namespace {

/// Each weight's tensors in all the checkpoints, the oldest first.
using TensorLists = std::vector<std::vector<const Tensor*>>;

/// Adds each weight to the list of the model's weight that has its name. The components of a pipeline can repeat a
/// name, and then go by their order.
void gather(const WeightList& weights, const Checkpoint& checkpoint, const WeightList& model,
            const std::string& modelPath, TensorLists& lists) {
    const auto refuse = [&](const std::string& cause) { throw Error(ErrorCode::Usage, cause, checkpoint.path); };
    std::multimap<std::string_view, const Tensor*> own;
    for (const Weight& weight : weights)
        own.emplace(weight.name, weight.tensor);
    for (std::size_t i = 0; i < model.size(); ++i) {
        const Weight& wanted = model[i];
        const auto found = own.lower_bound(wanted.name);
        if (found == own.end() || found->first != wanted.name)
            return refuse(fmt::format("it lacks {}, which {} has", wanted.name, modelPath));
        if (!std::ranges::equal(found->second->shape, wanted.tensor->shape))
            refuse(fmt::format("{} is {} here, but {} in {}", wanted.name, formatShape(found->second->shape),
                               formatShape(wanted.tensor->shape), modelPath));
        lists[i].push_back(own.extract(found).mapped());
    }
    if (!own.empty())
        refuse(fmt::format("it has {}, which {} lacks", own.begin()->first, modelPath));
}

/// Gives each of the newest checkpoint's weights its mean, and returns those that changed. Tied weights stay tied.
Replacements replaceByMeans(WeightList& weights, const TensorLists& lists, const Checkpoint& newest, OutputPlan& plan,
                            const Context& context) {
    Replacements replacements;
    std::map<std::vector<ViewKey>, const Tensor*> tied;
    for (std::size_t i = 0; i < weights.size(); ++i) {
        Weight& weight = weights[i];
        const std::vector<const Tensor*>& tensors = lists[i];
        // Adapters share the weights of their base that none of them changes.
        if (std::ranges::count(tensors, weight.tensor) == std::ssize(tensors))
            continue;
        if (info(plainDType(*weight.tensor)).kind == DTypeKind::Integer) {
            plan.lines.push_back({Effect::Change, weight.name, "an integer, so copied from " + newest.name});
            continue;
        }
        const auto isSame = [&](const Tensor* other) {
            return holdSameValues(*other, *weight.tensor, weight.tensor->dtype, context);
        };
        if (info(weight.tensor->dtype).kind == DTypeKind::Complex && std::ranges::all_of(tensors, isSame))
            continue;
        if (!isFloating(*weight.tensor))
            throw Error(ErrorCode::Unsupported,
                        fmt::format("{} is {}, which cannot be averaged", weight.name, info(weight.tensor->dtype).name),
                        newest.path);
        std::vector<ViewKey> key;
        std::ranges::transform(tensors, std::back_inserter(key),
                               [](const Tensor* tensor) { return viewKeyOf(*tensor); });
        const Tensor*& mean = tied[key];
        if (mean == nullptr)
            mean = meanOf(plan.arena(), tensors, weight.tensor->dtype);
        weight.tensor = mean;
        replacements[weight.storedName] = mean;
    }
    return replacements;
}

/// The weights of two models have no meaningful mean, even where their shapes agree.
bool isOtherModel(const Checkpoint& a, const Checkpoint& b) {
    const bool isOtherTraining = a.training != b.training || a.generation != b.generation;
    return a.structure != b.structure || isOtherTraining || (a.series != b.series && a.nameShape == b.nameShape);
}

/// A pickled checkpoint has more than weights, and a `.ckpt` of it is expected to keep that.
bool asksForWholeCheckpoint(const ExportOptions& options, const Checkpoint& newest) {
    const Format& format = formatNamed(newest.format);
    return options.format.empty() && !options.merges && fileSuffix(options.output) == ".ckpt" && !newest.isFolder &&
           format.isPickled() && format.rewritesAsItself();
}

} // namespace

OutputPlan planAverage(std::span<const Checkpoint* const> checkpoints, const ExportOptions& asked,
                       const Context& context) {
    if (checkpoints.size() < 2)
        throw Error(ErrorCode::Usage, "an average needs at least two checkpoints", {}, {Remedy::AverageBest});
    std::vector<const Checkpoint*> ordered(checkpoints.begin(), checkpoints.end());
    std::ranges::stable_sort(ordered, {}, [](const Checkpoint* c) {
        return std::tuple(c->generation, c->epoch, c->step, c->nameCounter, c->modifiedNs);
    });
    const Checkpoint& newest = *ordered.back();

    const ExportOptions options = settled(asked, newest, context);

    OutputPlan plan;
    Merger merger(options, plan, context);
    std::vector<ExportedModel> all;
    for (const Checkpoint* checkpoint : ordered) {
        // What is left out, and why, is told of the newest alone.
        plan.lines.clear();
        plan.notes.clear();
        all.push_back({findWeights(*checkpoint, options.choice, plan, context), *checkpoint});
        if (options.merges)
            all.back() = merger.merge(all.back());
    }
    for (std::size_t i = 0; i < all.size(); ++i) {
        if (holdsPackedWeights(all[i].weights))
            throw Error(ErrorCode::Unsupported, "it is quantized, and packed codes and scales have no meaningful mean",
                        ordered[i]->path);
    }
    const PlanLine taken = plan.lines.front();
    plan.take(taken.name, fmt::format("{}, as the mean of {} checkpoints", taken.detail, all.size()));
    ExportedModel mean = all.back();
    TensorLists lists(mean.weights.size());
    for (std::size_t i = 0; i < all.size(); ++i) {
        gather(all[i].weights, *ordered[i], mean.weights, newest.path, lists);
        plan.note("Averages " + ordered[i]->path);
    }
    mean.replacements = replaceByMeans(mean.weights, lists, newest, plan, context);
    if (options.merges)
        merger.finish(mean.weights);
    else if (isAdapter(mean.weights))
        plan.note("The mean of adapters' factors is not the mean of their updates.", Remedy::Merge);
    const bool isWhole = asksForWholeCheckpoint(options, newest);
    if (isWhole || options.format == nativeFormat)
        plan.note("All but the weights is that of " + newest.name + ", its scores included.");
    try {
        (isWhole ? addWholeCheckpoint : addOutputFiles)(mean, options, plan, context);
    } catch (const Error& error) {
        throw error.at(newest.path);
    }
    return plan;
}

std::vector<const Checkpoint*> bestSound(std::span<const RunPtr> runs, std::size_t count, const Context& context) {
    const std::vector<RunPtr> trainings = trainingsAmong(runs);
    if (trainings.size() != 1)
        throw Error(ErrorCode::Usage,
                    fmt::format("the best are taken from one run, but there are {}", trainings.size()), {},
                    {Remedy::NameOneRun});
    const NetworkCheck network(context);
    const Run& run = *trainings.front();
    const auto requireNo = [&](const std::optional<Doubt>& doubt) {
        if (doubt)
            throw doubt->refusalAt(run.path);
    };
    requireNo(findBestScore(run).doubt);
    std::vector<const Checkpoint*> chosen;
    for (const Checkpoint* candidate : rankedBy(run, run.monitor, run.mode)) {
        const bool addsNothing = std::ranges::any_of(chosen, [&](const Checkpoint* other) {
            return isCopyOf(*candidate, *other) || isOtherModel(*candidate, *other);
        });
        if (chosen.size() == count || addsNothing)
            continue;
        requireNo(doubtOfScore(run, *candidate));
        if (checkCheckpoint(*candidate, context.silent()).isSound())
            chosen.push_back(candidate);
    }
    if (!chosen.empty())
        requireNoneBetterUnread(run, *chosen.front());
    network.requireNoFailure();
    if (chosen.size() < count)
        throw Error(ErrorCode::NotFound,
                    fmt::format("only {} of one model are sound and have a score{}, so the best {} cannot be taken",
                                chosen.size(), run.monitor.empty() ? "" : " for " + run.monitor, count),
                    run.path);
    return chosen;
}

} // namespace cairn
