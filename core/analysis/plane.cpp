#include "core/analysis/plane.h"

#include "core/analysis/conversion.h"
#include "core/document/tensor_reader.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace cairn {
namespace {

/// The row's axis, then those of the columns.
std::vector<std::size_t> freeAxes(std::size_t rank, const Plane& plane) {
    std::vector<std::size_t> axes{plane.rowAxis};
    for (std::size_t axis = 0; axis < rank; ++axis) {
        if (axis != plane.rowAxis && !plane.isFixed(axis))
            axes.push_back(axis);
    }
    return axes;
}

bool isWhole(const Tensor& tensor, const Plane& plane) {
    return tensor.shape.size() < 2 || tensor.elementCount == 0 ||
           (plane.rowAxis == 0 && (!plane.columnAxis || tensor.shape.size() == 2));
}

} // namespace

Plane naturalPlane(const Tensor& tensor) {
    constexpr std::int64_t largestKernel = 11;
    const std::size_t rank = tensor.shape.size();
    Plane plane{0, std::nullopt, std::vector<std::int64_t>(rank)};
    if (rank == 2 || (rank > 2 && tensor.shape.back() > largestKernel)) {
        plane.rowAxis = rank - 2;
        plane.columnAxis = rank - 1;
    }
    return plane;
}

const Tensor* cutPlane(Arena& arena, const Tensor& tensor, const Plane& plane) {
    if (isWhole(tensor, plane) || !tensor.hasData() || !tensor.isIntact())
        return &tensor;
    const std::size_t rank = tensor.shape.size();
    if (plane.position.size() != rank || plane.rowAxis >= rank || plane.columnAxis >= rank ||
        plane.columnAxis == plane.rowAxis)
        throw Error(ErrorCode::Usage, "the tensor has no such axes");
    const bool isPlain = tensor.sparse == nullptr && tensor.quantization == nullptr;
    const DType valueType = tensor.quantization != nullptr ? DType::Float32 : DType::Float64;
    const Tensor& dense = isPlain ? tensor : *packed(arena, tensor, valueType);
    std::int64_t offset = dense.offset;
    for (std::size_t axis = 0; axis < rank; ++axis) {
        if (!plane.isFixed(axis))
            continue;
        if (plane.position[axis] < 0 || plane.position[axis] >= dense.shape[axis])
            throw Error(ErrorCode::Usage, "the slice lies outside the tensor");
        offset += plane.position[axis] * dense.strides[axis];
    }
    std::vector<std::int64_t> shape;
    std::vector<std::int64_t> strides;
    for (const std::size_t axis : freeAxes(rank, plane)) {
        shape.push_back(dense.shape[axis]);
        strides.push_back(dense.strides[axis]);
    }
    Tensor* view = makeView(arena, dense.dtype, shape, strides, offset, dense.storage);
    view->bigEndian = dense.bigEndian;
    view->negated = dense.negated;
    return view;
}

std::string cellIndexText(const Tensor& tensor, const Plane& plane, std::int64_t row, std::int64_t column) {
    const std::size_t rank = tensor.shape.size();
    // A pair of float4 values is one element, and two cells.
    if (tensor.dtype == DType::Float4Pair)
        column /= 2;
    if (rank < 2)
        return rank == 0 ? "[]" : fmt::format("[{}]", column);
    std::vector<std::int64_t> index = plane.position;
    index.resize(rank);
    const std::vector<std::size_t> axes = freeAxes(rank, plane);
    index[axes.front()] = row;
    for (std::size_t i = axes.size() - 1; i > 0; --i) {
        const std::int64_t size = std::max<std::int64_t>(tensor.shape[axes[i]], 1);
        index[axes[i]] = column % size;
        column /= size;
    }
    return fmt::format("[{}]", fmt::join(index, ", "));
}

} // namespace cairn
