#include "core/runs/layout.h"

#include "core/io/path.h"
#include "core/io/text.h"
#include "core/runs/claim.h"
#include "core/runs/name_fields.h"
#include "core/runs/ranking.h"

#include <algorithm>
#include <array>

namespace cairn {
namespace {

bool claim(Folder& folder, Run& run) {
    if (const auto family = folderFamily(folder)) {
        // A trainer's output folder holds the final model beside its checkpoints.
        const bool isShared = family->empty() || holdsStepFolders(folder);
        run.checkpoints.push_back(isShared ? claimStandardFiles(folder, *family) : claimWholeFolder(folder, *family));
    }
    claimCheckpoints(folder, run);
    const bool hasOwn =
        std::ranges::any_of(run.checkpoints, [](const Checkpoint& c) { return c.expectation == Expectation::Certain; });
    Folder* inner = folder.subfolder("checkpoints");
    if (inner != nullptr && (!hasOwn || folder.hasFile("hparams.yaml")) && !folderFamily(*inner))
        claimCheckpoints(*inner, run);
    return !run.checkpoints.empty();
}

/// The last number in a name, for names that have no labelled counter.
std::optional<std::int64_t> trailingNumber(std::string_view name) {
    const auto parts = words(name.substr(0, name.find('.')));
    return parts.empty() ? std::nullopt
                         : parseInteger(parts.back().substr(
                               std::min(parts.back().find_first_of("0123456789"), parts.back().size())));
}

void complete(Run& run, const Task& /*task*/) {
    const auto known = run.metricNames();
    for (Checkpoint& checkpoint : run.checkpoints)
        applyName(checkpoint, parseName(checkpoint.name, known));
    // "model_9.pt" precedes "model_10.pt", whether those count steps or epochs.
    const auto isOnlyNumbered = [](const Checkpoint& c) { return !c.epoch && !c.step && trailingNumber(c.name); };
    if (std::ranges::all_of(run.checkpoints, isOnlyNumbered)) {
        for (Checkpoint& checkpoint : run.checkpoints)
            checkpoint.generation = trailingNumber(checkpoint.name).value_or(0);
    }
    run.monitor = likeliestMonitor(run);
}

} // namespace

const Layout deepSpeedLayout{"deepspeed", nullptr, complete};
const Layout accelerateLayout{"accelerate", nullptr, complete};
const Layout distributedLayout{"distributed", nullptr, complete};
const Layout plainLayout{"plain", claim, complete};

std::span<const Layout* const> layouts() {
    static constexpr std::array all{&dumpsLayout,       &openSluLayout,   &fastNlpLayout,   &lightningLayout,
                                    &huggingFaceLayout, &mindsporeLayout, &deepSpeedLayout, &accelerateLayout,
                                    &distributedLayout, &plainLayout};
    return all;
}

} // namespace cairn
