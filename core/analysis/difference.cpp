#include "core/analysis/difference.h"

#include "core/analysis/conversion.h"
#include "core/analysis/element_stream.h"
#include "core/analysis/pair_sums.h"
#include "core/analysis/value_reader.h"
#include "core/base/threads/parallel.h"
#include "core/document/packing.h"

#include <cmath>
#include <mutex>

namespace cairn {
namespace {

constexpr std::int64_t chunkElements = std::int64_t{1} << 21;

bool isComplex(const Tensor& tensor) {
    return info(tensor.dtype).kind == DTypeKind::Complex && tensor.sparse == nullptr;
}

bool isAsStored(const Tensor& tensor) {
    return tensor.sparse == nullptr && tensor.quantization == nullptr && !tensor.negated && !tensor.conjugated;
}

const Tensor* partsOf(Arena& arena, const Tensor& complex) {
    const std::array shape{2 * complex.elementCount};
    return makeRowMajor(arena, componentType(complex.dtype), shape, packed(arena, complex, complex.dtype)->storage);
}

/// One pair, cut into chunks that threads can take independently.
class PairStream {
public:
    PairStream(TensorPair pair, Arena& arena) : a_(pair.a), b_(pair.b) {
        // A stream of one tensor refuses what cannot be read.
        const std::int64_t repeats = std::min(ElementStream(*a_).repeats(), ElementStream(*b_).repeats());
        if (isComplex(*a_) && isComplex(*b_)) {
            a_ = partsOf(arena, *a_);
            b_ = partsOf(arena, *b_);
        }
        isDirect_ = isAsStored(*a_) && isAsStored(*b_) && a_->dtype == b_->dtype;
        const auto layoutOf = isDirect_ && std::ranges::equal(a_->strides, b_->strides) ? ElementLayout::storageOrder
                                                                                        : ElementLayout::rowMajor;
        layouts_ = {layoutOf(*a_), layoutOf(*b_)};
        if (layouts_[0].count != layouts_[1].count)
            throw Error(ErrorCode::Unsupported, "their elements are packed differently");
        if (count() > limits::unstoredElements && (repeats > 1 || isSparse() || isComplex(*pair.a)))
            throw Error(ErrorCode::Limit, "it declares more than the limit of 2^32 elements that are not stored");
    }

    std::size_t chunkCount() const { return static_cast<std::size_t>((count() - 1) / chunkSize() + 1); }

    PairSums readChunk(std::size_t chunk, double relativeTolerance, SourceCache& cache, const Context& context) const {
        const std::span<char> buffer = threadBuffer();
        char* const first = buffer.data();
        char* const second = first + buffer.size() / 2;
        PairSums sums;
        const auto forEachPiece = [&](DType dtype, const auto& read) {
            const auto piece = static_cast<std::int64_t>(buffer.size() / 2 / elementBytes(dtype));
            const std::int64_t begin = static_cast<std::int64_t>(chunk) * chunkSize();
            const std::int64_t end = std::min(count(), begin + chunkSize());
            for (std::int64_t at = begin; at < end; at += piece) {
                context.throwIfStopped();
                const auto size = static_cast<std::size_t>(std::min(piece, end - at));
                read(at, size);
                sums.merge(sumPairs(dtype, first, second, size, relativeTolerance));
            }
        };
        if (isDirect_) {
            TensorReader a(*a_, layouts_[0], cache);
            TensorReader b(*b_, layouts_[1], cache);
            forEachPiece(layouts_[0].dtype, [&](std::int64_t at, std::size_t size) {
                a.read(at, static_cast<std::int64_t>(size), first);
                b.read(at, static_cast<std::int64_t>(size), second);
            });
        } else {
            ValueReader a(*a_, cache);
            ValueReader b(*b_, cache);
            forEachPiece(DType::Float64, [&](std::int64_t at, std::size_t size) {
                a.read(at, {reinterpret_cast<double*>(first), size});
                b.read(at, {reinterpret_cast<double*>(second), size});
            });
        }
        return sums;
    }

private:
    std::int64_t count() const { return layouts_[0].count; }
    bool isSparse() const { return a_->sparse != nullptr || b_->sparse != nullptr; }
    /// A sparse tensor's reader holds all its values, so there is only one.
    std::int64_t chunkSize() const { return isSparse() ? std::max(count(), chunkElements) : chunkElements; }

