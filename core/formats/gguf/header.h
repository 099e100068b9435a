/// The start of a GGUF file: its metadata, and where its tensors lie.
#pragma once

#include "core/document/value_tree.h"

namespace cairn::gguf {

struct Header {
    /// A dict. An array too long to be a setting, such as a vocabulary, is a dict of its `length` and `first` items.
    Value metadata;
    std::vector<NamedTensor> tensors; ///< Their shapes are outermost first. Their bytes may pass the file's end.
};

/// Whether a file starts as one of versions 2 and 3 does, in little-endian order.
bool hasReadableVersion(std::string_view head);
Header readHeader(const Storage& file, Arena& arena, SourceCache& cache);

} // namespace cairn::gguf
