#include "core/analysis/low_rank.h"

#include "core/analysis/conversion.h"
#include "core/analysis/kernels.h"
#include "core/analysis/matrix_product.h"

#include <cmath>

namespace cairn {
namespace {

/// Several threads can be at as many small weights.
constexpr std::size_t keptFactorBytes = limits::mebibyte;

bool isHalf(DType dtype) {
    return dtype == DType::Float16 || dtype == DType::BFloat16;
}

/// With its first dimension as the rows, and the others run together.
const Tensor* asMatrix(Arena& arena, const Tensor& tensor, DType dtype, bool transposes) {
    const std::array shape{tensor.shape.front(), tensor.elementCount / tensor.shape.front()};
    const Tensor* matrix = makeRowMajor(arena, dtype, shape, packed(arena, tensor, dtype)->storage);
    return transposes ? packed(arena, *permuted(arena, *matrix, std::array<std::size_t, 2>{1, 0}), dtype) : matrix;
}

} // namespace

template <class Real>
class LowRankSums::Reader {
public:
    Reader(LowRankSums& owner, Sum& sum, SourceCache& cache)
        : owner_(owner), sum_(sum), cache_(cache), rank_(static_cast<std::size_t>(sum.right->shape[0])),
          columns_(static_cast<std::size_t>(sum.right->shape[1])) {}

    void operator()(std::int64_t first, std::int64_t count, char* out) const {
        const std::span values(reinterpret_cast<Real*>(out), static_cast<std::size_t>(count));
        readSums(static_cast<std::size_t>(first), values);
        if (sum_.magnitude != nullptr)
            stretch(static_cast<std::size_t>(first), values);
    }

private:
    void read(const Tensor& tensor, std::size_t first, std::span<Real> out) const {
        const SourcePtr source = cache_.open(*tensor.storage);
        if (!isHalf(tensor.dtype))
            return source->read(first * sizeof(Real), {reinterpret_cast<char*>(out.data()), out.size_bytes()});
        if constexpr (std::is_same_v<Real, float>)
            widen(tensor.dtype, source->readString(2 * first, 2 * out.size()).data(), out.size(), out.data());
    }

    void readSums(std::size_t first, std::span<Real> values) const {
        read(*sum_.weight, first, values);
        const Bytes factor = owner_.rightFactorOf(sum_, cache_);
        const auto* right = reinterpret_cast<const Real*>(factor->data());
        const std::size_t firstRow = first / columns_;
        std::vector<Real> left(((first + values.size() - 1) / columns_ + 1 - firstRow) * rank_);
        read(*sum_.left, firstRow * rank_, left);
        // There are at most three blocks: the end of a row, whole rows, and the start of another.
        while (!values.empty()) {
            const std::size_t column = first % columns_;
            const std::size_t width = std::min(columns_ - column, values.size());
            const std::size_t rows = width == columns_ ? values.size() / columns_ : 1;
            addProduct(ScaledProduct<Real>{&left[(first / columns_ - firstRow) * rank_], right + column, values.data(),
                                           rows, width, rank_, columns_, static_cast<Real>(sum_.scale)});
            first += rows * width;
            values = values.subspan(rows * width);
        }
    }

    /// Calls `visit` with each value and the number of the output that it belongs to.
    template <class Visit>
    void forEachOutput(std::size_t first, std::span<Real> values, Visit visit) const {
        std::size_t row = first / columns_;
        std::size_t column = first % columns_;
        for (Real& value : values) {
            visit(value, sum_.scalesColumns ? column : row);
            if (++column == columns_) {
                column = 0;
                ++row;
            }
        }
    }

    /// A pass of its own over the whole weight, since an output's values can lie in every row.
    std::vector<float> measureStretches() const {
        constexpr std::size_t batch = 65536;
        const auto count = static_cast<std::size_t>(sum_.weight->elementCount);
        std::vector<double> squares(static_cast<std::size_t>(sum_.magnitude->elementCount));
        std::vector<Real> values;
        for (std::size_t first = 0; first < count; first += batch) {
            cache_.context().throwIfStopped();
            values.resize(std::min(batch, count - first));
            readSums(first, values);
            forEachOutput(first, values, [&](double value, std::size_t output) { squares[output] += value * value; });
        }
        values.resize(squares.size());
        read(*sum_.magnitude, 0, values);
        std::vector<float> stretches(squares.size());
        for (std::size_t output = 0; output < squares.size(); ++output)
            stretches[output] = static_cast<float>(values[output] / std::sqrt(squares[output]));
        return stretches;
    }

    void stretch(std::size_t first, std::span<Real> values) const {
        {
            const std::lock_guard lock(sum_.measuring);
            if (sum_.stretches.empty())
                sum_.stretches = measureStretches();
        }
        forEachOutput(first, values, [&](Real& value, std::size_t output) { value *= sum_.stretches[output]; });
    }

    LowRankSums& owner_;
    Sum& sum_;
    SourceCache& cache_;
    std::size_t rank_;
    std::size_t columns_;
};

LowRankSums::Bytes LowRankSums::rightFactorOf(const Sum& sum, SourceCache& cache) {
    const std::lock_guard lock(mutex_);
    if (const auto found = std::ranges::find(recent_, &sum, &std::pair<const Sum*, Bytes>::first);
        found != recent_.end())
        return found->second;
    const Storage& storage = *sum.right->storage;
    recent_.emplace_back(&sum, std::make_shared<std::string>(cache.open(storage)->readString(0, storage.size())));
    recentBytes_ += storage.size();
    // Threads can be at the end of one weight and the start of the next.
    for (; recentBytes_ > keptFactorBytes && recent_.size() > 2; recent_.pop_front())
        recentBytes_ -= recent_.front().second->size();
    return recent_.back().second;
}

const Tensor* LowRankSums::add(const Tensor& weight, const LowRankUpdate& update) {
    const DType real = weight.dtype == DType::Float64 ? weight.dtype : DType::Float32;
    const Tensor& right = update.isTransposed ? *update.up : *update.down;
    if (right.elementCount > limits::matrixElements)
        throw Error(ErrorCode::Limit, "a factor has more than the limit of 2^28 values");
    Sum& sum = sums_.emplace_back();
    sum.weight = packed(arena_, weight, isHalf(weight.dtype) ? weight.dtype : real);
    sum.left = asMatrix(arena_, update.isTransposed ? *update.down : *update.up, real, update.isTransposed);
    sum.right = asMatrix(arena_, right, real, update.isTransposed);
    sum.magnitude = update.magnitude != nullptr ? packed(arena_, *update.magnitude, real) : nullptr;
    sum.scale = update.scale;
    sum.scalesColumns = update.isTransposed;
    return makeComputed(arena_, real, weight, [this, &sum, real](SourceCache& cache) -> ElementReader {
        if (real == DType::Float64)
            return Reader<double>(*this, sum, cache);
        return Reader<float>(*this, sum, cache);
    });
}

} // namespace cairn
