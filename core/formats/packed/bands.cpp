#include "core/formats/packed/bands.h"

#include "core/document/tensor_reader.h"

namespace cairn {
namespace {

constexpr std::int64_t bandElements = std::int64_t{1} << 20;
/// Fields of any width fill whole words at this many.
constexpr std::int64_t fewestBandRows = 32;
constexpr std::int64_t mostColumns = std::int64_t{1} << 21;

/// Of one of the matrices in the tensor's last two axes.
ElementLayout columnsOf(const Tensor& tensor, std::int64_t matrix, Range columns) {
    const std::size_t rank = tensor.shape.size();
    std::int64_t offset = tensor.offset + columns.first * tensor.strides.back();
    for (std::size_t axis = rank - 2; axis-- > 0;) {
        offset += matrix % tensor.shape[axis] * tensor.strides[axis];
        matrix /= tensor.shape[axis];
    }
    const std::int64_t rows = tensor.shape[rank - 2];
    return {tensor.dtype,
            {rows, columns.count},
            {tensor.strides[rank - 2], tensor.strides.back()},
            offset,
            rows * columns.count};
}

std::vector<float> readAsFloats(const Tensor& tensor, const ElementLayout& layout, Range elements, SourceCache& cache) {
    TensorReader reader(tensor, layout, cache);
    std::vector<float> values(static_cast<std::size_t>(elements.count));
    if (tensor.dtype == DType::Float32) {
        reader.read(elements.first, elements.count, reinterpret_cast<char*>(values.data()));
        return values;
    }
    std::vector<double> exact(values.size());
    reader.read(elements.first, exact);
    std::ranges::transform(exact, values.begin(), [](double value) { return static_cast<float>(value); });
    return values;
}

class BandReader {
public:
    BandReader(Dims shape, BandDecoder decodeBand)
        : rows_(shape[shape.size() - 2]), columns_(shape.back()), decodeBand_(std::move(decodeBand)) {
        if (columns_ > mostColumns)
            throw Error(ErrorCode::Limit, "a row has more than the limit of 2^21 elements for unpacking");
    }

    void operator()(std::int64_t first, std::int64_t count, char* out) {
        auto* next = reinterpret_cast<float*>(out);
        for (const std::int64_t end = first + count; first < end;) {
            if (first < held_.first || first >= held_.first + held_.count)
                holdBandOf(first / columns_);
            const std::int64_t taken = std::min(end, held_.first + held_.count) - first;
            next = std::copy_n(band_.begin() + (first - held_.first), taken, next);
            first += taken;
        }
    }

private:
    void holdBandOf(std::int64_t rowAmongAll) {
        const std::int64_t height =
            std::max<std::int64_t>(bandElements / columns_ / fewestBandRows, 1) * fewestBandRows;
        const std::int64_t matrix = rowAmongAll / rows_;
        const std::int64_t top = rowAmongAll % rows_ / height * height;
        const Range rows{top, std::min(height, rows_ - top)};
        // A decoder that throws leaves the band half written.
        held_ = {};
        band_.resize(static_cast<std::size_t>(rows.count * columns_));
        decodeBand_(matrix, rows, band_.data());
        held_ = {(matrix * rows_ + top) * columns_, std::ssize(band_)};
    }

    std::int64_t rows_;
    std::int64_t columns_;
    BandDecoder decodeBand_;
    std::vector<float> band_;
    Range held_; ///< The elements that the band has.
};

} // namespace

std::vector<float> readFloats(const Tensor& tensor, Range elements, SourceCache& cache) {
    return readAsFloats(tensor, ElementLayout::rowMajor(tensor), elements, cache);
}

std::string readBytes(const Tensor& tensor, Range bytes, SourceCache& cache) {
    const std::uint64_t start = bytesFor(tensor.dtype, tensor.offset) + static_cast<std::uint64_t>(bytes.first);
    return cache.open(*tensor.storage)->readString(start, static_cast<std::uint64_t>(bytes.count));
}

std::vector<float> readFloatColumns(const Tensor& matrix, Range columns, SourceCache& cache) {
    const ElementLayout layout = columnsOf(matrix, 0, columns);
    return readAsFloats(matrix, layout, {0, layout.count}, cache);
}

std::vector<std::uint32_t> readWordColumns(const Tensor& matrix, Range columns, SourceCache& cache) {
    TensorReader reader(matrix, columnsOf(matrix, 0, columns), cache);
    std::vector<std::uint32_t> words(static_cast<std::size_t>(reader.layout().count));
    reader.read(0, std::ssize(words), reinterpret_cast<char*>(words.data()));
    return words;
}

ElementReader bandReader(Dims shape, BandDecoder decodeBand) {
    return BandReader(shape, std::move(decodeBand));
}

Tensor* withLastAxesSwapped(Arena& arena, const Tensor& tensor) {
    std::vector<std::int64_t> swapped(tensor.shape.begin(), tensor.shape.end());
    std::swap(swapped.back(), swapped[swapped.size() - 2]);
    const Dims shape = arena.copyOf<std::int64_t>(swapped);
    return makeComputed(arena, DType::Float32, shape, [&tensor, shape](SourceCache& cache) {
        return bandReader(shape, [&tensor, shape, &cache](std::int64_t matrix, Range rows, float* out) {
            const ElementLayout layout = columnsOf(tensor, matrix, rows);
            const std::vector<float> stored = readAsFloats(tensor, layout, {0, layout.count}, cache);
            for (std::int64_t row = 0; row < rows.count; ++row) {
                for (std::int64_t column = 0; column < shape.back(); ++column)
                    *out++ = stored[column * rows.count + row];
            }
        });
    });
}

} // namespace cairn
