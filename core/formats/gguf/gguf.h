/// GGUF, the format of llama.cpp. Reading any split of a model gives the whole model.
#pragma once

#include "core/document/document.h"

namespace cairn {

/// A dict of its keys, such as "general.architecture". None for a document of another format.
Value ggufMetadata(const Document& document);

/// The parts of a name such as "model-00002-of-00003.gguf".
struct SplitName {
    std::string stem;
    std::int64_t number = 0; ///< From 1.
    std::int64_t count = 0;

    /// The stem keeps the folders of the path.
    static std::optional<SplitName> of(std::string_view path);
    std::string sibling(std::int64_t otherNumber) const;
};

} // namespace cairn
