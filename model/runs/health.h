/// What the Health page says of the runs that are shown.
#pragma once

#include "model/runs/standings.h"
#include "model/shell/outline_model.h"
#include "model/shell/session.h"

namespace cairn {

/// The runs that need attention.
std::vector<const RunEntry*> casesIn(const Standings& standings);
std::uint64_t uncheckedBytesIn(const Standings& standings);
/// The runs with unchecked checkpoints, where reading them is a matter of seconds on this machine. None otherwise.
std::vector<RunPtr> runsToCheckUnasked(const Standings& standings);
/// "3 of 39 runs need attention"
QString describeHealth(const Standings& standings);

/// The card of a run that needs attention.
struct HealthCase {
    QString name;
    QString verdict;
    QString what;
    QString where;
    QString since;
    QString resume;
    Diagnosis diagnosis;
    std::string run;

    bool operator==(const HealthCase& other) const;
};

HealthCase caseOf(const RunEntry& entry);
/// Every fault, finding and warning, by run. A row's key is the run, checkpoint or dump that it is about.
Outline findingsOutline(const Standings& standings, const Session& session);

} // namespace cairn
