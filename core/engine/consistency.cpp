#include "core/engine/consistency.h"

namespace cairn {
namespace {

void require(bool holds, const char* what) {
    if (!holds)
        throwCorrupt(std::string("the engine's answer has ") + what);
}

} // namespace

void requireConsistent(const Checkpoint& checkpoint) {
    // Exports are named after their checkpoints.
    require(checkpoint.name != "..", "a checkpoint without a name");
}

void requireConsistent(const History& history) {
    for (const auto& named : history.curves)
        require(!named.second.empty(), "a curve without points");
}

void requireConsistent(const TensorInfo& tensor) {
    require(tensor.shape.size() <= limits::dimensions && elementCount(tensor.shape) == tensor.elements,
            "a tensor whose shape does not give its size");
    elementCount(std::array{tensor.matrix.rows, tensor.matrix.columns});
}

void requireConsistent(const Tile& tile) {
    require(elementCount(std::array{tile.height, tile.width}) == std::ssize(tile.values), "a tile that lacks values");
}

void requireConsistent(const RunPlan& plan) {
    require(plan.items.size() <= plan.run->checkpoints.size(), "a plan for more checkpoints than its run has");
}

void requireConsistent(const ComparisonReport& report) {
    require(report.differing <= report.tensors.size(), "more differences than tensors");
}

void requireConsistent(const PlannedOutput& plan) {
    require(!plan.files.empty(), "a plan without files");
}

} // namespace cairn
