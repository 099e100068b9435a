/// Undoing what a converter did to a tensor. Each result still shows the type in which its file holds it.
#pragma once

#include "core/runs/contents/weight.h"

namespace cairn {

/// Each head's rows came as pairs, and go back into two halves. Null where the rows do not make that many heads.
const Tensor* withRowsUnpaired(Arena& arena, const Tensor& tensor, std::int64_t heads);
const Tensor* lessOne(Arena& arena, const Tensor& tensor);
/// One matrix of a stack. Null where there is no such.
const Tensor* matrixOfStack(Arena& arena, const Tensor& stack, std::int64_t index);

/// GPT-2 stores its matrices as inputs × outputs, and converters and quantizers turn them round. Its `c_attn` is not
/// square, and so proves that. Returns whether any was turned back.
bool turnBackTransposed(WeightList& converted, const WeightList& source, bool onlyPacked, Arena& arena);

} // namespace cairn
