/// Cutting a matrix out of a tensor of more dimensions, to look at it.
#pragma once

#include "core/document/tensor.h"

#include <string>

namespace cairn {

/// Which matrix of a tensor is looked at. Tensors of up to two dimensions have only one.
struct Plane {
    std::size_t rowAxis = 0;
    /// Absent for all the other axes in a row, as a convolution's weights multiply.
    std::optional<std::size_t> columnAxis;
    /// An index for each axis. It counts only for those that are fixed.
    std::vector<std::int64_t> position;

    bool isFixed(std::size_t axis) const { return columnAxis && axis != rowAxis && axis != columnAxis; }
    bool operator==(const Plane&) const = default;
};

/// The plane that shows the most: kernels are too small to look at one by one.
Plane naturalPlane(const Tensor& tensor);
/// A view whose first axis makes the rows, and whose others make the columns. Throws where the plane does not fit.
const Tensor* cutPlane(Arena& arena, const Tensor& tensor, const Plane& plane);
/// "[2, 0, 5]": the tensor's own index of one cell of a plane.
std::string cellIndexText(const Tensor& tensor, const Plane& plane, std::int64_t row, std::int64_t column);

} // namespace cairn
