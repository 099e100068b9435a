#include "model/tensor_preview.h"

#include <cmath>

namespace cairn {

TensorPreview::TensorPreview() {
    const auto explain = [this](const QString& message) {
        problem_ = message;
        Q_EMIT summaryChanged();
    };
    connect(&summaryLane_, &JobLane::failed, this, explain);
    connect(&tileLane_, &JobLane::failed, this, explain);
}

void TensorPreview::show(TensorHandle tensor) {
    if (tensor && !(tensor_ && std::ranges::equal((*tensor).shape, (*tensor_).shape))) {
        folding_ = naturalFolding(*tensor);
        slice_ = 0;
    }
    tensor_ = std::move(tensor);
    statistics_.reset();
    histogram_ = {};
    problem_.clear();
    summaryLane_.cancel();
    refold();
    Q_EMIT summaryChanged();
    if (!tensor_)
        return;
    summaryLane_.start([this, shown = tensor_](const JobLane::Job& job) {
        const Statistics statistics = computeStatistics(*shown, job.task);
        job.deliver([this, statistics] {
            statistics_ = statistics;
            Q_EMIT summaryChanged();
        });
        const double bins = std::clamp(2 * std::sqrt(static_cast<double>((*shown).elementCount)), 16.0, 200.0);
        job.deliver([this, histogram = computeHistogram(*shown, statistics, static_cast<std::size_t>(bins), job.task)] {
            histogram_ = histogram;
            Q_EMIT summaryChanged();
        });
    });
}

void TensorPreview::setFolding(Folding folding) {
    folding_ = folding;
    refold();
}

void TensorPreview::setSlice(std::int64_t slice) {
    slice_ = slice;
    refold();
}

void TensorPreview::refold() {
    tileLane_.cancel();
    shape_ = tensor_ ? matrixShape(*tensor_, folding_) : MatrixShape{1, 0, 0};
    slice_ = std::clamp<std::int64_t>(slice_, 0, shape_.slices - 1);
    values_.setSlice(tensor_, shape_, slice_);
    Q_EMIT matrixChanged();
}

void TensorPreview::requestTile(const Region& region, QSize pixels) {
    if (!tensor_)
        return;
    tileLane_.start([this, tensor = tensor_, shape = shape_, region, pixels](const JobLane::Job& job) {
        job.deliver([this, tile = readTile(*tensor, shape, region, pixels.height(), pixels.width(), job.task)] {
            Q_EMIT tileReady(tile);
        });
    });
}

} // namespace cairn
