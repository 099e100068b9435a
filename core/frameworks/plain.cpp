#include "core/frameworks/layout.h"

#include "core/runs/naming/apply_name.h"
#include "core/runs/scan/claim.h"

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

void complete(Run& run, const Context& /*context*/) {
    const auto known = run.metricNames();
    for (Checkpoint& checkpoint : run.checkpoints)
        applyName(checkpoint, fieldsOf(checkpoint, run, known));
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
