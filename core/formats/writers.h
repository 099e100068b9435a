/// Blueprints of each format that Cairn writes. They throw where the format cannot hold what they are given.
#pragma once

#include "core/document/blueprint.h"

namespace cairn {

struct TorchWriting {
    int protocol = 2;
    bool bigEndian = false; ///< What the storages are, since they are copied as they lie.
    bool onCpu = false;     ///< Replaces every device tag.
};

/// `torch.save`'s zip container, fit for `mmap=True`.
Blueprint torchBlueprint(Value root, const TorchWriting& options = {});
/// The call by which PyTorch rebuilds a dense tensor.
Value makeTensorCall(Arena& arena, const Tensor& tensor, bool requiresGrad);
Value makeCall(Arena& arena, std::string_view function, std::initializer_list<Value> arguments);

// The rest take a flat dict. Its tensors are row-major and little-endian, each with a storage of exactly its size.

/// A `__metadata__` entry is kept, and MindSpore's checksum in it is made anew.
Blueprint safetensorsBlueprint(Value root);
/// Text entries are kept.
Blueprint mindsporeBlueprint(Value root, bool withChecksum);
Blueprint npzBlueprint(Value root);
Blueprint npyBlueprint(const Tensor& tensor);

} // namespace cairn
