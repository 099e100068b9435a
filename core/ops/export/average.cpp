#include "core/ops/export/average.h"

#include "core/analysis/conversion.h"
#include "core/analysis/torch_library.h"
#include "core/analysis/value_reader.h"
#include "core/base/display.h"
#include "core/formats/registry.h"
#include "core/ops/check/check.h"
#include "core/ops/choose/choose.h"
#include "core/ops/choose/unread.h"
#include "core/ops/export/resave.h"
#include "core/runs/ranking/ranking.h"
#include "core/storage/path.h"

#include "core/storage/network.h"
#include <fmt/format.h>

namespace cairn {
namespace {

/// Each weight's tensors in all the checkpoints, the oldest first.
using TensorsByName = std::map<std::string, std::vector<const Tensor*>>;

const Tensor* meanOf(Arena& arena, std::span<const Tensor* const> tensors) {
    const Tensor& newest = *tensors.back();
    // Refuses a dtype that cannot be written now, while this is only a plan.
    encode(newest.dtype, {}, nullptr);
    return makeComputed(arena, newest.dtype, newest,
                        [all = arena.copyOf(tensors)](SourceCache& cache) -> ElementReader {
                            std::vector<ValueReader> readers;
                            for (const Tensor* tensor : all)
                                readers.emplace_back(*tensor, cache);
                            return [readers, dtype = all.back()->dtype, rows = std::vector<double>()](
                                       std::int64_t first, std::int64_t count, char* out) mutable {
                                const auto length = static_cast<std::size_t>(count);
                                rows.resize(readers.size() * length);
                                for (std::size_t i = 0; i < readers.size(); ++i)
                                    readers[i].read(first, std::span(rows).subspan(i * length, length));
                                encode(dtype, torchApi().meanOfRows(rows, std::ssize(readers)), out);
                            };
                        });
}

/// Adds each weight to the list of its name.
void gather(const WeightList& weights, const Checkpoint& checkpoint, const WeightList& model,
            const std::string& modelPath, TensorsByName& byName) {
    const auto refuse = [&](const std::string& cause) { throw Error(ErrorCode::Usage, cause, checkpoint.path); };
    std::map<std::string_view, const Tensor*> own;
    for (const Weight& weight : weights)
        own[weight.name] = weight.tensor;
    for (const Weight& wanted : model) {
        const auto found = own.extract(wanted.name);
        if (!found)
            return refuse(fmt::format("it lacks {}, which {} has", wanted.name, modelPath));
        if (!std::ranges::equal(found.mapped()->shape, wanted.tensor->shape))
            refuse(fmt::format("{} is {} here, but {} in {}", wanted.name, formatShape(found.mapped()->shape),
                               formatShape(wanted.tensor->shape), modelPath));
        byName[wanted.name].push_back(found.mapped());
    }
    if (!own.empty())
        refuse(fmt::format("it has {}, which {} lacks", own.begin()->first, modelPath));
}

/// Gives each of the newest checkpoint's weights its mean, and returns those that changed. Tied weights stay tied.
Replacements replaceByMeans(WeightList& weights, const TensorsByName& byName, const Checkpoint& newest,
                            OutputPlan& plan, const Context& context) {
    Replacements replacements;
    std::map<std::vector<ViewKey>, const Tensor*> tied;
    for (Weight& weight : weights) {
        if (info(plainDType(*weight.tensor)).kind == DTypeKind::Integer) {
            plan.lines.push_back({Effect::Change, weight.name, "an integer, so copied from " + newest.name});
            continue;
        }
        const std::vector<const Tensor*>& tensors = byName.at(weight.name);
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
            mean = meanOf(plan.arena(), tensors);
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
    return options.format.empty() && fileSuffix(options.output) == ".ckpt" && !newest.isFolder && format.isPickled() &&
           format.rewritesAsItself();
}

} // namespace

OutputPlan planAverage(std::span<const Checkpoint* const> checkpoints, const ExportOptions& options,
                       const Context& context) {
    if (checkpoints.size() < 2)
        throw Error(ErrorCode::Usage, "an average needs at least two checkpoints", {}, {Remedy::AverageBest});
    // Until this has been asked, NAME:path is taken apart like a local path.
    fileSystemOf(options.output, context);

    std::vector<const Checkpoint*> ordered(checkpoints.begin(), checkpoints.end());
    std::ranges::stable_sort(ordered, {}, [](const Checkpoint* c) {
        return std::tuple(c->generation, c->epoch, c->step, c->nameCounter, c->modifiedNs);
    });
    const Checkpoint& newest = *ordered.back();

    OutputPlan plan;
    std::vector<WeightList> all;
    for (const Checkpoint* checkpoint : ordered) {
        plan.lines.clear();
        all.push_back(findWeights(*checkpoint, options.choice, plan, context));
        plan.note("Averages " + checkpoint->path);
    }
    WeightList mean = all.back();
    TensorsByName byName;
    for (std::size_t i = 0; i < all.size(); ++i)
        gather(all[i], *ordered[i], mean, newest.path, byName);
    const Replacements replacements = replaceByMeans(mean, byName, newest, plan, context);
    if (!asksForWholeCheckpoint(options, newest)) {
        addWeightFiles(mean, options, plan, context);
        return plan;
    }
    if (!options.renaming.prefixes.empty() || options.maxShardBytes)
        throw Error(ErrorCode::Usage,
                    "a whole checkpoint keeps its names and is one file; write a .pt or .safetensors file instead",
                    options.output);
    std::erase_if(plan.lines, [](const PlanLine& line) { return line.effect != Effect::Change; });
    plan.note("All but the weights is that of " + newest.name + ", its scores included.");
    addResave(newest, {.output = options.output, .weightsOnly = true, .dtype = options.dtype}, replacements, plan,
              context);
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
