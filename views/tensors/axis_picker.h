/// Chooses which axes of a tensor make the rows and columns, and an index on each of the others. Hidden for a tensor
/// with fewer than three.
#pragma once

#include "model/tensors/tensor_preview.h"

#include <QWidget>

class QBoxLayout;
class QComboBox;
class QSpinBox;

namespace cairn {

class AxisPicker : public QWidget {
public:
    explicit AxisPicker(TensorPreview& preview);

    /// False while the view on show does not go by the plane.
    void setWanted(bool isWanted);

private:
    void showPlane();
    void listAxes(const std::vector<std::int64_t>& shape);
    void choose(bool rowsLead);

    TensorPreview& preview_;
    std::vector<std::int64_t> shape_;
    QComboBox* rows_;
    QComboBox* columns_;
    std::vector<QSpinBox*> indices_;
    QBoxLayout* row_;
    bool isWanted_ = true;
};

} // namespace cairn
