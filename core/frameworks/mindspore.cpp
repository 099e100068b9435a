#include "core/frameworks/layout.h"

#include "core/base/text.h"
#include "core/storage/path.h"

#include <set>

namespace cairn {
namespace {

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

void complete(Run& run, const Context& context) {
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
    plainLayout.complete(run, context);
}

} // namespace

const Layout mindsporeLayout{"mindspore", nullptr, complete};

} // namespace cairn
