#include "tests/support/logged_loop.h"

#include "core/ops/choose/choose.h"
#include "tests/support/event_writer.h"
#include "tests/support/saves.h"

#include <fmt/format.h>

namespace cairn::test {

std::string table(const Losses& values, int firstEpoch) {
    std::string text = "epoch,train_loss,val_loss\n";
    for (int i = 0; i < std::ssize(values); ++i)
        text += fmt::format("{},{:.4f},{}\n", firstEpoch + i, 1.0 / (i + 2), values[i]);
    return text;
}

std::string events(const std::string& tag, const Losses& values, int first, int spacing) {
    Scalars scalars;
    for (int i = 0; i < std::ssize(values); ++i)
        scalars.push_back({tag, first + i * spacing, static_cast<float>(values[i])});
    return eventFile(scalars);
}

void writeLoop(const std::string& folder, const std::vector<int>& epochs) {
    writeSaves(folder, numbered("model_epoch#.pt", epochs));
}

RunPtr runIn(const std::string& folder, const RankOptions& options) {
    return scan(folder, allFrameworks(), {options}, {}).runs.at(0);
}

std::string bestIn(const std::string& folder, const RankOptions& options) {
    const RunPtr run = runIn(folder, options);
    const Checkpoint* best = bestOf(*run);
    return best != nullptr ? best->name : "";
}

Remedy remedyIn(const std::string& folder, const RankOptions& options) {
    return findBest(*runIn(folder, options)).doubt.value_or(Doubt{}).remedy;
}

std::string proofIn(const Run& run) {
    const std::optional<LogMatch> match = run.logs.at(0).match;
    return match ? fmt::format("{} {}", nameOf(match->proof), match->offset) : "";
}

} // namespace cairn::test
