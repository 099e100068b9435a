/// Tensors that are stored in ggml's blocks, and read as float32.
#pragma once

#include "core/document/tensor.h"
#include "core/formats/gguf/tensor_types.h"

namespace cairn::gguf {

/// `blocks` has the size of the shape's elements, which fill whole blocks.
const Tensor* makeBlockTensor(Arena& arena, const BlockType& type, Dims shape, const Storage* blocks);
/// One that has a shape and a size, but no values. The name must outlive it.
const Tensor* makeUndecodedTensor(Arena& arena, std::string_view typeName, Dims shape, const Storage* bytes);

} // namespace cairn::gguf
