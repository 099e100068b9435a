#include "core/analysis/spectrum.h"

#include "core/analysis/matrix_view.h"
#include "core/analysis/torch_library.h"

#include <cmath>

namespace cairn {
namespace {

constexpr std::int64_t pieceElements = std::int64_t{1} << 20;

Tile readFinite(const Tensor& tensor, const Region& region, const Context& context) {
    Tile tile = readTile(tensor, region, region.rows, region.columns, context.silent());
    if (!std::ranges::all_of(tile.values, [](double value) { return std::abs(value) < 1e140; }))
        throw Error(ErrorCode::Unsupported, "a matrix with NaN, Inf or values past 1e140 has no singular values here");
    return tile;
}

} // namespace

std::vector<double> singularValues(const Tensor& tensor, const Context& context) {
    const auto [rows, columns] = matrixShape(tensor);
    const std::int64_t side = std::min(rows, columns);
    const std::int64_t length = std::max(rows, columns);
    if (info(tensor.dtype).kind == DTypeKind::Complex)
        throw Error(ErrorCode::Unsupported, "singular values of complex tensors are not supported");
    if (side > limits::singularValues || side * length > limits::unstoredElements)
        throw Error(ErrorCode::Limit, "singular values are limited to matrices whose shorter side is at most 4,096, "
                                      "and to 2^32 elements");
    if (side == 0)
        return {};
    if (side * length <= pieceElements)
        return torchApi().singularValues({readFinite(tensor, {0, 0, rows, columns}, context).values, rows, columns});

    std::vector<double> gram(static_cast<std::size_t>(side * side));
    const bool isTall = rows >= columns;
    for (std::int64_t first = 0; first < length; first += pieceElements / side) {
        const std::int64_t count = std::min(pieceElements / side, length - first);
        const Tile piece =
            readFinite(tensor, isTall ? Region{first, 0, count, columns} : Region{0, first, rows, count}, context);
        torchApi().addGram(gram, {piece.values, piece.height, piece.width}, isTall);
        context.report(static_cast<std::uint64_t>(first), static_cast<std::uint64_t>(length));
    }
    context.throwIfStopped();
    return torchApi().rootsOfEigenvalues({gram, side, side});
}

double stableRank(std::span<const double> singularValues) {
    double sum = 0;
    for (const double value : singularValues)
        sum += value > 0 ? std::pow(value / singularValues.front(), 2) : 0;
    return sum;
}

} // namespace cairn
