/// What several commands print alike about runs and checkpoints.
#pragma once

#include "app/cli/json_output.h"

namespace cairn::cli {

Json checkpointJson(const Checkpoint& checkpoint);
/// The object, with the members that say how the run is ranked.
Json withRanking(Json object, const Run& run);
JsonList bestKJson(const Run& run);

template <class T>
std::string textOf(const std::optional<T>& value, std::string (*format)(T)) {
    return value ? format(*value) : "";
}
std::string numberText(double value);
std::string integerText(std::int64_t value);

} // namespace cairn::cli
