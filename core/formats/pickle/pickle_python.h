/// Python that finds one tensor among the objects of a pickle.
#pragma once

#include "core/document/document.h"

namespace cairn {

/// `call` is the expression that loads the whole file with `module`. Unless `isSafe`, a comment warns of it.
std::string pythonForPickle(const TensorHandle& tensor, std::string_view module, const std::string& call, bool isSafe);

} // namespace cairn
