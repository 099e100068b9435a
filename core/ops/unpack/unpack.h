/// Unpacking the archive of a run, once and whole.
#pragma once

#include "core/base/context.h"
#include "core/ops/unpack/extraction.h"

#include <chrono>

namespace cairn {

struct UnpackOptions {
    std::string folder; ///< By default the archive's path without its suffix, or its name where it is remote.
    bool isDryRun = false;
    std::function<void()> onWait; ///< Another process is extracting it.
};

struct UnpackReport {
    std::string folder;
    bool wasSkipped = false; ///< It had been extracted already.
    Extracted extracted;
    std::chrono::duration<double> time{};

    /// "12 files, 48.2 kB, in 0.3 s"
    std::string summary() const;
};

bool isNamedLikeArchive(const std::string& path);
/// Whether it is also a file, and not a checkpoint itself, as many a .pth.tar is.
bool isRunArchive(const std::string& path, const Context& context);

/// Extracts an archive once, however many processes ask. The folder gets its name only when it is whole and synced.
UnpackReport unpack(const std::string& archive, const UnpackOptions& options, const Context& context);
/// The same, but into the user's cache where the archive is remote, or its usual place is taken or unwritable.
UnpackReport unpackToBrowse(const std::string& archive, const Context& context);

} // namespace cairn
