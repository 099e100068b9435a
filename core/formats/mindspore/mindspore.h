/// Telling the files that MindSpore saved, whose tensors go by its names.
#pragma once

#include "core/document/document.h"

namespace cairn {

/// Whether it is in MindSpore's own checkpoint format.
bool isMindsporeCheckpoint(const Document& document);
/// In that format, or as safetensors.
bool isSavedByMindspore(const Document& document);

} // namespace cairn
