/// What Keras's runs need to know of the documents of its files.
#pragma once

#include "core/document/document.h"

namespace cairn::keras {

constexpr std::string_view formatName = "keras";

/// The root is one flat dict. Tensors that are not the model's have one of these before their names.
constexpr std::string_view optimizerPrefix = "optimizer.";
constexpr std::string_view metricsPrefix = "metrics.";
constexpr std::string_view extraPrefix = "extra.";

/// The model's architecture, and the arguments of its `compile`.
constexpr std::string_view configKey = "__config__";
constexpr std::string_view compileKey = "__compile__";
/// Has `keras_version`, and the names of the `model` and the `optimizer`, where the file gives them.
constexpr std::string_view metadataKey = "__metadata__";
/// Leads from each tensor's name to its dataset. The name of a shard or a zip's member comes before the first slash.
constexpr std::string_view datasetsKey = "__datasets__";
/// The names of the files that an index of shards lists.
constexpr std::string_view shardsKey = "__shards__";

} // namespace cairn::keras
