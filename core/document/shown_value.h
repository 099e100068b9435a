/// Turning values into text for a person, with their secrets masked.
#pragma once

#include "core/base/secrets.h"
#include "core/document/value_tree.h"

namespace cairn {

/// A value of a document on its way to a person. It knows what the names above and beside it say about its secrecy, so
/// its text holds no secret. Every tree and every list of settings is made of these.
struct ShownValue {
    Value key;
    Value value;
    Secrecy secrecy = Secrecy::None;

    /// One of this value's `childrenOf`.
    ShownValue child(const Entry& entry) const;
    std::string name() const;
    /// Whether it is a secret as a whole.
    bool isSecret() const;
    /// One line: the value of a leaf, the shape of a tensor, the size or class of the rest.
    std::string summary() const;
};

/// As `visitTree`, for showing.
bool visitShownTree(Value root, std::size_t maximumDepth, std::size_t maximumNodes,
                    const std::function<void(const ShownValue& child, std::size_t depth, bool opened)>& visit);

/// Whether a summary spells these out.
bool isShortFlatSequence(std::span<const Value> items);

} // namespace cairn
