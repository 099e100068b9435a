#include "core/frameworks/ray/experiment.h"

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/containers/text_codes.h"
#include "core/document/json_value.h"
#include "core/formats/read_document.h"
#include "core/frameworks/shared/side_files.h"
#include "core/runs/scan/folder.h"
#include "core/runs/scan/folder_files.h"
#include "core/storage/path.h"
#include "core/storage/text_file.h"

namespace cairn {
namespace {

void addObjective(Experiment& experiment, Value metric, Value mode) {
    Objective objective{std::string(metric.string())};
    if (isOneOf(mode.string(), {"min", "max"}))
        objective.mode = mode.string() == "min" ? Mode::Min : Mode::Max;
    // Ranking by the iteration only keeps the newest.
    if (!isOneOf(objective.metric, {"", "training_iteration"}) &&
        std::ranges::count(experiment.objectives, objective.metric, &Objective::metric) == 0)
        experiment.objectives.push_back(std::move(objective));
}

void addCheckpointObjective(Experiment& experiment, Value config) {
    addObjective(experiment, config["checkpoint_score_attribute"], config["checkpoint_score_order"]);
}

void addTuner(Experiment& experiment, Value tuner) {
    addCheckpointObjective(experiment, tuner["_run_config"]["checkpoint_config"]);
    const Value config = tuner["_tune_config"];
    addObjective(experiment, config["metric"], config["mode"]);
    for (const std::string_view part : {"scheduler", "search_alg"})
        addObjective(experiment, config[part]["_metric"], config[part]["_mode"]);
}

/// Recorded paths are absolute, and the experiment may have moved since.
std::string trialAndName(Value result) {
    const std::string path = portablePath(result["checkpoint"]["path"].string());
    return joinPath(fileName(parentPath(path)), fileName(path));
}

/// The manager is a pickle in hexadecimal, within JSON that is a string of the experiment's JSON.
void addTrial(Experiment& experiment, std::string_view json) {
    Arena arena;
    const std::string pickled = decodeHex(parseJson(json, arena)["checkpoint_manager"]["value"].string());
    if (pickled.empty())
        return;
    const DocumentPtr document = readDocumentFromMemory("", pickled);
    const Value manager = document->root;
    addCheckpointObjective(experiment, manager["_checkpoint_config"]);
    for (const Value& result : manager["_checkpoint_results"].items())
        experiment.reports[trialAndName(result)] = Report::of(result["metrics"]);
    // In population-based training this can be another trial's checkpoint.
    if (const Value latest = manager["_latest_checkpoint_result"]; !latest.isNone())
        experiment.resumedFrom.insert(trialAndName(latest));
}

} // namespace

void Experiment::addState(std::string_view json) {
    Arena arena;
    const Value state = parseJson(json, arena);
    for (const Value& trial : state["trial_data"].items())
        addTrial(*this, trial.at(1).string());
    addObjective(*this, state["runner_data"]["_metric"], {});
}

Experiment readTuner(const std::string& folder, const Context& context) {
    Experiment experiment;
    try {
        if (const std::string path = fileIn(folder, "tuner.pkl", context); !path.empty())
            addTuner(experiment, readDocument(path, context)->root);
    } catch (const Error& error) {
        experiment.warnings.emplace_back(error.what());
    }
    return experiment;
}

Experiment readExperiment(const std::string& folder, const Context& context) {
    Experiment experiment = readTuner(folder, context);
    // Each launch writes a state under the time of its start, and the last one is restored.
    for (const FolderEntry& entry : entriesOrNone(folder, context)) {
        if (fitsPattern(entry.name, "experiment_state-*.json"))
            experiment.statePath = joinPath(folder, entry.name);
    }
    try {
        if (!experiment.statePath.empty())
            experiment.addState(readTextFile(experiment.statePath, limits::jsonBytes, context));
    } catch (const Error& error) {
        experiment.warnings.emplace_back(error.at(experiment.statePath).what());
        experiment.mayResumeFromAny = true;
    }
    return experiment;
}

} // namespace cairn
