#include "core/analysis/channels.h"

#include "core/analysis/matrix_view.h"

#include <fmt/format.h>

#include <cmath>

namespace cairn {

std::vector<double> channelMaxima(const Tensor& tensor, Along along, const Context& context) {
    const auto [rows, columns] = matrixShape(tensor);
    if ((along == Along::Rows ? rows : columns) > limits::channels)
        throw Error(ErrorCode::Limit, "it has more than the limit of 4,194,304 channels");
    Tile tile = readTile(tensor, {0, 0, rows, columns}, along == Along::Rows ? rows : 1,
                         along == Along::Rows ? 1 : columns, context);
    for (double& value : tile.values)
        value = std::abs(value);
    return std::move(tile.values);
}

std::vector<Outlier> findOutliers(std::span<const double> maxima) {
    std::vector<double> live;
    std::ranges::copy_if(maxima, std::back_inserter(live), [](double x) { return x > 0 && std::isfinite(x); });
    if (live.empty())
        return {};
    const auto median = live.begin() + (std::ssize(live) - 1) / 2;
    std::ranges::nth_element(live, median);
    std::vector<Outlier> outliers;
    for (std::int64_t channel = 0; channel < std::ssize(maxima); ++channel) {
        if (const double ratio = maxima[channel] / *median; ratio >= outlierRatio)
            outliers.push_back({channel, ratio});
    }
    std::ranges::stable_sort(outliers, std::greater(), &Outlier::ratio);
    return outliers;
}

std::string describe(std::span<const Outlier> outliers) {
    constexpr std::size_t mostListed = 5;
    std::string text;
    for (const Outlier& outlier : outliers.first(std::min(outliers.size(), mostListed)))
        text += fmt::format("{}{} ({:.0f}×)", text.empty() ? "" : ", ", outlier.channel, outlier.ratio);
    return outliers.size() > mostListed ? fmt::format("{} and {} more", text, outliers.size() - mostListed) : text;
}

} // namespace cairn
