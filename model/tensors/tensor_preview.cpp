#include "model/tensors/tensor_preview.h"

#include "model/shell/advice.h"
#include "model/shell/qt_text.h"

#include <cmath>

namespace cairn {

TensorPreview::TensorPreview(Engine& engine)
    : values_(engine), summaryLane_(engine), tileLane_(engine), profileLane_(engine) {
    const auto explain = [this](const QString& message) {
        problem_ = message;
        Q_EMIT summaryChanged();
    };
    connect(&summaryLane_, &JobLane::failed, this, explain);
    connect(&tileLane_, &JobLane::failed, this, explain);
}

void TensorPreview::show(std::optional<ShownTensor> tensor) {
    if (tensor) {
        const TensorInfo& next = tensor->info;
        const bool isOtherShape = std::exchange(lastShape_, next.shape) != next.shape;
        if (isOtherShape)
            plane_ = next.naturalPlane();
        if (std::exchange(lastName_, next.name) != next.name || isOtherShape)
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
    const double bins = std::clamp(2 * std::sqrt(static_cast<double>(tensor_->info.elements)), 16.0, 200.0);
    const request::Summarize summarizing{
        tensor_->source, static_cast<std::size_t>(bins), {quantileFractions.begin(), quantileFractions.end()}};
    summaryLane_.start([this, summarizing](const JobLane::Job& job) {
        job.ask(summarizing, [&](const TensorSummary& summary) {
            job.deliver([this, summary] {
                statistics_ = summary.statistics;
                histogram_ = summary.histogram;
                quantiles_ = summary.quantiles;
                if (!colorRange_)
                    colorRange_ = summary.statistics.finite;
                Q_EMIT summaryChanged();
            });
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
    shape_ = tensor_ ? tensor_->info.shapeOf(plane_) : MatrixShape();
    values_.setMatrix(tensor_, plane_);
    Q_EMIT matrixChanged();
    readProfile();
}

void TensorPreview::setProfile(std::optional<request::Profile> profile) {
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
    if (!tensor_ || !profile_)
        return Q_EMIT profileChanged({}, {});
    Q_EMIT profileChanged({}, tr("Reading…"));
    profileLane_.start(
        [this, reading = request::ReadProfile{tensor_->source, plane_, *profile_}](const JobLane::Job& job) {
            std::vector<double> found;
            QString message = tr("It has no elements.");
            try {
                found = job.ask(reading);
            } catch (const Error& error) {
                message = toQt(worded(error));
            }
            job.deliver([this, found, message] { Q_EMIT profileChanged(found, message); });
        });
}

void TensorPreview::requestTile(const Region& region, QSize pixels) {
    if (!tensor_)
        return;
    const request::ReadTile reading{tensor_->source, plane_, region, {pixels.height(), pixels.width()}};
    tileLane_.start([this, reading](const JobLane::Job& job) {
        job.deliver([this, tile = job.ask(reading)] { Q_EMIT tileReady(tile); });
    });
}

} // namespace cairn
