#include "core/engine/tensor_info.h"

namespace cairn {

TensorInfo TensorInfo::of(std::string_view tensorName, const Tensor& tensor) {
    return {.name = std::string(tensorName),
            .dtype = tensor.dtype,
            .shape = {tensor.shape.begin(), tensor.shape.end()},
            .elements = tensor.elementCount,
            .matrix = matrixShape(tensor),
            .device = std::string(tensor.device),
            .isSparse = tensor.sparse != nullptr,
            .hasData = tensor.hasData(),
            .isIntact = tensor.isIntact(),
            .packing = std::string(tensor.packing != nullptr ? tensor.packing->type : "")};
}

Plane TensorInfo::naturalPlane() const {
    return cairn::naturalPlane({.dtype = dtype, .shape = shape});
}

MatrixShape TensorInfo::shapeOf(const Plane& plane) const {
    if (shape.size() < 2 || elements == 0 || !hasData || !isIntact)
        return matrix;
    std::int64_t cells = matrix.rows * matrix.columns;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (plane.isFixed(axis))
            cells /= shape[axis];
    }
    const std::int64_t rows = shape.at(plane.rowAxis);
    return {rows, cells / rows};
}

std::string TensorInfo::cellIndexText(const Plane& plane, std::int64_t row, std::int64_t column) const {
    return cairn::cellIndexText({.dtype = dtype, .shape = shape}, plane, row, column);
}

} // namespace cairn
