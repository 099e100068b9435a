/// A document as people think of it: a tree of named values.
#pragma once

#include "core/document/value.h"

#include <functional>
#include <string>

namespace cairn {

struct NamedTensor {
    std::string_view name;
    const Tensor* tensor = nullptr;
    /// Held by a Module but absent from its `state_dict()`: a non-persistent buffer or a plain attribute.
    bool isTransient = false;
};

bool isModule(Value value);
/// Entries, items and attributes; for other objects, their arguments and state.
std::vector<Entry> childrenOf(Value value);
bool hasChildren(Value value);
/// The node behind a container or object, equal wherever it recurs; null for leaves.
const Container* identityOf(Value value);

std::string keyText(Value key);
/// One line: the value of a leaf, the shape of a tensor, the size or class of the rest.
std::string summaryOf(Value value);
std::string typeNameOf(Value value);

/// Every tensor under its dotted path. A Module's are named as in its `state_dict()`, a bare tensor takes
/// `bareName`, and a reference to an ancestor is not followed.
std::vector<NamedTensor> findTensors(Value root, std::string_view bareName, Arena& arena);

/// Visits the tree in order, leaving out what is deeper than `maximumDepth`. Returns false if it stopped at
/// `maximumNodes`. A node that recurs is opened only once.
bool visitTree(Value root, std::size_t maximumDepth, std::size_t maximumNodes,
               const std::function<void(const Entry& child, std::size_t depth, bool opened)>& visit);

} // namespace cairn
