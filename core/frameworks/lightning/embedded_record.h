/// The record of the best checkpoints that Lightning keeps inside each of them.
#pragma once

#include "core/base/context.h"
#include "core/document/document.h"
#include "core/runs/run.h"

namespace cairn {

bool embedsRecord(const Checkpoint& checkpoint);
/// Changes the `ModelCheckpoint` states in a checkpoint's document, so that they name the files that the run has, where
/// it has them. Callbacks that save to another folder are left alone. Describes the change, if there is any.
std::optional<std::string> repairEmbeddedRecord(Document& document, const Checkpoint& checkpoint, const Run& run,
                                                const Context& context);

} // namespace cairn
