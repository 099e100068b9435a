/// Changing the values of a document that is the caller's own.
#pragma once

#include "core/document/value.h"

#include <functional>

namespace cairn {

/// Calls `visit` with every place that holds a value, the root and the arguments of calls included. What it leaves
/// there is entered next, each container only once.
void forEachSlot(Value& root, const std::function<void(Value& slot)>& visit);
/// The dict, or the state of the object, that holds a value's entries or attributes. Null for anything else.
Container* membersOf(Value value);
/// Replaces an entry's value, where there is such an entry.
void setMember(Value dict, std::string_view key, Value value);

/// What holds a value's items and entries as they were stored, whatever an object stands for. Null for a leaf.
Container* storedContainer(Value value);

} // namespace cairn
