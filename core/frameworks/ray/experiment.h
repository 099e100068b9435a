/// What Ray Tune records above its trials, in `tuner.pkl` and `experiment_state-*.json`.
#pragma once

#include "core/frameworks/ray/reports.h"

#include <set>

namespace cairn {

struct Objective {
    std::string metric;
    std::optional<Mode> mode;
};

struct Experiment {
    /// Those that rank a trial's checkpoints, and then those that rank the trials.
    std::vector<Objective> objectives;
    /// These are by the names of the trial's folder and of the checkpoint's, as in "trial/checkpoint_000002".
    std::map<std::string, Report> reports;
    std::set<std::string> resumedFrom;
    std::string statePath;
    std::vector<std::string> warnings;
    bool mayResumeFromAny = false; ///< Its state could not be read.

    /// Adds what an `experiment_state-*.json` holds.
    void addState(std::string_view json);
};

/// Only what `tuner.pkl` says, which is small however many trials there are.
Experiment readTuner(const std::string& folder, const Context& context);
/// Empty for a folder that has neither file.
Experiment readExperiment(const std::string& folder, const Context& context);

} // namespace cairn
