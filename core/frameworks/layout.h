#pragma once

#include "core/runs/run.h"
#include "core/runs/scan/folder.h"

namespace cairn {

/// One way of laying out a save folder.
struct Layout {
    std::string_view name;
    /// Takes a run's entries from a folder, going by names alone, and says whether it did. Null for a layout whose
    /// checkpoints look like any others until they are read: it gets the runs where a checkpoint's `family` names it.
    bool (*claim)(Folder& folder, Run& run);
    /// Adds what logs, records and names say, once the checkpoints are read.
    void (*complete)(Run& run, const Context& context);
};

extern const Layout dumpsLayout;
extern const Layout openSluLayout;
extern const Layout fastNlpLayout;
extern const Layout lightningLayout;
extern const Layout huggingFaceLayout;
extern const Layout mindsporeLayout;
extern const Layout deepSpeedLayout;
extern const Layout accelerateLayout;
extern const Layout distributedLayout;
extern const Layout plainLayout;

/// In order of precedence, ending with the one that takes anything.
std::span<const Layout* const> layouts();

/// Whether a folder of this name holds one kind of dump, such as "x_tensor", for a run that starts above it.
bool isDumpKind(std::string_view folderName);

} // namespace cairn
