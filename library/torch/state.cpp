#include "library/torch/conversions.h"

#include "core/analysis/conversion.h"
#include "core/base/display.h"
#include "core/formats/read_document.h"
#include "core/formats/safetensors/safetensors.h"
#include "core/frameworks/registry.h"
#include "core/ops/compare/compare.h"
#include "core/ops/export/editing.h"
#include "core/ops/export/weights.h"
#include "core/runs/scan/read_checkpoint.h"
#include "core/storage/path.h"
#include "library/savers/publishing.h"

#include <ATen/Context.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <torch/nn/module.h>

namespace cairn::train {
namespace {

Checkpoint checkpointAt(const std::string& path, const Context& context) {
    if (path.empty())
        throw Error(ErrorCode::Usage, "the path of the checkpoint to load is empty");
    const Subject subject = findSubject(path, context);
    if (subject.checkpoint == nullptr)
        throw Error(ErrorCode::Usage, "a dump folder is loaded file by file", path);
    return *subject.checkpoint;
}

/// A checkpoint's weights, with their checksums verified.
struct VerifiedWeights {
    VerifiedWeights(const Checkpoint& checkpoint, const std::string& section, const Context& context)
        : list(findWeights(checkpoint, {.section = section, .takesModelAlone = true}, plan, context)) {
        for (const auto& prepare : plan.preparations)
            prepare(context);
    }

