/// Histograms and quantiles of a tensor's finite values.
#pragma once

#include "core/analysis/statistics.h"
#include "core/base/context.h"

namespace cairn {

/// Equal bins over the finite values. The last bin includes `high`.
struct Histogram {
    double low = 0;
    double high = 0;
    std::vector<std::int64_t> counts;

    double edge(std::size_t bin) const;
};

/// Counts every value. Integers over a narrow range get one bin each. Empty where nothing is finite.
Histogram computeHistogram(const Tensor& tensor, const Statistics& statistics, std::size_t bins,
                           const Context& context);

/// Of the finite values, each rounded down to one that occurs. Past half a million elements they are good to three
/// digits. Empty where nothing is finite.
std::vector<double> computeQuantiles(const Tensor& tensor, std::span<const double> fractions, const Context& context);

} // namespace cairn
