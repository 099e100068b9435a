/// What the names of the files in a folder checkpoint say about them.
#pragma once

#include "core/runs/checkpoint.h"

namespace cairn {

/// Nothing for a name that no framework gives to a part of a checkpoint.
std::optional<FileRole> standardRole(std::string_view name);
bool isDocumentName(std::string_view name);
bool isShardName(std::string_view name);
bool isWeightsName(std::string_view name);
/// The weights of a PEFT adapter, whole or as a shard.
bool isAdapterName(std::string_view name);
/// "model.safetensors" for "model-00001-of-00002.safetensors". Any other path stays as it is.
std::string withoutShardNumbers(const std::string& path);
/// A folder that its trainer renames once the save is complete, such as "tmp-checkpoint-500".
bool isUnfinishedSaveName(std::string_view name);

} // namespace cairn
