/// The tensor that is being looked at: its statistics, histogram, heatmap tile, values and profile.
#pragma once

#include "model/tensors/value_grid_model.h"

#include <QSize>

namespace cairn {

/// The values at which a picture's colours end.
struct ColorRange {
    double low = 0;
    double high = 0;

    bool operator==(const ColorRange&) const = default;
};

/// The picture that suits a tensor.
enum class Picture : std::uint8_t { Heatmap, Kernels, Line, Numbers };
Picture pictureFor(const TensorInfo& tensor);

class TensorPreview : public QObject {
    Q_OBJECT

public:
    static constexpr std::array quantileFractions{0.01, 0.25, 0.5, 0.75, 0.99};

    explicit TensorPreview(Engine& engine);

    /// So that checkpoints can be stepped through, the same shape keeps its plane, and the same name its colours too.
    void show(std::optional<ShownTensor> tensor);
    void setPlane(Plane plane);
    /// Makes the colours span this tensor's own values, from the 1st to the 99th percentile.
    void fitColors();
    void setColorRange(ColorRange range);
    /// What `fitColors` would set. Nothing until the percentiles are known.
    std::optional<ColorRange> ownColorRange() const;
    /// Which row of figures about the plane to read, if any.
    void setProfile(std::optional<request::Profile> profile);
    void stopProfile();
    void requestTile(const Region& region, QSize pixels);

    const std::optional<ShownTensor>& tensor() const { return tensor_; }
    const Plane& plane() const { return plane_; }
    const MatrixShape& shape() const { return shape_; }
    const std::optional<Statistics>& statistics() const { return statistics_; }
    /// Of the first tensor with this name that had finite values.
    const std::optional<ColorRange>& colorRange() const { return colorRange_; }
    const Histogram& histogram() const { return histogram_; }
    /// At `quantileFractions`; empty until they are known.
    const std::vector<double>& quantiles() const { return quantiles_; }
    /// Why it cannot be shown, or empty.
    const QString& problem() const { return problem_; }
    ValueGridModel& values() { return values_; }
    const JobLane& profileLane() const { return profileLane_; }

Q_SIGNALS:
    /// The tensor or plane.
    void matrixChanged();
    /// The statistics, colours, histogram or problem.
    void summaryChanged();
    void tileReady(const cairn::Tile& tile);
    /// The message says why there are no values.
    void profileChanged(const std::vector<double>& values, const QString& message);

private:
    void summarize();
    void cut();
    void readProfile();

    std::optional<ShownTensor> tensor_;
    std::string lastName_;
    std::optional<std::vector<std::int64_t>> lastShape_;
    Plane plane_;
    MatrixShape shape_;
    std::optional<request::Profile> profile_;
    std::optional<Statistics> statistics_;
    std::optional<ColorRange> colorRange_;
    bool wasDifference_ = false;
    Histogram histogram_;
    std::vector<double> quantiles_;
    QString problem_;
    ValueGridModel values_;
    JobLane summaryLane_;
    JobLane tileLane_;
    JobLane profileLane_;
};

} // namespace cairn
