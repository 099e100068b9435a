#include "model/tensors/tensor_preview.h"

#include "core/analysis/channels.h"
#include "core/analysis/spectrum.h"
#include "model/shell/qt_text.h"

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
    if (tensor) {
        const std::vector<std::int64_t> dims((*tensor).shape.begin(), (*tensor).shape.end());
        const bool isOtherShape = std::exchange(lastShape_, dims) != dims;
        if (isOtherShape)
            plane_ = naturalPlane(*tensor);
        if (std::exchange(lastName_, std::string(tensor.named.name)) != tensor.named.name || isOtherShape)
            colorRange_.reset();
    }
    tensor_ = std::move(tensor);
    statistics_.reset();
    histogram_ = {};
    quantiles_.clear();
    problem_.clear();
    summaryLane_.cancel();
    cut();
    Q_EMIT summaryChanged();
    if (tensor_)
        summarize();
}

void TensorPreview::summarize() {
    summaryLane_.start([this, shown = tensor_](const JobLane::Job& job) {
        const Statistics statistics = computeStatistics(*shown, job.context);
        job.deliver([this, statistics] {
            statistics_ = statistics;
            if (!colorRange_)
                colorRange_ = statistics.finite;
            Q_EMIT summaryChanged();
        });
        const double bins = std::clamp(2 * std::sqrt(static_cast<double>((*shown).elementCount)), 16.0, 200.0);
        job.deliver(
            [this, histogram = computeHistogram(*shown, statistics, static_cast<std::size_t>(bins), job.context)] {
                histogram_ = histogram;
                Q_EMIT summaryChanged();
            });
        job.deliver([this, quantiles = computeQuantiles(*shown, quantileFractions, job.context)] {
            quantiles_ = quantiles;
            Q_EMIT summaryChanged();
        });
    });
}

void TensorPreview::setPlane(Plane plane) {
    plane_ = std::move(plane);
    cut();
}

void TensorPreview::fitColors() {
    colorRange_ = statistics_ ? statistics_->finite : std::nullopt;
    Q_EMIT summaryChanged();
}

void TensorPreview::cut() {
    tileLane_.cancel();
    matrix_ = {};
    try {
        if (tensor_)
            matrix_ = deriveTensor({tensor_}, [this](Arena& arena) { return cutPlane(arena, *tensor_, plane_); });
    } catch (const Error& error) {
        problem_ = toQt(error.what());
    }
    shape_ = matrix_ ? matrixShape(*matrix_) : MatrixShape();
    values_.setMatrix(matrix_, [tensor = tensor_, plane = plane_](std::int64_t row, std::int64_t column) {
        return cellIndexText(*tensor, plane, row, column);
    });
    Q_EMIT matrixChanged();
    readProfile();
}

void TensorPreview::setProfile(Profile profile) {
    if (std::exchange(profile_, profile) != profile)
        readProfile();
}

void TensorPreview::stopProfile() {
    if (profileLane_.isBusy())
        Q_EMIT profileChanged({}, tr("Stopped."));
    profileLane_.cancel();
}

void TensorPreview::readProfile() {
    profileLane_.cancel();
    if (!matrix_ || profile_ == Profile::None)
        return Q_EMIT profileChanged({}, {});
    Q_EMIT profileChanged({}, tr("Reading…"));
    profileLane_.start([this, matrix = matrix_, profile = profile_](const JobLane::Job& job) {
        std::vector<double> found;
        QString message = tr("It has no elements.");
        try {
            found =
                profile == Profile::SingularValues
                    ? singularValues(*matrix, job.context)
                    : channelMaxima(*matrix, profile == Profile::RowMaxima ? Along::Rows : Along::Columns, job.context);
        } catch (const Error& error) {
            message = toQt(error.what());
        }
        job.deliver([this, found, message] { Q_EMIT profileChanged(found, message); });
    });
}

void TensorPreview::requestTile(const Region& region, QSize pixels) {
    if (!matrix_)
        return;
    tileLane_.start([this, matrix = matrix_, region, pixels](const JobLane::Job& job) {
        job.deliver([this, tile = readTile(*matrix, region, pixels.height(), pixels.width(), job.context)] {
            Q_EMIT tileReady(tile);
        });
    });
}

} // namespace cairn
