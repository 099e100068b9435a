/// A log or a tracker's record that may belong to a run.
#pragma once

#include "core/runs/contents/property.h"
#include "core/runs/logs/run_log.h"
#include "core/runs/naming/metric_names.h"

namespace cairn {

/// How closely a log is tied to a run, from the loosest to the closest.
enum class Tie : std::uint8_t {
    Nearby, ///< It lies where other runs keep their logs too, so only a value that both hold makes it this run's.
    Beside, ///< It lies in the run's own folders, where a second training may have left one as well.
    Named,  ///< The user says that it is this run's, or the record and the run name each other.
};

struct FoundLog {
    std::string path; ///< A file, or a folder of files that make one log.
    std::string id;   ///< Which record, where the file holds those of many runs.
    Tie tie = Tie::Beside;
    History history; ///< Its warnings name the file. It is empty for a record that holds only settings.
    /// Where it is known how the record counts. Without it, the offset has to be proved.
    std::optional<LogMatch> rule;

    std::string runName;
    Properties hyperparameters;
    std::map<std::string, Mode> directions; ///< Of the metrics for which the record states one.
    /// For a record without checkpoints: the folder that holds its own files, or "" where it has none.
    std::string folder;
};

} // namespace cairn
