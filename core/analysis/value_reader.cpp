#include "core/analysis/value_reader.h"

#include "core/analysis/torch_library.h"

namespace cairn {
namespace {

TensorReader partReader(const Tensor& part, SourceCache& cache) {
    TensorReader reader(part, ElementLayout::rowMajor(part), cache);
    if (part.elementCount > limits::sparseValues || ElementLayout::storageOrder(part).repeats > 65536)
        throw Error(ErrorCode::Limit, "a sparse or quantized tensor has more than the limit of 2^28 stored values");
    return reader;
}

/// Complex values give two numbers each.
std::vector<double> readComponents(const Tensor& part, SourceCache& cache) {
    TensorReader reader = partReader(part, cache);
    std::vector<char> bytes(static_cast<std::size_t>(part.elementCount) * elementBytes(part.dtype));
    reader.read(0, part.elementCount, bytes.data());
    std::vector<double> values(bytes.size() / elementBytes(componentType(part.dtype)));
    decode(componentType(part.dtype), bytes.data(), values);
    return values;
}

std::vector<std::int64_t> readIndices(const Tensor* part, SourceCache& cache) {
    if (part == nullptr)
        return {};
    if (part->dtype != DType::Int64 && part->dtype != DType::Int32)
        throwCorrupt("a sparse tensor's indices are not integers");
    const std::vector<double> numbers = readComponents(*part, cache);
    std::vector<std::int64_t> indices(numbers.size());
    std::ranges::transform(numbers, indices.begin(),
                           [](double index) { return static_cast<std::int64_t>(std::min(index, 0x1p62)); });
    return indices;
}

torchlib::SparseElements coalesce(const Tensor& tensor, SourceCache& cache) {
    using enum SparseLayout;
    const SparseParts& parts = *tensor.sparse;
    const auto compressed = readIndices(parts.compressedIndices, cache);
    const auto plain = readIndices(parts.indices, cache);
    const auto values = readComponents(*parts.values, cache);
    try {
        return torchApi().coalesce({
            .shape = tensor.shape,
            .isCompressed = parts.layout != Coo,
            .compressesRows = parts.layout == Csr || parts.layout == Bsr,
            .isBlocked = parts.layout == Bsr || parts.layout == Bsc,
            .compressed = {parts.layout != Coo ? parts.compressedIndices->shape : Dims(), compressed},
            .plain = {parts.indices->shape, plain},
            .valueShape = parts.values->shape,
            .values = values,
            .components = info(tensor.dtype).kind == DTypeKind::Complex ? 2 : 1,
        });
    } catch (const std::invalid_argument& error) {
        throwCorrupt(std::string("a sparse tensor is inconsistent: ") + error.what());
    }
}

} // namespace

ValueReader::ValueReader(const Tensor& tensor, SourceCache& cache) : tensor_(tensor) {
    if (tensor.sparse != nullptr) {
        sparse_ = coalesce(tensor, cache);
        return;
    }
    dense_.emplace(tensor, ElementLayout::rowMajor(tensor), cache);
    if (const Quantization* quantization = tensor.quantization) {
        const bool perChannel = quantization->channelScales != nullptr;
        scales_ = perChannel ? readComponents(*quantization->channelScales, cache) : std::vector{quantization->scale};
        zeroPoints_ =
            perChannel ? readComponents(*quantization->channelZeroPoints, cache) : std::vector{quantization->zeroPoint};
        if (scales_.size() != zeroPoints_.size())
            throwCorrupt("a quantized tensor's scales do not fit its shape");
    }
}

void ValueReader::read(std::int64_t first, std::span<double> out) {
    if (!dense_) {
        std::ranges::fill(out, 0.0);
        const auto& positions = sparse_.positions;
        auto i = static_cast<std::size_t>(std::ranges::lower_bound(positions, first) - positions.begin());
        for (; i < positions.size() && positions[i] < first + std::ssize(out); ++i)
            out[static_cast<std::size_t>(positions[i] - first)] = sparse_.values[i];
        return;
    }
    dense_->read(first, out);
    if (tensor_.quantization != nullptr && !out.empty()) {
        const std::int64_t run = scales_.size() > 1 ? rowMajorStrides(tensor_.shape)[tensor_.quantization->axis] : 1;
        torchApi().dequantize(out, first, {scales_, zeroPoints_, run});
    }
    if (tensor_.negated && info(tensor_.dtype).kind != DTypeKind::Complex)
        std::ranges::transform(out, out.begin(), std::negate());
}

} // namespace cairn
