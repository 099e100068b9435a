/// Writing packed tensors as NumPy's arrays and archives.
#pragma once

#include "core/formats/format.h"

namespace cairn {

UnwrittenFile writeNpy(std::span<const NamedTensor> tensors);
UnwrittenFile writeNpz(std::span<const NamedTensor> tensors);
Blueprint rewriteNpz(const Document& document, bool onCpu, const Context& context);

} // namespace cairn
