#include "core/document/packing.h"

#include "core/base/display.h"

#include <fmt/format.h>

namespace cairn {

std::string_view storedTypeName(const Tensor& tensor) {
    return tensor.packing != nullptr ? tensor.packing->type : info(tensor.dtype).name;
}

std::uint64_t storedBytes(const Tensor& tensor) {
    if (tensor.packing == nullptr)
        return bytesFor(tensor.dtype, tensor.elementCount);
    std::uint64_t total = 0;
    for (const Storage* bytes : tensor.packing->stored)
        total += bytes->size();
    return total;
}

bool isUndecoded(const Tensor& tensor) {
    return tensor.packing != nullptr && !tensor.hasData();
}

std::string whyNoData(const Tensor& tensor) {
    if (!isUndecoded(tensor))
        return "the tensor was saved without data";
    return fmt::format("{} of {}, which Cairn does not decode", formatBytes(storedBytes(tensor)), tensor.packing->type);
}

} // namespace cairn
