/// What the frameworks' conventions say about the keys of one document.
#pragma once

#include "core/document/document.h"

namespace cairn {

class Frameworks;
struct Framework;
struct ShippedAverage;

struct Dialect {
    const Framework* writer = nullptr;       ///< Null where no framework knows the document for its own.
    const ShippedAverage* average = nullptr; ///< Set where the model to ship is an average.
    std::string_view loneAverageKey;         ///< Of such an average, in a file that has no other weights.
    std::vector<std::string_view> callbacksKeys;
    std::vector<std::string_view> classKeys; ///< The trainer calls the value of each as a class.
    std::vector<std::string> sparePrefixes;
    bool isPartitioned = false; ///< Its weights are empty by design, since other files have their values.

    Dialect() = default;
    /// `family` names the framework of the document's checkpoint, for one that does not show its writer.
    Dialect(const Document& document, const Frameworks& frameworks, std::string_view family = {});

    /// Whether the optimizer's tensors lie beside the model's, in one flat list.
    bool isFlat() const;
    /// Whether these are weights that are not part of the model: an earlier copy of it, or a callback's.
    bool isSpare(std::string_view tensorName) const;
    /// The key of the average that ships, whether or not it is alone; else "".
    std::string_view shippedKey() const;
    /// Whether a tensor lies under that key.
    bool isInShippedAverage(std::string_view tensorName) const;
    bool isInCallback(std::string_view tensorName) const;
};

} // namespace cairn
