/// Writing values as `torch.save` does.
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
/// A pickled document in that container, with its own protocol and byte order.
Blueprint rewriteAsTorch(const Document& document, bool onCpu, const Context& context);

/// The call by which PyTorch rebuilds a dense tensor.
Value makeTensorCall(Arena& arena, const Tensor& tensor, bool requiresGrad);
Value makeCall(Arena& arena, std::string_view function, std::initializer_list<Value> arguments);

} // namespace cairn
