/// fairseq's checkpoints, which store any metric as `val_loss`, and the number of the epoch that comes next.
#include "core/base/text.h"
#include "core/document/tensor_reader.h"
#include "core/frameworks/own_checkpoints.h"
#include "core/runs/scan/claim.h"
#include "core/runs/scan/folder_files.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <algorithm>

namespace cairn {
namespace {

constexpr std::string_view frameworkName = "fairseq";
constexpr std::string_view shardMark = "-shard";
constexpr std::string_view shardNames = "checkpoint*-shard#.pt";

struct State {
    std::optional<double> epoch;
    std::optional<std::int64_t> updates;
    std::optional<double> score;
    std::string metric;
    Mode mode = Mode::Min;
    std::string suffix; ///< The user's addition to each name.
    std::int64_t worldSize = 0;
    bool hasOptimizer = false;
};

/// Some releases pickled their settings as OmegaConf's nodes.
Value childOf(Value settings, std::string_view key) {
    const Value child = settings["_content"].isNone() ? settings[key] : settings["_content"][key];
    return className(child).starts_with("omegaconf.nodes.") ? child["_val"] : child;
}

/// Releases before 0.10 have one flat list of arguments.
Value settingOf(Value root, std::string_view group, std::string_view key) {
    return root["cfg"].isNone() ? root["args"][key] : childOf(childOf(root["cfg"], group), key);
}

std::optional<double> epochOf(Value iterator) {
    const auto epoch = iterator["epoch"].number();
    const auto position = iterator["iterations_in_epoch"].integer();
    // The first form of this state has no version, and did not count ahead.
    const bool isOwnEpoch = position && (*position > 0 || iterator["version"].isNone());
    if (!epoch || !isCount(*epoch))
        return std::nullopt;
    return isOwnEpoch ? *epoch : std::max(*epoch - 1, 0.0);
}

std::shared_ptr<const void> readState(Value root, std::string_view /*ownName*/, SourceCache& cache) {
    auto state = std::make_shared<State>();
    state->epoch = epochOf(root["extra_state"]["train_iterator"]);
    if (const auto history = root["optimizer_history"].items(); !history.empty())
        state->updates = history.back()["num_updates"].integer();
    state->score = readScalar(root["extra_state"]["val_loss"], cache);
    const std::string_view metric = settingOf(root, "checkpoint", "best_checkpoint_metric").string();
    state->metric = isOneOf(metric, {"", "loss"}) ? "val_loss" : metric;
    if (settingOf(root, "checkpoint", "maximize_best_checkpoint_metric").integer() == 1)
        state->mode = Mode::Max;
    state->suffix = settingOf(root, "checkpoint", "checkpoint_suffix").string();
    state->worldSize = settingOf(root, "distributed_training", "distributed_world_size").integer().value_or(0);
    state->hasOptimizer = !root["last_optimizer_state"].isNone();
    return state;
}

/// The script that averages checkpoints copies all but the weights from one of them.
bool isAverage(std::string_view name) {
    return contains(lowercase(name), "avg") || contains(lowercase(name), "averag");
}

void readSave(Checkpoint& checkpoint, const Context& /*context*/) {
    if (!checkpoint.frameworkState)
        return;
    const auto& state = stateOf<State>(checkpoint);
    checkpoint.epoch = state.epoch;
    checkpoint.step = state.updates;
    if (checkpoint.hasCounter())
        checkpoint.basis = Basis::Stored;
    checkpoint.resumable = checkpoint.resumable && state.hasOptimizer;
    if (isAverage(checkpoint.name) && !contains(checkpoint.name, state.metric)) {
        checkpoint.resumable = false;
        checkpoint.notes.emplace_back("The score in an average is that of one of its inputs, so it is left out.");
    } else if (state.score) {
        checkpoint.offerMetric(state.metric, *state.score, MetricSource::Checkpoint);
    }
    if (fitsPattern(checkpoint.name, shardNames) && std::ssize(checkpoint.files) < state.worldSize) {
        checkpoint.resumable = false;
        checkpoint.problem = {ProblemKind::Missing,
                              fmt::format("it has {} of its {} shards", checkpoint.files.size(), state.worldSize)};
    }
}

/// Each rank of a sharded save writes a file, and all of them are one checkpoint.
bool claimShards(const Framework& /*self*/, Folder& folder, Run& run) {
    if (!folder.hasFileLike(shardNames))
        return false;
    Run loose;
    claimUsualRun(folder, loose);
    run.pointerFiles = std::move(loose.pointerFiles);
    std::map<std::string, std::size_t> places;
    for (Checkpoint& row : loose.checkpoints) {
        const bool isShard = fitsPattern(row.name, shardNames) && row.linkTarget.empty();
        const std::string whole = isShard ? row.path.substr(0, row.path.rfind(shardMark)) : row.path;
        const auto [place, isNew] = places.try_emplace(whole, run.checkpoints.size());
        if (isNew)
            run.checkpoints.push_back(std::move(row));
        else
            run.checkpoints[place->second].files.push_back({row.path});
    }
    return true;
}

/// What is left of a name without "checkpoint", the user's suffix and the shard. Nothing for a name of another form.
std::optional<std::string_view> labelOf(const Checkpoint& checkpoint) {
    constexpr std::string_view prefix = "checkpoint";
    std::string_view stem = fileStem(checkpoint.name);
    if (fitsPattern(checkpoint.name, shardNames))
        stem = stem.substr(0, stem.rfind(shardMark));
    const std::string& suffix = stateOf<State>(checkpoint).suffix;
    if (!stem.starts_with(prefix) || !stem.substr(prefix.size()).ends_with(suffix))
        return std::nullopt;
    const std::string_view label = stem.substr(prefix.size(), stem.size() - prefix.size() - suffix.size());
    const Patterns labels{"#", "_#_#", "_best", "_last", ".best_*"};
    return fitsAny(label, labels) ? std::optional(label) : std::nullopt;
}

/// A name's epoch is right for every kind of iterator, and holds for the copies of that save too.
void takeEpochsFromNames(const OwnCheckpoints& saves) {
    std::map<std::int64_t, double> epochAtStep;
    for (Checkpoint* row : saves) {
        const std::string_view label = labelOf(*row).value_or("");
        const auto epoch = parseInteger(label.starts_with('_') ? split(label, '_')[1] : label);
        if (epoch)
            row->epoch = static_cast<double>(*epoch);
        if (epoch && row->step)
            epochAtStep.emplace(*row->step, static_cast<double>(*epoch));
    }
    for (Checkpoint* row : saves) {
        if (const auto named = epochAtStep.find(row->step.value_or(-1)); named != epochAtStep.end())
            row->epoch = named->second;
    }
}

void complete(const Framework& self, Run& run, const Context& context) {
    const auto isOwn = [](const Checkpoint& row) { return row.family == frameworkName && row.frameworkState; };
    const OwnCheckpoints own = findOwnCheckpoints(self, run, isOwn, context);
    if (own.empty())
        return;
    OwnCheckpoints saves;
    for (Checkpoint* row : own) {
        row->isVouchedFor = labelOf(*row).has_value();
        row->training = row->isVouchedFor ? stateOf<State>(*row).suffix : row->name;
        if (row->isVouchedFor)
            saves.push_back(row);
    }
    takeEpochsFromNames(saves);
    const Checkpoint* newest = *std::ranges::max_element(own, {}, &Checkpoint::step);
    if (const Checkpoint* last = findNamed(own, "checkpoint_last.pt")) {
        setLeftoversApart(run, saves, *last);
        newest = last;
    }
    const auto& state = stateOf<State>(*newest);
    if (std::ranges::none_of(own, [&](const Checkpoint* row) { return row->score(state.metric).has_value(); }))
        return;
    run.monitor = state.metric;
    run.mode = state.mode;
    run.recordedModes[state.metric] = state.mode;
    run.laterWinsTie = true;
}

} // namespace

Framework fairseqFramework() {
    Framework fairseq{frameworkName};
    fairseq.claim = claimShards;
    fairseq.documentKeys = {"model", "optimizer_history", "extra_state"};
    fairseq.savesOnlyModels = true;
    fairseq.modelParallelFiles = {shardNames};
    fairseq.readState = readState;
    fairseq.readSave = readSave;
    fairseq.complete = complete;
    return fairseq;
}

} // namespace cairn
