/// What the names of the files in a folder checkpoint say about them.
#pragma once

#include "core/runs/checkpoint.h"

#include <span>

namespace cairn {

/// Whether the whole name fits. In a pattern, `*` stands for any text and `#` for a whole number.
bool fitsPattern(std::string_view name, std::string_view pattern);
bool fitsAny(std::string_view name, std::span<const std::string_view> patterns);
/// The stem "model" is that of "model.pt", "model_1.bin" and "model-00001-of-00002.bin", but not of "model_best.pt".
bool hasStem(std::string_view name, std::string_view stem);

/// For the names that any program may use. `Frameworks::roleOf` adds those of each framework.
std::optional<FileRole> usualRole(std::string_view name);
bool isDocumentName(std::string_view name);
bool isShardName(std::string_view name);
/// "model.safetensors" for "model-00001-of-00002.safetensors". Any other path stays as it is.
std::string withoutShardNumbers(const std::string& path);
/// A folder that its trainer renames once the save is complete, such as "tmp-checkpoint-500".
bool isUnfinishedSaveName(std::string_view name);

} // namespace cairn
