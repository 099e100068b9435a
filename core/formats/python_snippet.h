/// The Python that a user can paste to load a tensor which Cairn shows.
#pragma once

#include "core/document/document.h"

namespace cairn {

/// Python that loads one tensor of a file into `tensor`, with the format's own library. Names and paths are quoted, so
/// that no file can put code in it. Throws for a format that Python cannot load piecemeal.
std::string pythonToLoad(const TensorHandle& tensor, const Context& context);
/// A string literal in ASCII. Bytes that are not UTF-8 are escaped as Python's `os.fsdecode` would.
std::string pythonLiteral(std::string_view text);

} // namespace cairn
