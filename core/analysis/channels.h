/// The largest magnitude in each channel of a tensor, and the channels that stand out.
#pragma once

#include "core/base/context.h"
#include "core/document/tensor.h"

namespace cairn {

enum class Along : std::uint8_t { Rows, Columns };

/// The largest magnitude in each row or each column of a tensor's matrix; NaN for one that holds a NaN.
std::vector<double> channelMaxima(const Tensor& tensor, Along along, const Context& context);

struct Outlier {
    std::int64_t channel;
    double ratio; ///< Of its maximum to the median of those that are not zero.
};

constexpr double outlierRatio = 8;

/// The channels that reach `outlierRatio`, the largest first.
std::vector<Outlier> findOutliers(std::span<const double> maxima);

/// "13 (60×), 7 (9×)"
std::string describe(std::span<const Outlier> outliers);

} // namespace cairn
