#include "core/analysis/statistics.h"

#include "core/analysis/element_stream.h"
#include "core/analysis/kernels.h"
#include "core/base/threads/parallel.h"

#include <cmath>
#include <mutex>

namespace cairn {
namespace {

Statistics finish(const ElementStream& stream, std::span<const Moments> chunks) {
    Moments total;
    for (const Moments& chunk : chunks)
        total.merge(chunk);
    total.repeat(stream.repeats());
    if (stream.isNegated())
        total.negate();
    return statisticsOf(total);
}

struct Job {
    std::size_t index;
    ElementStream stream;
    std::size_t firstChunk;
    std::size_t chunksLeft;
    std::vector<Moments> chunks;
    std::string problem;
};

} // namespace

Statistics statisticsOf(const Moments& moments) {
    Statistics statistics{std::nullopt, moments.nan, moments.inf, moments.zeros};
    if (moments.finite > 0) {
        // Adding zero turns -0 into 0, which SIMD targets would otherwise disagree on.
        statistics.finite = {moments.min + 0.0, moments.max + 0.0, static_cast<double>(moments.mean) + 0.0,
                             static_cast<double>(std::sqrt(moments.squaredDeviations / moments.finite))};
    }
    return statistics;
}

Moments momentsOf(const Statistics& statistics, std::int64_t elements) {
    Moments moments{0, statistics.nan, statistics.inf, statistics.zeros};
    if (const auto& finite = statistics.finite) {
        moments.finite = std::max<std::int64_t>(elements - statistics.nan - statistics.inf, 1);
        moments.min = finite->min;
        moments.max = finite->max;
        moments.mean = finite->mean;
        moments.squaredDeviations = static_cast<long double>(finite->std) * finite->std * moments.finite;
    }
    return moments;
}

void computeStatistics(std::span<const Tensor* const> tensors, const Context& context,
                       const StatisticsHandler& onResult, SourceCache* warm) {
    std::vector<Job> jobs;
    jobs.reserve(tensors.size());
    std::size_t chunkCount = 0;
    for (std::size_t index = 0; index < tensors.size(); ++index) {
        try {
            ElementStream stream(*tensors[index]);
            const std::size_t chunks = stream.chunkCount();
            jobs.push_back({index, std::move(stream), chunkCount, chunks, {}, {}});
            chunkCount += chunks;
        } catch (const Error& error) {
            onResult(index, {std::nullopt, error.cause()});
        }
    }

    std::vector<std::unique_ptr<SourceCache>> caches(loopWidth(chunkCount));
    std::mutex mutex;
    std::size_t done = 0;
    parallelFor(chunkCount, [&](std::size_t chunk, std::size_t worker) {
        Job& job = *std::prev(std::ranges::upper_bound(jobs, chunk, {}, &Job::firstChunk));
        const bool isWarm = worker == 0 && warm != nullptr;
        if (!isWarm && !caches[worker])
            caches[worker] = std::make_unique<SourceCache>(context);
        SourceCache& cache = isWarm ? *warm : *caches[worker];
        Moments moments;
        std::string problem;
        try {
            const auto add = [&](DType dtype, const char* elements, std::size_t count) {
                moments.merge(summarize(dtype, elements, count));
            };
            moments.merge(Moments::ofZeros(job.stream.readChunk(chunk - job.firstChunk, cache, context, add)));
        } catch (const Error& error) {
            problem = error.cause();
        }

        const std::lock_guard lock(mutex);
        job.chunks.resize(job.stream.chunkCount());
        job.chunks[chunk - job.firstChunk] = moments;
        if (!problem.empty())
            job.problem = problem;
        if (--job.chunksLeft == 0) {
            const std::vector<Moments> chunks = std::move(job.chunks);
            onResult(job.index,
                     {job.problem.empty() ? std::optional(finish(job.stream, chunks)) : std::nullopt, job.problem});
        }
        context.report(++done, chunkCount);
    });
}

Statistics computeStatistics(const Tensor& tensor, const Context& context) {
    const Tensor* const pointer = &tensor;
    StatisticsResult result;
    computeStatistics({&pointer, 1}, context, [&](std::size_t, StatisticsResult found) { result = std::move(found); });
    if (!result.statistics)
        throw Error(ErrorCode::Io, result.problem);
    return *result.statistics;
}

} // namespace cairn
