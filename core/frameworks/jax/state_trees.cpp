#include "core/frameworks/jax/state_trees.h"

#include "core/base/text.h"
#include "core/document/tensor_reader.h"
#include "core/formats/flax/flax.h"
#include "core/formats/orbax/orbax.h"
#include "core/frameworks/jax/orbax_saves.h"
#include "core/frameworks/own_checkpoints.h"
#include "core/runs/contents/contents.h"
#include "core/runs/naming/key_names.h"

namespace cairn {
namespace {

using Keys = std::vector<std::string_view>;

bool isStateTree(const Part& part) {
    const std::string_view format = part.document->format;
    return (format == flaxFormat.name || format == orbaxFormat.name) &&
           (part.role == FileRole::Whole || part.role == FileRole::Weights);
}

/// The folders of an item count as keys, since a state may be saved as the items "params" and "opt_state".
Keys keysOf(const Part& part, std::string_view tensorName) {
    Keys keys = split(part.name, '/');
    keys.pop_back();
    std::ranges::copy(split(tensorName, '.'), std::back_inserter(keys));
    return keys;
}

bool namesOptimizerState(std::string_view key) {
    return namesOptimizer(key) || contains(key, "opt_state") || isOneOf(key, {"opt", "param_states"});
}

/// Counters, random keys and scores.
bool isBookkeeping(const Keys& keys, const Tensor& tensor) {
    if (info(tensor.dtype).kind == DTypeKind::Integer && info(tensor.dtype).bits >= 32)
        return true;
    const auto saysSo = [](std::string_view key) {
        return namesBookkeeping(key) || namesResult(key) || key == "dynamic_scale";
    };
    return std::ranges::count(keys, "metrics") > 0 || (tensor.shape.empty() && std::ranges::any_of(keys, saysSo));
}

/// The outermost key that says anything decides, so a layer within "params" may have any name.
Section sectionOf(const Keys& keys, const Tensor& tensor) {
    for (std::size_t i = 0; i < keys.size(); ++i) {
        const std::string_view key = keys[i];
        if (key == "params" || key == "batch_stats")
            return Section::Weights;
        if (namesAverage(key))
            return Section::Ema;
        // An optimizer of `flax.optim` or NNX holds the model itself.
        const bool wrapsModel =
            key == "optimizer" && i + 1 < keys.size() && isOneOf(keys[i + 1], {"target", "model", "params"});
        if (namesOptimizerState(key) && !wrapsModel)
            return Section::Optimizer;
    }
    return isBookkeeping(keys, tensor) ? Section::Other : Section::Weights;
}

/// The top of the tree and the dicts just below it, where a `TrainState` may lie.
std::vector<Value> possibleStates(Value root) {
    constexpr std::size_t widest = 32;
    std::vector<Value> states{root};
    for (const Entry& entry : root.entries().first(std::min(root.entries().size(), widest))) {
        if (!entry.value["opt_state"].isNone() || !entry.value["params"].isNone())
            states.push_back(entry.value);
        else if (!entry.value["target"].isNone())
            states.push_back(entry.value["state"]);
    }
    return states;
}

struct StoredStep {
    std::optional<std::int64_t> step;
};

std::shared_ptr<const void> readState(Value root, std::string_view /*ownName*/, SourceCache& cache) {
    for (const Value& state : possibleStates(root)) {
        // NNX wraps each of its variables.
        const Value step = state["step"]["value"].isNone() ? state["step"] : state["step"]["value"];
        if (const auto number = readScalar(step, cache); number && isCount(*number))
            return std::make_shared<StoredStep>(StoredStep{wholeNumber(*number)});
    }
    return std::make_shared<StoredStep>();
}

bool holdsParams(const Part& part) {
    return std::ranges::any_of(part.document->tensors, [&](const NamedTensor& named) {
        return std::ranges::count(keysOf(part, named.name), "params") > 0;
    });
}

/// The state of plain gradient descent has no tensors.
bool holdsOptimizerKey(const Part& part) {
    return std::ranges::any_of(possibleStates(part.document->root), [](Value state) {
        return std::ranges::any_of(state.entries(),
                                   [](const Entry& entry) { return entry.key.string() == "opt_state"; });
    });
}

void readContents(const Contents& contents, Checkpoint& checkpoint) {
    if (const auto step = stateOf<StoredStep>(checkpoint).step; step && !checkpoint.step) {
        checkpoint.step = step;
        checkpoint.basis = Basis::Stored;
    }
    const bool isScored = checkpoint.isFolder && hasFileAt(checkpoint, metricsFile);
    if (checkpoint.holds == Holding::Unsure && (isScored || std::ranges::any_of(contents.parts, holdsParams))) {
        checkpoint.holds = Holding::Model;
        checkpoint.holdingBasis = Basis::Labelled;
    }
    const auto holdsOptimizer = [](const Part& part) {
        return part.holds(Section::Optimizer) || holdsOptimizerKey(part);
    };
    checkpoint.resumable = checkpoint.holds == Holding::Model && checkpoint.parameters > 0 &&
                           std::ranges::any_of(contents.parts, holdsOptimizer);
}

} // namespace

void sortStateTrees(Contents& contents) {
    for (Part& part : contents.parts) {
        if (!isStateTree(part))
            continue;
        for (std::size_t i = 0; i < part.sections.size(); ++i) {
            const NamedTensor& named = part.document->tensors[i];
            if (!part.leftovers.contains(i))
                part.sections[i] = sectionOf(keysOf(part, named.name), *named.tensor);
        }
    }
}

void readStateTreesFor(Framework& framework) {
    framework.readState = readState;
    framework.readContents = readContents;
}

} // namespace cairn
