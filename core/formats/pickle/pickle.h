/// Reading Python's pickles as inert data.
#pragma once

#include "core/base/cursor.h"
#include "core/formats/format.h"

namespace cairn {

/// Gives the storage or class that a persistent id stands for.
using PersistentLoader = std::function<Value(Value id)>;

struct PickleOptions {
    PersistentLoader loadPersistent;
    bool bigEndian = false; ///< The byte order of the storages.
};

/// Reads one pickle of protocol 0 to 5 from `cursor`, which runs over `input.bytes`. Executes nothing: calls
/// become `Object` records, and long byte strings stay in the file.
Value readPickle(Cursor& cursor, const FormatInput& input, const PickleOptions& options = {});
/// Reads a file that is one pickle.
Value readPlainPickle(const FormatInput& input);

} // namespace cairn
