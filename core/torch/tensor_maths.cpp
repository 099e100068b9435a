#include "core/torch/functions.h"

#include <ATen/ATen.h>

#include <stdexcept>

namespace cairn::torchlib {
namespace {

at::IntArrayRef sizesOf(std::span<const std::int64_t> shape) {
    return {shape.data(), shape.size()};
}

/// Borrows the memory, and never writes to it.
template <class T>
at::Tensor wrap(std::span<const T> values) {
    return at::from_blob(const_cast<T*>(values.data()), {std::ssize(values)}, c10::CppTypeToScalarType<T>::value);
}

at::Tensor wrap(const Indices& indices) {
    return wrap(indices.values).reshape(sizesOf(indices.shape));
}

at::Tensor count(std::int64_t size) {
    return at::arange(size, at::kLong);
}

at::Tensor requireBelow(const at::Tensor& indices, std::int64_t size) {
    if (indices.numel() > 0 && (indices.min().item<std::int64_t>() < 0 || indices.max().item<std::int64_t>() >= size))
        throw std::invalid_argument("an index lies outside the tensor");
    return indices;
}

/// Appends dense dimensions: each position becomes `size` consecutive ones.
at::Tensor expandPositions(const at::Tensor& positions, std::span<const std::int64_t> denseShape) {
    const std::int64_t size = c10::multiply_integers(sizesOf(denseShape));
    return (positions.unsqueeze(-1) * size + count(size)).flatten();
}

at::Tensor coordinatePositions(const SparseInput& input) {
    const at::Tensor indices = wrap(input.plain);
    if (indices.dim() != 2 || indices.size(0) > std::ssize(input.shape) || input.valueShape.empty() ||
        indices.size(1) != input.valueShape[0])
        throw std::invalid_argument("the indices do not fit the shape");
    const auto sparseRank = static_cast<std::size_t>(indices.size(0));
    if (sizesOf(input.shape.subspan(sparseRank)) != sizesOf(input.valueShape.subspan(1)))
        throw std::invalid_argument("the values do not fit the shape");
    at::Tensor positions = at::zeros({indices.size(1)}, at::kLong);
    for (std::size_t axis = 0; axis < sparseRank; ++axis)
        positions =
            positions * input.shape[axis] + requireBelow(indices[static_cast<std::int64_t>(axis)], input.shape[axis]);
    return expandPositions(positions, input.shape.subspan(sparseRank));
}

at::Tensor compressedPositions(const SparseInput& input) {
    const std::size_t batchRank = input.plain.shape.size() - 1;
    const std::size_t blockRank = input.isBlocked ? 2 : 0;
    if (input.plain.shape.empty() || input.shape.size() < batchRank + 2 ||
        input.valueShape.size() != input.shape.size() + blockRank - 1 ||
        sizesOf(input.plain.shape) != sizesOf(input.valueShape.first(batchRank + 1)) ||
        sizesOf(input.shape.first(batchRank)) != sizesOf(input.valueShape.first(batchRank)) ||
        sizesOf(input.shape.subspan(batchRank + 2)) != sizesOf(input.valueShape.subspan(batchRank + blockRank + 1)))
        throw std::invalid_argument("the indices do not fit the shape");
    const std::int64_t stored = input.plain.shape.back();
    const at::Tensor plain = wrap(input.plain).reshape({-1, stored});
    const std::int64_t batches = plain.size(0);
    const at::Tensor starts = wrap(input.compressed).reshape({batches, -1});
    const at::Tensor major = at::searchsorted(starts, count(stored).repeat({batches, 1}), false, true) - 1;

    const auto coordinates = [&](std::size_t axis, const at::Tensor& blocks) {
        const std::int64_t blockSize = input.isBlocked ? input.valueShape[batchRank + 1 + axis] : 1;
        return requireBelow(blocks, input.shape[batchRank + axis] / blockSize).unsqueeze(-1) * blockSize +
               count(blockSize);
    };
    const at::Tensor rows = coordinates(0, input.compressesRows ? major : plain).unsqueeze(-1);
    const at::Tensor columns = coordinates(1, input.compressesRows ? plain : major).unsqueeze(-2);
    const at::Tensor batch = count(batches).reshape({-1, 1, 1, 1});
    return expandPositions((batch * input.shape[batchRank] + rows) * input.shape[batchRank + 1] + columns,
                           input.shape.subspan(batchRank + 2));
}

template <class T>
std::vector<T> toVector(const at::Tensor& tensor) {
    const at::Tensor flat = tensor.contiguous();
    return {flat.data_ptr<T>(), flat.data_ptr<T>() + flat.numel()};
}

SparseElements coalesce(const SparseInput& input) try {
    if (input.values.empty())
        return {};
    const at::Tensor positions = input.isCompressed ? compressedPositions(input) : coordinatePositions(input);
    const at::Tensor values = wrap(input.values).reshape({positions.numel(), input.components});
    const at::Tensor merged = at::sparse_coo_tensor(positions.unsqueeze(0), values,
                                                    {c10::multiply_integers(sizesOf(input.shape)), input.components})
                                  .coalesce();
    const at::Tensor sums = merged.values();
    return {toVector<std::int64_t>(merged.indices()),
            toVector<double>(input.components == 1 ? sums : at::hypot(sums.select(1, 0), sums.select(1, 1)))};
} catch (const c10::Error& error) {
    throw std::invalid_argument(error.what_without_backtrace());
}

void dequantize(std::span<double> codes, std::int64_t first, const ChannelScales& channels) {
    at::Tensor values = at::from_blob(codes.data(), {std::ssize(codes)}, at::kDouble);
    at::Tensor scales = wrap(channels.scales);
    at::Tensor zeroPoints = wrap(channels.zeroPoints);
    if (scales.numel() > 1) {
        const at::Tensor channel = (count(values.numel()) + first).div(channels.run, "floor").remainder(scales.numel());
        scales = scales.index_select(0, channel);
        zeroPoints = zeroPoints.index_select(0, channel);
    }
    // PyTorch rounds a single scale to float32 first, and a channel's only after the product.
    values.copy_(
        ((values - zeroPoints) * (channels.scales.size() > 1 ? scales : scales.to(at::kFloat))).to(at::kFloat));
}

std::vector<std::uint8_t> findSmallest(std::span<double> values, std::int64_t count) {
    const at::Tensor magnitudes = at::from_blob(values.data(), {std::ssize(values)}, at::kDouble).abs_();
    const at::Tensor chosen = std::get<1>(magnitudes.topk(count, 0, false, false));
    return toVector<std::uint8_t>(at::zeros({std::ssize(values)}, at::kByte).index_fill_(0, chosen, 1));
}

template <class T>
at::Tensor wrap(MatrixOf<T> matrix) {
    return wrap(matrix.values).reshape({matrix.rows, matrix.columns});
}

std::vector<double> singularValues(MatrixOf<double> matrix) {
    return toVector<double>(at::linalg_svdvals(wrap(matrix)));
}

void addGram(std::span<double> gram, MatrixOf<double> piece, bool ofColumns) {
    const at::Tensor tall = ofColumns ? wrap(piece) : wrap(piece).t();
    at::from_blob(gram.data(), {tall.size(1), tall.size(1)}, at::kDouble).addmm_(tall.t(), tall);
}

std::vector<double> rootsOfEigenvalues(MatrixOf<double> gram) {
    return toVector<double>(at::linalg_eigvalsh(wrap(gram)).clamp_min(0).sqrt().flip(0));
}

std::vector<float> multiply(MatrixOf<float> left, MatrixOf<float> right, bool transposesRight) {
    return toVector<float>(wrap(left).mm(transposesRight ? wrap(right).t() : wrap(right)));
}

} // namespace
} // namespace cairn::torchlib

const cairn::torchlib::Api* cairnTorchApi() {
    using namespace cairn::torchlib;
    static constexpr Api api{dequantize,     coalesce, findSmallest,       runScript,
                             singularValues, addGram,  rootsOfEigenvalues, multiply};
    return &api;
}