    const Tensor* a_;
    const Tensor* b_;
    bool isDirect_ = false;
    std::array<ElementLayout, 2> layouts_;
};

Difference finish(std::span<const PairSums> chunks, ErrorBounds tolerance) {
    PairSums sums;
    for (const PairSums& chunk : chunks)
        sums.merge(chunk);
    Difference difference{sums.maxAbs, 0, std::nullopt, sums.excess <= tolerance.absolute};
    if (sums.errors > 0)
        difference.relativeL2 = static_cast<double>(std::sqrt(sums.errors / sums.squaresOfA));
    if (sums.errors == 0)
        difference.cosine = 1;
    else if (sums.squaresOfA > 0 && sums.squaresOfB > 0)
        difference.cosine =
            std::clamp(static_cast<double>(sums.products / std::sqrt(sums.squaresOfA * sums.squaresOfB)), -1.0, 1.0);
    if (sums.hasNanMismatch || sums.hasInfMismatch) {
        difference.maxAbs = sums.hasNanMismatch ? std::nan("") : HUGE_VAL;
        difference.relativeL2 = difference.maxAbs;
        difference.cosine = std::nan("");
        difference.isWithinTolerance = false;
    }
    return difference;
}

struct Job {
    std::size_t index;
    PairStream stream;
    std::size_t firstChunk;
};

} // namespace

std::vector<DifferenceResult> computeDifferences(std::span<const TensorPair> pairs, ErrorBounds tolerance,
                                                 const Context& context) {
    std::vector<DifferenceResult> results(pairs.size());
    Arena arena;
    std::vector<Job> jobs;
    std::size_t chunkCount = 0;
    for (std::size_t index = 0; index < pairs.size(); ++index) {
        try {
            const auto [a, b] = pairs[index];
            const bool lackData = !a->hasData() && !b->hasData() && !isUndecoded(*a) && !isUndecoded(*b);
            if (a->elementCount == 0 || lackData) {
                results[index].difference = finish({}, tolerance);
                continue;
            }
            jobs.push_back({index, PairStream(pairs[index], arena), chunkCount});
            chunkCount += jobs.back().stream.chunkCount();
        } catch (const Error& error) {
            results[index].problem = error.cause();
        }
    }

    std::vector<PairSums> chunks(chunkCount);
    std::vector<SourceCache> caches(loopWidth(chunkCount), SourceCache(context));
    std::mutex mutex;
    std::atomic<std::size_t> done = 0;
    parallelFor(chunkCount, [&](std::size_t chunk, std::size_t worker) {
        const Job& job = *std::prev(std::ranges::upper_bound(jobs, chunk, {}, &Job::firstChunk));
        try {
            chunks[chunk] = job.stream.readChunk(chunk - job.firstChunk, tolerance.relative, caches[worker], context);
        } catch (const Error& error) {
            const std::lock_guard lock(mutex);
            results[job.index].problem = error.what();
        }
        context.report(++done, chunkCount);
    });
    for (const Job& job : jobs) {
        if (results[job.index].problem.empty())
            results[job.index].difference =
                finish(std::span(chunks).subspan(job.firstChunk, job.stream.chunkCount()), tolerance);
    }
    return results;
}

const Tensor* subtracted(Arena& arena, TensorPair pair) {
    const bool holdsPairs = pair.a->dtype == DType::Float4Pair;
    std::vector<std::int64_t> shape(std::max<std::size_t>(pair.a->shape.size(), holdsPairs ? 1 : 0), 1);
    std::ranges::copy(pair.a->shape, shape.begin());
    // A pair of float4 values is one element, and has two differences.
    if (holdsPairs)
        shape.back() *= 2;
    Tensor* like = makeRowMajor(arena, DType::Float64, shape, nullptr);
    like->device = pair.a->device;
    return makeComputed(arena, DType::Float64, *like, [pair](SourceCache& cache) -> ElementReader {
        return [a = ValueReader(*pair.a, cache), b = ValueReader(*pair.b, cache),
                before = std::vector<double>()](std::int64_t first, std::int64_t count, char* out) mutable {
            const std::span values(reinterpret_cast<double*>(out), static_cast<std::size_t>(count));
            before.resize(values.size());
            a.read(first, before);
            b.read(first, values);
            for (std::size_t i = 0; i < values.size(); ++i) {
                const bool isSame = values[i] == before[i] || (std::isnan(values[i]) && std::isnan(before[i]));
                values[i] = isSame ? 0 : values[i] - before[i];
            }
        };
    });
}

} // namespace cairn