    OutputPlan plan;
    WeightList list;
};

/// Tensors that are one view of one storage are read once, and so stay tied.
Tensors readAll(const WeightList& weights, const std::string& path, const Context& context) {
    Tensors tensors;
    std::map<ViewKey, at::Tensor> known;
    for (const Weight& weight : weights) {
        try {
            at::Tensor& tensor = known[viewKeyOf(*weight.tensor)];
            if (!tensor.defined())
                tensor = readTensor(*weight.tensor, context);
            tensors[weight.name] = tensor;
        } catch (const Error& error) {
            throw Error(error.code(), weight.storedName + ": " + error.cause(), path);
        }
    }
    return tensors;
}

std::string listed(std::string_view title, const std::vector<std::string>& names) {
    constexpr std::size_t mostListed = 10;
    const std::span first = std::span(names).first(std::min(names.size(), mostListed));
    return names.empty()
               ? ""
               : fmt::format("; {}: {}{}", title, fmt::join(first, ", "),
                             names.size() > mostListed ? fmt::format(" and {} more", names.size() - mostListed) : "");
}

LoadReport loadInto(torch::nn::Module& model, const WeightList& weights, Matching matching, const std::string& path,
                    const Context& context) {
    const auto targets = stateDictOf(model);
    const Tensors byName(targets.begin(), targets.end());
    std::map<std::string, const Tensor*> unused;
    for (const Weight& weight : weights) {
        // What looks like DataParallel's wrapper can be the model's own child.
        const std::string wrapped = "module." + weight.name;
        unused[weight.storedName.ends_with(wrapped) && byName.contains(wrapped) ? wrapped : weight.name] =
            weight.tensor;
    }
    std::map<const void*, std::pair<at::Tensor, const Tensor*>> copies;
    std::vector<std::string> misshapen;
    for (const auto& [name, target] : targets) {
        const auto found = unused.extract(name);
        if (found.empty())
            continue;
        const Tensor& source = *found.mapped();
        copies[target.unsafeGetTensorImpl()] = {target, &source};
        if (!source.hasData() || !std::ranges::equal(source.shape, target.sizes()))
            misshapen.push_back(fmt::format("{} ({} in place of {})", name,
                                            source.hasData() ? formatShape(source.shape) : "no data",
                                            formatShape(target.sizes().vec())));
    }
    LoadReport report;
    // Tied weights need only one of their names.
    for (const auto& [name, target] : targets) {
        if (!copies.contains(target.unsafeGetTensorImpl()))
            report.missing.push_back(name);
    }
    for (const auto& named : unused)
        report.unexpected.emplace_back(named.first);
    if (!misshapen.empty() || (matching == Matching::Strict && !(report.missing.empty() && report.unexpected.empty())))
        throw Error(ErrorCode::Usage,
                    "it does not fit the model" + listed("missing", report.missing) +
                        listed("unexpected", report.unexpected) + listed("of another shape", misshapen),
                    path);
    const at::NoGradGuard noGradients;
    for (const auto& copy : copies)
        copy.second.first.copy_(readTensor(*copy.second.second, context));
    return report;
}

std::map<std::string, at::Generator> generatorsOf(const torch::nn::Module& model) {
    std::map<std::string, at::Generator> generators{{"cpu", at::globalContext().defaultGenerator(at::kCPU)}};
    for (const at::Tensor& parameter : model.parameters())
        generators.emplace(parameter.device().str(), at::globalContext().defaultGenerator(parameter.device()));
    return generators;
}

std::function<void()> prepareGenerators(const torch::nn::Module& model, Value states, const Context& context) try {
    std::vector<std::pair<at::Generator, at::Tensor>> settings;
    for (const auto& [device, generator] : generatorsOf(model)) {
        if (const Tensor* saved = states[device].tensor())
            generator.clone().set_state(settings.emplace_back(generator, readTensor(*saved, context)).second);
    }
    return [settings]() mutable {
        for (auto& [generator, state] : settings) {
            const std::lock_guard lock(generator.mutex());
            generator.set_state(state);
        }
    };
} catch (const c10::Error& error) {
    throwCorrupt(std::string("its random state does not fit: ") + error.what_without_backtrace());
}

void warnOfCasts(const torch::nn::Module& model, const WeightList& weights, const std::string& path) {
    const auto all = stateDictOf(model);
    const Tensors targets(all.begin(), all.end());
    for (const Weight& weight : weights) {
        const auto target = targets.find(weight.name);
        if (target != targets.end() && std::cmp_less(elementBytes(weight.tensor->dtype), target->second.element_size()))
            return warn(fmt::format("{}: {} is stored as {}, so training will not go on bit for bit", path, weight.name,
                                    info(weight.tensor->dtype).name));
    }
}

Position restore(const State& state, Checkpoint checkpoint, bool restoresRandom, bool isWeightsOnly,
                 const Context& context) try {
    const VerifiedWeights weights(checkpoint, {}, context);
    const Contents contents = openContents(checkpoint, allFrameworks(), context);
    std::vector<Value> stored;
    Value random;
    Value extras;
    for (const Part& part : contents.parts) {
        const auto optimizers = findOptimizers(part.document->root);
        if (!optimizers.empty() && contents.parts.size() > 1)
            requireChecksums(*part.document, context);
        std::ranges::transform(optimizers, std::back_inserter(stored), &OptimizerState::value);
        extras = extras.isNone() ? part.document->root["extra_meta"] : extras;
        random = random.isNone() ? part.document->root["rng_state"] : random;
    }
    if (!isWeightsOnly && !state.optimizers.empty() && stored.size() != state.optimizers.size())
        throw Error(ErrorCode::Usage,
                    fmt::format("it holds the state of {}, not {}; loadModule takes the weights alone",
                                formatCount(stored.size(), "optimizer"), state.optimizers.size()));
    std::vector<std::function<void()>> commits;
    for (std::size_t i = 0; i < state.optimizers.size() && !isWeightsOnly; ++i)
        commits.push_back(prepareOptimizer(*state.optimizers[i], stored[i], context));
    if (restoresRandom)
        commits.push_back(prepareGenerators(state.model, random, context));
    Tensors storedExtras;
    if (state.extras != nullptr) {
        for (const Entry& entry : extras.entries()) {
            if (entry.value.tensor() != nullptr)
                storedExtras[std::string(entry.key.string())] = readTensor(*entry.value.tensor(), context);
        }
    }
    loadInto(state.model, weights.list, Matching::Strict, checkpoint.path, context);
    warnOfCasts(state.model, weights.list, checkpoint.path);
    for (const auto& [name, tensor] : storedExtras)
        (*state.extras)[name] = tensor;
    for (const auto& commit : commits)
        commit();
    readCheckpoint(checkpoint, allFrameworks(), context);
    return {static_cast<std::int64_t>(checkpoint.epoch.value_or(0)), checkpoint.step.value_or(0)};
} catch (const Error& error) {
    throw error.at(checkpoint.path);
}

void saveDict(const std::string& path, Rank rank, bool allowsSafetensors, const Filler& fill) {
    if (!isRankZero(rank))
        return;
    const Context context = contextFor(path);
    publish(
        path, parentPath(path),
        [&](const std::string& staged) {
            if (!allowsSafetensors || fileSuffix(path) != ".safetensors")
                return writeDict(staged, fill, context);
            Arena arena;
            const Value root = makeContainer(arena, Kind::Dict);
            fill(arena, root);
            if (std::ranges::any_of(root.entries(), [](const Entry& entry) { return entry.value.tensor() == nullptr; }))
                throw Error(ErrorCode::Unsupported, "safetensors cannot hold a quantized tensor");
            safetensorsBlueprint(root, context).write(staged, context);
        },
        context);
}

} // namespace

void requireValid(const State& state) {
    for (const torch::optim::Optimizer* optimizer : state.optimizers) {
        if (optimizer == nullptr)
            throw Error(ErrorCode::Usage, "an optimizer is null");
    }
}

std::vector<std::pair<std::string, at::Tensor>> stateDictOf(const torch::nn::Module& model) {
    std::vector<std::pair<std::string, at::Tensor>> found;
    for (const auto& own : {model.named_parameters(false), model.named_buffers(false)}) {
        for (const auto& named : own)
            found.emplace_back(named.key(), named.value());
    }
    for (const auto& child : model.named_children()) {
        for (const auto& [name, tensor] : stateDictOf(*child.value()))
            found.emplace_back(child.key() + '.' + name, tensor);
    }
    return found;
}

void Describer::addWeights(Arena& arena, Value dict, const torch::nn::Module& model) {
    for (const auto& [name, tensor] : stateDictOf(model))
        addEntry(arena, dict, name, describe(arena, tensor));
}

void Describer::addGeneratorsAndExtras(Arena& arena, Value root, const State& state) {
    const Value states = makeContainer(arena, Kind::Dict);
    for (auto& [device, generator] : generatorsOf(state.model)) {
        const std::lock_guard lock(generator.mutex());
        addEntry(arena, states, device, describe(arena, generator.get_state()));
    }
    addEntry(arena, root, "rng_state", states);
    if (state.extras == nullptr)
        return;
    const Value extras = makeContainer(arena, Kind::Dict);
    for (const auto& [name, tensor] : *state.extras)
        addEntry(arena, extras, name, describe(arena, tensor));
    addEntry(arena, root, "extra_meta", extras);
}

void Describer::addHyperparameters(Arena& arena, Value root, const Hyperparameters& hyperparameters) {
    const Value dict = makeContainer(arena, Kind::Dict);
    const auto valueOf = [&]<class T>(const T& held) {
        if constexpr (std::is_same_v<T, std::string>)
            return makeString(arena, held);
        else
            return Value(held);
    };
    for (const auto& [name, value] : hyperparameters)
        addEntry(arena, dict, name, std::visit(valueOf, value));
    if (!hyperparameters.empty())
        addEntry(arena, root, "hyper_parameters", dict);
}

void Describer::addState(Arena& arena, Value root, const State& state, bool isWeightsOnly) {
    const Value weights = makeContainer(arena, Kind::Dict);
    addWeights(arena, weights, state.model);
    addEntry(arena, root, "state_dict", weights);
    addHyperparameters(arena, root, state.hyperparameters);
    if (isWeightsOnly)
        return;
    std::vector<Value> optimizers;
    optimizers.reserve(state.optimizers.size());
    for (const torch::optim::Optimizer* optimizer : state.optimizers)
        optimizers.push_back(describe(arena, *optimizer));
    addEntry(arena, root, "optimizer_states", makeContainer(arena, Kind::List, optimizers));
    addGeneratorsAndExtras(arena, root, state);
}

std::optional<Position> resumeFromNewest(const State& state, const Candidates& candidates, const Context& context) {
    std::vector<Error> passedOver;
    passedOver.reserve(candidates.damaged.size());
    std::vector<std::string> unsound;
    for (const std::string& path : candidates.damaged)
        passedOver.emplace_back(ErrorCode::Corrupt, damageOf(path, context), path);
    for (auto newest = candidates.oldestFirst.rbegin(); newest != candidates.oldestFirst.rend(); ++newest) {
        const Checkpoint& checkpoint = *newest;
        const std::size_t before = passedOver.size();
        bool hasOptimizer = candidates.isWeightsOnly || state.optimizers.empty();
        for (const CheckpointFile& file : checkpoint.files) {
            if (const std::string damage = damageOf(file.path, context); !damage.empty())
                passedOver.emplace_back(ErrorCode::Corrupt, damage, file.path);
            else
                hasOptimizer = hasOptimizer || !findOptimizers(readDocument(file.path, context)->root).empty();
        }
        if (passedOver.size() > before) {
            std::ranges::transform(checkpoint.files, std::back_inserter(unsound), &CheckpointFile::path);
        } else if (!hasOptimizer) {
            passedOver.emplace_back(ErrorCode::Usage, "it has no optimizer state", checkpoint.path);
        } else {
            const Position position =
                restore(state, checkpoint, candidates.isRankZero, candidates.isWeightsOnly, context);
            for (const Error& error : passedOver)
                warn(std::string(error.what()) + "; it was passed over");
            if (candidates.isRankZero) {
                for (const std::string& path : unsound)
                    setAside(path, context);
            }
            return position;
        }
    }
    if (passedOver.empty())
        return std::nullopt;
    const Error& first = passedOver.front();
    throw Error(first.code(), first.cause() + "; there is no sound checkpoint to resume from", first.path());
}

Tensors loadTensors(const std::string& path) {
    const Context context = contextFor(path);
    const Checkpoint checkpoint = checkpointAt(path, context);
    const Contents contents = openContents(checkpoint, allFrameworks(), context);
    for (const LocatedProblem& found : contents.problems)
        throw Error(ErrorCode::Corrupt, found.problem.message, found.path);
    WeightList all;
    std::set<std::string_view> seen;
    for (const Part& part : contents.parts) {
        requireChecksums(*part.document, context);
        for (const NamedTensor& named : part.document->tensors) {
            const std::string file =
                seen.insert(named.name).second ? "" : std::string(fileName(part.document->path)) + ':';
            if (named.tensor->hasData())
                all.push_back({file + std::string(named.name), std::string(named.name), named.tensor});
        }
    }
    return readAll(all, path, context);
}

Tensors loadWeights(const std::string& path, const std::string& section) {
    const Context context = contextFor(path);
    return readAll(VerifiedWeights(checkpointAt(path, context), section, context).list, path, context);
}

LoadReport loadModule(torch::nn::Module& model, const std::string& path, Matching matching,
                      const std::string& section) {
    const Context context = contextFor(path);
    return loadInto(model, VerifiedWeights(checkpointAt(path, context), section, context).list, matching, path,
                    context);
}

Position loadState(const State& state, const std::string& path, Rank rank) {
    const Context context = contextFor(path);
    requireValid(state);
    return restore(state, checkpointAt(path, context), isRankZero(rank), false, context);
}

void saveTensors(const Tensors& tensors, const std::string& path, Rank rank) {
    Describer describer;
    saveDict(path, rank, true, [&](Arena& arena, Value root) {
        for (const auto& [name, tensor] : tensors)
            addEntry(arena, root, name, describer.describe(arena, tensor));
    });
}

void saveModule(const torch::nn::Module& model, const std::string& path, Rank rank) {
    Describer describer;
    saveDict(path, rank, true, [&](Arena& arena, Value root) { describer.addWeights(arena, root, model); });
}

void saveState(const State& state, Position position, const std::string& path, Rank rank) {
    requireValid(state);
    Describer describer;
    saveDict(path, rank, false, [&](Arena& arena, Value root) {
        addEntry(arena, root, "epoch", Value(position.epoch));
        addEntry(arena, root, "global_step", Value(position.step));
        describer.addState(arena, root, state);
        addSaverState(arena, root, "state");
    });
}

} // namespace cairn::train
