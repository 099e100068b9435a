/// Reading the settings that MMEngine prints as Python, without running any of it.
#pragma once

#include "core/document/value.h"

namespace cairn {

/// A dict of the top-level assignments. Literals and calls of `dict` become values, and any other expression stays as
/// its text. Throws where the text nests too deeply, is too long, or ends within a value.
Value parsePythonConfig(std::string_view text, Arena& arena);

} // namespace cairn
