/// The metrics that a training reports to Ray, and the checkpoint folders that go with them.
#pragma once

#include "core/document/value.h"
#include "core/runs/run.h"

namespace cairn {

class Folder;

/// One call of `report`, or one step of a trainable.
struct Report {
    std::int64_t position = 0;            ///< Among the reports of its run, from 1. It is 0 where unknown.
    std::string folderName;               ///< Of its checkpoint, if it names one.
    std::map<std::string, double> values; ///< Nested names are joined by slashes. Ray's own timers are left out.

    static Report of(Value metrics);
    std::optional<double> value(const std::string& name) const;
};

struct ReportLog {
    std::vector<Report> reports;
    std::vector<std::string> warnings;
};

/// The lines of a trial's `result.json`.
ReportLog parseReports(std::string_view text, const Context& context);
History historyOf(std::span<const Report> reports);
/// Gives the checkpoint the report's scores, and the epoch and the step if it has them. `log` is a position in
/// `Run::logs`.
void takeReport(Checkpoint& checkpoint, const Report& report, std::size_t log, Axis counter);
/// Takes a subfolder as one checkpoint, whatever it holds.
void claimReportedFolder(Folder& parent, const std::string& name, std::string_view family, Run& run);

} // namespace cairn
