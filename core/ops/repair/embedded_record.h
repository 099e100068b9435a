#pragma once

#include "core/document/document.h"
#include "core/runs/run.h"

namespace cairn {

struct RecordCorrections {
    std::size_t ghosts = 0; ///< Entries for files that are gone.
    bool hasMoved = false;

    explicit operator bool() const { return ghosts > 0 || hasMoved; }
};

/// Changes the `ModelCheckpoint` states in a checkpoint's document, so that they name the files that the run has, where
/// it has them. Callbacks that save to another folder are left alone.
RecordCorrections correctEmbeddedRecord(Document& document, const Checkpoint& checkpoint, const Run& run);

} // namespace cairn
