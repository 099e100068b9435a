/// What several commands print alike.
#pragma once

#include "app/cli/commands.h"
#include "app/cli/json_writer.h"
#include "core/runs/contents/property.h"
#include "core/runs/scan/scan.h"

namespace cairn::cli {

/// Scans the paths, and sends what could not be read to stderr.
ScanResult scanAndWarn(const Options& options, const Context& context);

/// These write fields into an object that is already open.
void writeRankingFields(JsonWriter& json, const Run& run);
void writeCheckpointFields(JsonWriter& json, const Checkpoint& checkpoint);
void writeBestK(JsonWriter& json, const Run& run);

void writeProperty(JsonWriter& json, const Property& property);

template <class T>
std::string textOf(const std::optional<T>& value, std::string (*format)(T)) {
    return value ? format(*value) : "";
}
std::string numberText(double value);
std::string integerText(std::int64_t value);

} // namespace cairn::cli
