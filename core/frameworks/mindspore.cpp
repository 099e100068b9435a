/// MindSpore's checkpoints, which hold weights and optimizer state in one flat list.
#include "core/formats/mindspore/mindspore.h"
#include "core/base/text.h"
#include "core/runs/contents/details.h"
#include "core/runs/scan/by_table.h"
#include "core/storage/path.h"

#include <set>

namespace cairn {
namespace {

/// An optimizer's slot has the name of its parameter, after a prefix.
Section sectionOf(const NamedTensor& named) {
    const std::string_view name = named.name;
    const std::string_view first = name.substr(0, name.find('.'));
    if (first == "ema" || first == "shadow")
        return Section::Ema;
    if (isOneOf(first,
                {"moments", "moment1", "moment2", "adam_m", "adam_v", "lamb_m", "lamb_v", "accum", "vhat", "stat",
                 "exp_avg", "exp_avg_sq", "max_exp_avg_sq", "mean_square", "mean_grad", "moment", "fp32"}) &&
        first != name)
        return Section::Optimizer;
    if (isOneOf(name, {"momentum", "beta1_power", "beta2_power"}) || name.starts_with("learning_rate"))
        return Section::Optimizer;
    if (isOneOf(name, {"epoch_num", "step_num", "global_step", "loss_scale", "scale_sense", "current_iterator_step",
                       "last_overflow_iterator_step", "random_op"}))
        return Section::Other;
    return isLoneScore(named) ? Section::Other : Section::Weights;
}

std::optional<Properties> describeOptimizer(const Document& document, SourceCache& cache) {
    if (!isMindsporeCheckpoint(document))
        return std::nullopt;
    const std::vector<NamedKey> optimizersBySlot{{"moments.", "Momentum"},       {"moment1.", "Adam"},
                                                 {"adam_m.", "AdamWeightDecay"}, {"lamb_m.", "Lamb"},
                                                 {"accum.", "SGD or Adagrad"},   {"mean_square.", "RMSProp"}};
    Properties state;
    for (const NamedKey& optimizer : optimizersBySlot) {
        const auto isItsSlot = [&](const NamedTensor& named) { return named.name.starts_with(optimizer.key); };
        if (state.empty() && std::ranges::any_of(document.tensors, isItsSlot))
            state.push_back({"optimizer", std::string(optimizer.name)});
    }
    for (const std::string key : {"learning_rate", "momentum"}) {
        if (auto number = shownNumber(document.root[key], cache))
            state.push_back({key, std::move(*number)});
    }
    return state;
}

/// "<prefix>-<epoch>_<step in the epoch>[_breakpoint].ckpt"
void applyMindsporeName(Checkpoint& checkpoint) {
    const std::string_view stem = fileStem(checkpoint.name);
    const std::size_t dash = stem.rfind('-');
    const auto counters = split(stem.substr(dash + 1), '_');
    const auto epoch = parseInteger(counters[0]);
    if (dash == std::string_view::npos || counters.size() < 2 || !epoch || !parseInteger(counters[1]))
        return;
    checkpoint.epoch = static_cast<double>(*epoch);
    checkpoint.logPosition = parseInteger(counters[1]);
    checkpoint.training = stem.substr(0, dash);
    checkpoint.isVouchedFor = counters.size() == 2 || counters[2] == "breakpoint";
    if (counters.back() == "breakpoint")
        checkpoint.notes.emplace_back("Saved when training failed.");
}

/// A rerun appends "_1", "_2" and so on to its prefix. So does the "resnet_50" of a first training, which is why the
/// number counts only where the same model is there under the prefix without it.
void numberReruns(Run& run) {
    std::set<std::pair<std::string_view, std::uint64_t>> models;
    for (const Checkpoint& checkpoint : run.checkpoints)
        models.emplace(checkpoint.training, checkpoint.structure);
    for (Checkpoint& checkpoint : run.checkpoints) {
        const std::string_view prefix = checkpoint.training;
        const std::size_t mark = prefix.rfind('_');
        if (mark != std::string_view::npos && models.contains({prefix.substr(0, mark), checkpoint.structure}))
            checkpoint.generation = parseInteger(prefix.substr(mark + 1)).value_or(0);
    }
}

void complete(const Framework& self, Run& run, const Context& context) {
    bool allHaveSteps = true;
    for (Checkpoint& checkpoint : run.checkpoints) {
        applyMindsporeName(checkpoint);
        allHaveSteps = allHaveSteps && (checkpoint.step || !checkpoint.logPosition || checkpoint.problem);
    }
    // Old files store no global step. The one in the name is all there is, and restarts with each epoch.
    for (Checkpoint& checkpoint : run.checkpoints) {
        if (!allHaveSteps)
            checkpoint.step = checkpoint.logPosition;
        checkpoint.logPosition.reset();
    }
    numberReruns(run);
    run.stepsLead = allHaveSteps;
    if (!allHaveSteps)
        run.notes.emplace_back("Steps count within each epoch, as in the file names.");
    completeByTable(self, run, context);
}

} // namespace

Framework mindsporeFramework() {
    Framework mindspore{"mindspore"};
    mindspore.wrote = isSavedByMindspore;
    mindspore.sectionInFlatFile = sectionOf;
    mindspore.describeOptimizer = describeOptimizer;
    mindspore.complete = complete;
    return mindspore;
}

} // namespace cairn
