/// What TensorFlow's runs need to know of the documents of its bundles.
#pragma once

#include "core/document/document.h"

namespace cairn::bundle {

constexpr std::string_view formatName = "tensorflow";
constexpr std::string_view indexSuffix = ".index";

/// The root is one flat dict. Where a bundle has a graph of objects, its optimizers' variables start with this.
constexpr std::string_view optimizerPrefix = "optimizer.";
/// Leads from each tensor's name to its key in the bundle.
constexpr std::string_view keysKey = "__keys__";

} // namespace cairn::bundle
