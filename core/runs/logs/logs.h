/// Readers of metric logs. Text must be normalized. They keep what they can, and note the rest in `warnings`.
/// What a restart abandoned is left out, as `LoggedPoints` explains.
#pragma once

#include "core/base/byte_source.h"
#include "core/base/context.h"
#include "core/runs/logs/history.h"

namespace cairn {

/// A table with a column per metric, as Lightning's CSVLogger writes and spreadsheets resave it.
History parseCsvLog(std::string_view text, const Context& context = {});
/// An object per line, each with a `step`. Nested objects give names such as "test/acc"; those under "dev" go bare.
History parseJsonLinesLog(std::string_view text, const Context& context = {});
/// The scalars of TensorBoard event files, oldest file first.
History parseEventLogs(std::span<const SourcePtr> files, const Context& context = {});

/// Reads a file with one of the parsers above. A failure becomes a warning, and every warning names the file.
History readTextLog(const std::string& path, History (*parse)(std::string_view, const Context&),
                    const Context& context);

} // namespace cairn
