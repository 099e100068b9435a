#include "views/tensors/axis_picker.h"

#include "views/widgets/widgets.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QSpinBox>

namespace cairn {

AxisPicker::AxisPicker(TensorPreview& preview)
    : preview_(preview), rows_(choiceBox(tr("Row axis"), {})), columns_(choiceBox(tr("Column axis"), {})),
      row_(controlRow({caption(tr("Rows")), rows_, caption(tr("Columns")), columns_, nullptr})) {
    row_->setContentsMargins(13, 0, 6, 4);
    row_->setSizeConstraint(QLayout::SetNoConstraint);
    setLayout(row_);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    rows_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    columns_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    connect(&preview, &TensorPreview::matrixChanged, this, &AxisPicker::showPlane);
    connect(rows_, &QComboBox::activated, this, [this] { choose(true); });
    connect(columns_, &QComboBox::activated, this, [this] { choose(false); });
    hide();
}

void AxisPicker::setWanted(bool isWanted) {
    isWanted_ = isWanted;
    showPlane();
}

void AxisPicker::listAxes(const std::vector<std::int64_t>& shape) {
    shape_ = shape;
    qDeleteAll(std::exchange(indices_, {}));
    rows_->clear();
    columns_->clear();
    QWidget* previous = columns_;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        for (QComboBox* box : {rows_, columns_})
            box->addItem(tr("axis %1 (%2)").arg(axis).arg(shape[axis]));
        QSpinBox* index = indices_.emplace_back(new QSpinBox);
        setName(*index, tr("Index on axis %1").arg(axis));
        index->setPrefix(tr("axis %1 at ").arg(axis));
        index->setMaximum(static_cast<int>(std::clamp<std::int64_t>(shape[axis] - 1, 0, INT_MAX)));
        row_->insertWidget(row_->count() - 1, index);
        setTabOrder(std::exchange(previous, index), index);
        connect(index, &QSpinBox::valueChanged, this, [this] { choose(true); });
    }
    columns_->addItem(tr("all others"));
}

void AxisPicker::showPlane() {
    const bool isNeeded = isWanted_ && preview_.tensor() && preview_.tensor()->info.shape.size() > 2;
    setVisible(isNeeded);
    if (!isNeeded)
        return;
    if (shape_ != preview_.tensor()->info.shape)
        listAxes(preview_.tensor()->info.shape);
    const Plane& plane = preview_.plane();
    rows_->setCurrentIndex(static_cast<int>(plane.rowAxis));
    columns_->setCurrentIndex(static_cast<int>(plane.columnAxis.value_or(shape_.size())));
    for (std::size_t axis = 0; axis < shape_.size(); ++axis) {
        const QSignalBlocker blocker(indices_[axis]);
        indices_[axis]->setValue(static_cast<int>(plane.position[axis]));
        indices_[axis]->setVisible(plane.isFixed(axis) && shape_[axis] > 1);
    }
}

/// Taking the other box's axis swaps the two.
void AxisPicker::choose(bool rowsLead) {
    const Plane old = preview_.plane();
    Plane plane{static_cast<std::size_t>(rows_->currentIndex())};
    if (columns_->currentIndex() < std::ssize(shape_))
        plane.columnAxis = static_cast<std::size_t>(columns_->currentIndex());
    if (plane.columnAxis == plane.rowAxis && rowsLead)
        plane.columnAxis = old.rowAxis;
    else if (plane.columnAxis == plane.rowAxis)
        plane.rowAxis = old.columnAxis.value_or((plane.rowAxis + 1) % shape_.size());
    for (const QSpinBox* index : indices_)
        plane.position.push_back(index->value());
    preview_.setPlane(plane);
}

} // namespace cairn
