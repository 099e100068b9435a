#include "model/tensors/tensor_preview.h"

#include "model/shell/advice.h"
#include "model/shell/qt_text.h"

#include <cmath>

namespace cairn {
namespace {

/// Colours that were kept from a tensor this many times as wide would leave the picture blank.
constexpr double faintestShare = 30;

} // namespace

Picture pictureFor(const TensorInfo& tensor) {
    constexpr std::int64_t mostNumbers = 36;
    constexpr std::int64_t widestKernel = 32;
    const std::vector<std::int64_t>& shape = tensor.shape;
    if (tensor.elements <= mostNumbers || info(tensor.dtype).kind == DTypeKind::Integer)
        return Picture::Numbers;
    if (std::ranges::count(shape, tensor.elements) == 1)
        return Picture::Line;
    const bool isKernel =
        shape.size() == 4 && shape[0] > 1 && shape[2] > 1 && shape[2] == shape[3] && shape[2] <= widestKernel;
    return isKernel ? Picture::Kernels : Picture::Heatmap;
}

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
        const bool isOtherKind =
            std::exchange(wasDifference_, tensor->source.minus.has_value()) != tensor->source.minus.has_value();
        if (std::exchange(lastName_, next.name) != next.name || isOtherShape || isOtherKind)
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
    const double bins = std::clamp(2 * std::sqrt(static_cast<double>(tensor_->info.elements)), 16.0, 120.0);
    const request::Summarize summarizing{
        tensor_->source, static_cast<std::size_t>(bins), {quantileFractions.begin(), quantileFractions.end()}};
    summaryLane_.start([this, summarizing](const JobLane::Job& job) {
        job.ask(summarizing, [&](const TensorSummary& summary) {
            job.deliver([this, summary] {
                statistics_ = summary.statistics;
                histogram_ = summary.histogram;
                quantiles_ = summary.quantiles;
                const std::optional<ColorRange> own = ownColorRange();
                if (!colorRange_ ||
                    (own && (own->high - own->low) * faintestShare < colorRange_->high - colorRange_->low))
                    colorRange_ = own;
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
    colorRange_ = ownColorRange();
    Q_EMIT summaryChanged();
}

void TensorPreview::setColorRange(ColorRange range) {
    colorRange_ = range;
    Q_EMIT summaryChanged();
}

std::optional<ColorRange> TensorPreview::ownColorRange() const {
    if (quantiles_.empty() || !statistics_ || !statistics_->finite)
        return std::nullopt;
    // In a small or a sparse tensor, the few values that stand out are what there is to see.
    constexpr std::int64_t fewestForPercentiles = 200;
    if (quantiles_.front() == quantiles_.back() || shape_.rows * shape_.columns < fewestForPercentiles)
        return ColorRange{statistics_->finite->min, statistics_->finite->max};
    return ColorRange{quantiles_.front(), quantiles_.back()};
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
