#pragma once

#include "core/analysis/histogram.h"
#include "model/value_grid_model.h"

#include <QSize>

namespace cairn {

/// The tensor that is being looked at: its statistics, histogram, heatmap tile and values.
class TensorPreview : public QObject {
    Q_OBJECT

public:
    TensorPreview();

    /// Keeps the folding and slice where the shape is the same, so that checkpoints can be stepped through.
    void show(TensorHandle tensor);
    void setFolding(Folding folding);
    void setSlice(std::int64_t slice);
    void requestTile(const Region& region, QSize pixels);

    const TensorHandle& tensor() const { return tensor_; }
    Folding folding() const { return folding_; }
    const MatrixShape& shape() const { return shape_; }
    std::int64_t slice() const { return slice_; }
    const std::optional<Statistics>& statistics() const { return statistics_; }
    const Histogram& histogram() const { return histogram_; }
    /// Why it cannot be shown, or empty.
    const QString& problem() const { return problem_; }
    ValueGridModel& values() { return values_; }

Q_SIGNALS:
    /// The tensor, folding or slice.
    void matrixChanged();
    /// The statistics, histogram or problem.
    void summaryChanged();
    void tileReady(const cairn::Tile& tile);

private:
    void refold();

    TensorHandle tensor_;
    Folding folding_ = Folding::FirstByRest;
    MatrixShape shape_;
    std::int64_t slice_ = 0;
    std::optional<Statistics> statistics_;
    Histogram histogram_;
    QString problem_;
    ValueGridModel values_;
    JobLane summaryLane_;
    JobLane tileLane_;
};

} // namespace cairn
