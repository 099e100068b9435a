/// Dumps whose codes have four bits, and lie two to a byte or eight to a word.
#pragma once

#include "core/ops/quant/scalings.h"

namespace cairn {

/// One way to read such a dump, with all that `tryScalings` makes of it.
struct UnpackedCodes {
    Matrix codes; ///< In the weights' shape.
    std::vector<Scaling> scalings;
    std::string description; ///< "2 to an element along its rows, low nibble first, signed"
};

/// A file of scales, and the dump of its zero points, which may be packed too. That can be null.
struct ScalesToUnpack {
    Scales scales;
    const Tensor* zeroPoints = nullptr;
};

/// No dump says how it is packed, so this takes the order and the meaning of the nibbles that fit the weights best.
/// Nothing where no packing gives the weights' shape.
std::optional<UnpackedCodes> unpackCodes(const Matrix& weights, const Tensor& dump,
                                         std::span<const ScalesToUnpack> scales, const Context& context);

} // namespace cairn
