/// Readers of metric logs. Text must be normalized. They keep what they can, and note the rest in `warnings`.
/// What a restart abandoned is left out, as `LoggedPoints` explains.
#pragma once

#include "core/base/byte_source.h"
#include "core/base/context.h"
#include "core/runs/logs/history.h"
#include "core/runs/logs/log_columns.h"
#include "core/storage/file_system.h"

namespace cairn {

/// A table with a column per metric, as loggers write it and spreadsheets resave it.
History parseCsvLog(std::string_view text, const LogColumns& columns, const Context& context);
/// An object per line. Nested objects give names such as "test/acc".
History parseJsonLinesLog(std::string_view text, const LogColumns& columns, const Context& context);
/// JSON lines, or one document with a list of rows or a list for each metric. Throws where that document is broken.
History parseJsonLog(std::string_view text, const LogColumns& columns, const Context& context);
/// What a loop prints, such as "Epoch 3/20, Train Loss: 0.25, Val Loss: 0.5". It gives only scores, by epoch.
History parsePrintedLog(std::string_view text, const Context& context);
/// The scalars of TensorBoard event files, oldest file first.
History parseEventLogs(std::span<const SourcePtr> files, const Context& context);

bool isEventFile(std::string_view fileName);
/// Whether a file such as "train.log" holds free text, going by its start, and not a table or JSON.
bool isPrintedLog(std::string_view path, std::string_view start);
/// Reads a table, JSON or printed text. A failure becomes a warning, and every warning names the file.
History readTextLog(const std::string& path, const LogColumns& columns, const Context& context);
/// Reads those of the named logs that are among a folder's entries, in any letter case. A name may be `eventFiles`.
/// Where several have the same metric, the first counts.
History readLogs(const std::string& folder, std::span<const FolderEntry> entries,
                 const std::vector<std::string_view>& names, const LogColumns& columns, const Context& context);

} // namespace cairn
