#include "tests/support/trainer_runs.h"

#include "core/ops/export/weights.h"
#include "core/ops/prune/prune.h"
#include "core/runs/scan/scan.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn::test {

std::string RunCopy::path(const std::string& relative) const {
    return relative.empty() ? folder_ : joinPath(folder_, relative);
}

RunPtr RunCopy::run(const std::string& relative) const {
    return scan(path(relative), allFrameworks(), {}, {}).runs.at(0);
}

std::vector<int> RunCopy::placesRemovedBy(const PruneRules& rules) const {
    const PrunePlan plan = PruneSurvey(folder_).plan(rules, {});
    std::vector<int> places;
    int place = 0;
    for (const PlanItem& item : plan.runs.at(0).items) {
        if (item.action == Action::Remove)
            places.push_back(place);
        ++place;
    }
    return places;
}

void RunCopy::prune(const PruneRules& rules) const {
    carryOut(PruneSurvey(folder_).plan(rules, {}).transaction, {});
}

const Checkpoint& rowNamed(const Run& run, std::string_view name) {
    const auto found = std::ranges::find(run.checkpoints, name, &Checkpoint::name);
    if (found == run.checkpoints.end())
        throw Error(ErrorCode::NotFound, "the run has no such row", std::string(name));
    return *found;
}

std::string exportedNames(const Checkpoint& checkpoint) {
    OutputPlan plan;
    std::string names;
    for (const Weight& weight : findWeights(checkpoint, {}, plan, {}))
        names += (names.empty() ? "" : " ") + weight.name;
    return names;
}

} // namespace cairn::test
