/// The range, mean and deviation of tensors, and their counts of NaN, infinity and zero.
#pragma once

#include "core/analysis/moments.h"
#include "core/base/context.h"
#include "core/document/tensor.h"

#include <string>

namespace cairn {

struct Statistics {
    struct Finite {
        double min;
        double max;
        double mean;
        double std; ///< Of the population.
    };
    std::optional<Finite> finite; ///< Absent where no value is finite.
    std::int64_t nan = 0;
    std::int64_t inf = 0;
    std::int64_t zeros = 0;
};

Statistics statisticsOf(const Moments& moments);
/// For merging the statistics of several tensors.
Moments momentsOf(const Statistics& statistics, std::int64_t elements);

struct StatisticsResult {
    std::optional<Statistics> statistics;
    std::string problem; ///< Why there are none.
};

using StatisticsHandler = std::function<void(std::size_t index, StatisticsResult result)>;

/// One streamed pass on all cores, in flat memory. `onResult` is called once for each tensor, never concurrently, as
/// soon as that tensor is done. Results do not depend on the number of cores. `warm` is a cache that has the
/// tensors' file open already.
void computeStatistics(std::span<const Tensor* const> tensors, const Context& context,
                       const StatisticsHandler& onResult, SourceCache* warm = nullptr);
/// Throws where the tensor cannot be read.
Statistics computeStatistics(const Tensor& tensor, const Context& context);

} // namespace cairn
