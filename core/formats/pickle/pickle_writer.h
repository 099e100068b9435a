/// Writing a document's values as a pickle.
#pragma once

#include "core/document/blueprint.h"

namespace cairn {

/// Gives the persistent id of a storage, and the call that rebuilds a tensor which has no record of its own.
using PickleReducer = std::function<Value(Value storageOrTensor)>;

/// Pickles values as they were recorded, with sharing and cycles. Values that came from protocols 0 to 2 need only
/// the opcodes that `torch.load(weights_only=True)` accepts. Long byte strings are not read until the file is written.
const Storage* pickleValue(Value root, int protocol, const PickleReducer& reduce, const Blueprint& file);

} // namespace cairn
