/// Reading JSON into the same values that a checkpoint holds.
#pragma once

#include "core/document/document.h"

namespace cairn {

/// JSON as Python writes it, with `NaN` and `Infinity`. Throws `Truncated` where the text ends early.
Value parseJson(std::string_view text, Arena& arena);
/// A whole JSON file, as a document without tensors.
DocumentPtr readJsonFile(const std::string& path, const Context& context);
/// The same for the first record of a JSON Lines file.
DocumentPtr readFirstJsonLine(const std::string& path, const Context& context);

/// Also of a number that some tool has put in quotes.
std::optional<double> jsonNumber(Value value);
/// Also of one that has been given a decimal point.
std::optional<std::int64_t> jsonInteger(Value value);

} // namespace cairn
