/// What several commands print alike about runs and checkpoints.
#pragma once

#include "app/cli/json_output.h"

namespace cairn::cli {

/// With more runs than this, a listing gives each one line.
constexpr std::size_t mostRunsInFull = 3;

Json checkpointJson(const Checkpoint& checkpoint, const Run& run);
/// A checkpoint on its own, with what there is to say of its run.
Json chosenJson(const Checkpoint& checkpoint, const Run& run);
Json logsJson(const Run& run);
Json errorJson(const Error& error);
/// The object, with the members that say how the run is ranked.
Json withRanking(Json object, const Run& run);
JsonList bestKJson(const Run& run);

/// One line for each log: how it was matched to the checkpoints, or why it was not.
void printLogs(const Run& run);
/// The monitor first, then the scores on held-out data, the other scores, and the rest.
std::vector<std::string> byInterest(std::vector<std::string> metrics, const Run& run);
/// "3 h ago"
std::string ageOf(std::int64_t timeNs);

template <class T>
std::string textOf(const std::optional<T>& value, std::string (*format)(T)) {
    return value ? format(*value) : "";
}
std::string numberText(double value);
std::string integerText(std::int64_t value);

} // namespace cairn::cli
