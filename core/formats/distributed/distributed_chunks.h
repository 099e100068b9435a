/// Joining the chunks that the ranks of a distributed checkpoint saved into whole tensors.
#pragma once

#include "core/document/tensor.h"

namespace cairn {

/// One box of a tensor, as one rank of `torch.distributed.checkpoint` saved it.
struct Chunk {
    Dims origin;
    Dims sizes;
    const Storage* file = nullptr;  ///< A whole torch file that holds the box. It is opened on first use.
    const Tensor* stored = nullptr; ///< The box itself, in place of `file`.

    bool hasBytes() const { return file != nullptr || stored != nullptr; }
};

/// The chunks as the bytes of one row-major tensor. Unless `isWhole`, those count as missing.
const Storage* joinChunks(Arena& arena, DType dtype, Dims shape, std::span<const Chunk> chunks, bool isWhole);

} // namespace cairn
