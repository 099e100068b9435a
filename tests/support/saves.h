/// The files that home-made training loops write, for tests of what Cairn concludes from them.
#pragma once

#include "core/frameworks/registry.h"
#include "core/ops/prune/prune_plan.h"
#include "tests/support/files.h"

#include <map>

namespace cairn::test {

enum class Payload : std::uint8_t {
    Weights,   ///< A bare state dict, unless it has numbers.
    Resumable, ///< Weights and an optimizer.
    Optimizer,
    Scheduler,
    Batch,
    BareTensor,
    Activations, ///< Tensors under the names of layers.
};

struct Save {
    std::string name;
    Payload payload = Payload::Weights;
    std::map<std::string, double> numbers;
    int width = 3;
};

/// Writes them an hour apart, in the order given. No two get the same weights.
void writeSaves(const std::string& folder, const std::vector<Save>& saves);
/// One save for each number, which takes the place of the "#" in the name.
std::vector<Save> numbered(const std::string& name, const std::vector<int>& numbers,
                           Payload payload = Payload::Weights);
/// The paths that a prune would remove, relative to the folder, in natural order and between spaces.
std::string removedBy(const std::string& folder, const PruneRules& rules,
                      const Frameworks& frameworks = allFrameworks());
/// What the user could state in order to let more go.
std::vector<Doubt> doubtsOf(const std::string& folder, const PruneRules& rules);

} // namespace cairn::test
