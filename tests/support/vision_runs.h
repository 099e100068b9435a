/// Small torch saves of the vision trainers, and what their tests ask of a run.
#pragma once

#include "core/runs/run.h"
#include "tests/support/torch_writer.h"

namespace cairn::test::vision {

using Entries = std::vector<std::pair<std::string, std::string>>;

constexpr const char* none = "N";
constexpr const char* yes = "\x88";
/// Of what `weightsIn` gives.
constexpr std::int64_t parameters = 3;

std::string weightsIn(TorchFile& file, double value);
std::string optimizerIn(TorchFile& file);

/// Throws unless there is exactly one.
RunPtr runAt(const std::string& path);
const Checkpoint& rowOf(const RunPtr& run, std::string_view name);
/// These two give -1 where it is unknown.
double epochOf(const RunPtr& run, std::string_view name);
double scoreOf(const RunPtr& run, std::string_view name);
std::string nameOfRow(const Checkpoint* row);
/// "NAME from STORED-NAME".
std::string firstExported(const Checkpoint& checkpoint, const std::string& section = {});
/// These two give "absent" for a setting that is not there.
std::string settingOf(const Properties& settings, std::string_view name);
std::string settingOf(const RunPtr& run, std::string_view name);

} // namespace cairn::test::vision
