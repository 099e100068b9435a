/// How front ends name and describe a tensor, without holding the document that it lies in.
#pragma once

#include "core/analysis/matrix_view.h"
#include "core/analysis/plane.h"

namespace cairn {

/// A file as it was when it was read. The engine refuses the name once the file has changed.
struct FileRef {
    std::string path;
    FileInfo stamp;
    /// For weights that are put together from several files: the checkpoint that holds those, whose stamp it takes.
    std::string joinedFrom;

    bool operator==(const FileRef&) const = default;
};

struct TensorRef {
    FileRef file;
    std::string name;
    std::size_t position = 0; ///< Among the file's tensors. It tells namesakes apart, and is otherwise only a hint.

    bool operator==(const TensorRef&) const = default;
};

/// A tensor of a file, or the difference of two.
struct TensorSource {
    TensorRef tensor;
    std::optional<TensorRef> minus;

    bool operator==(const TensorSource&) const = default;
};

struct TensorInfo {
    std::string name;
    DType dtype = DType::Float32;
    std::vector<std::int64_t> shape;
    std::int64_t elements = 0;
    MatrixShape matrix; ///< Its first axis against all the others.
    std::string device;
    bool isSparse = false;
    bool hasData = false;
    bool isIntact = false;
    std::string packing; ///< The type in which its file holds it, where that is not `dtype`.

    static TensorInfo of(std::string_view tensorName, const Tensor& tensor);

    std::string_view typeName() const { return packing.empty() ? info(dtype).name : packing; }
    /// The plane that shows the most.
    Plane naturalPlane() const;
    MatrixShape shapeOf(const Plane& plane) const;
    /// "[2, 0, 5]": the tensor's own index of one cell of a plane.
    std::string cellIndexText(const Plane& plane, std::int64_t row, std::int64_t column) const;
};

/// All that it takes to show a tensor, and to ask for its values.
struct ShownTensor {
    TensorSource source;
    TensorInfo info;

    bool operator==(const ShownTensor& other) const { return source == other.source; }
};

} // namespace cairn
