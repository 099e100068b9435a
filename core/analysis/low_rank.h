/// Weights with a low-rank update added, which are worked out a few rows at a time as they are read.
#pragma once

#include "core/document/tensor.h"

#include <deque>
#include <memory>
#include <mutex>

namespace cairn {

/// `scale * up * down`, where `up` has a row for each output and `down` one for each step of the rank.
struct LowRankUpdate {
    const Tensor* up;
    const Tensor* down;
    double scale = 1;
    bool isTransposed = false;         ///< The weight has a row for each input.
    const Tensor* magnitude = nullptr; ///< The length to which each output's weights are then scaled.
};

/// The sums of one adapter. It owns the tensors that it makes, and keeps only the factors that were read last, however
/// many threads read.
class LowRankSums {
public:
    /// The shapes must fit. The result is float32, or float64 for a weight of that dtype.
    const Tensor* add(const Tensor& weight, const LowRankUpdate& update);

private:
    struct Sum {
        const Tensor* weight;    ///< Packed, like the next three.
        const Tensor* left;      ///< Has a row for each of the weight's.
        const Tensor* right;     ///< Has a column for each of the weight's.
        const Tensor* magnitude; ///< May be null.
        double scale;
        bool scalesColumns;
        std::mutex measuring;
        std::vector<float> stretches; ///< What brings each output to its magnitude. Empty until it is first needed.
    };
    using Bytes = std::shared_ptr<const std::string>;
    template <class Real>
    class Reader;

    Bytes rightFactorOf(const Sum& sum, SourceCache& cache);

    Arena arena_;
    std::deque<Sum> sums_;
    std::mutex mutex_;
    std::deque<std::pair<const Sum*, Bytes>> recent_; ///< The newest last.
    std::size_t recentBytes_ = 0;
};

} // namespace cairn
