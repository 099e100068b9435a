#include "tests/support/vision_runs.h"

#include "core/frameworks/registry.h"
#include "core/ops/export/weights.h"
#include "core/runs/contents/details.h"
#include "core/runs/scan/scan.h"

#include <algorithm>

namespace cairn::test::vision {

std::string weightsIn(TorchFile& file, double value) {
    const auto first = static_cast<float>(value);
    return dict({{"fc.weight", file.tensor({first, 1})}, {"fc.bias", file.tensor({first})}});
}

std::string optimizerIn(TorchFile& file) {
    return dict({{"state", dict({{"0", dict({{"momentum_buffer", file.tensor({1, 2})}})}})},
                 {"param_groups", list({dict({{"lr", real(0.1)}})})}});
}

RunPtr runAt(const std::string& path) {
    const ScanResult result = scan(path, allFrameworks(), {}, {});
    return result.runs.size() == 1 ? result.runs.front() : throw Error(ErrorCode::Usage, "not one run", path);
}

const Checkpoint& rowOf(const RunPtr& run, std::string_view name) {
    const auto found = std::ranges::find(run->checkpoints, name, &Checkpoint::name);
    return found != run->checkpoints.end() ? *found
                                           : throw Error(ErrorCode::NotFound, "no such row", std::string(name));
}

double epochOf(const RunPtr& run, std::string_view name) {
    return rowOf(run, name).epoch.value_or(-1);
}

double scoreOf(const RunPtr& run, std::string_view name) {
    return rowOf(run, name).score(run->monitor).value_or(-1);
}

std::string nameOfRow(const Checkpoint* row) {
    return row != nullptr ? row->name : "none";
}

std::string firstExported(const Checkpoint& checkpoint, const std::string& section) {
    OutputPlan plan;
    const Weight first = findWeights(checkpoint, {section}, plan, {}).front();
    return first.name + " from " + first.storedName;
}

std::string settingOf(const Properties& settings, std::string_view name) {
    const auto found = std::ranges::find(settings, name, &Property::name);
    return found != settings.end() ? found->text() : "absent";
}

std::string settingOf(const RunPtr& run, std::string_view name) {
    return settingOf(readDetails(*run, run->checkpoints.back(), allFrameworks(), {}).hyperparameters, name);
}

} // namespace cairn::test::vision
