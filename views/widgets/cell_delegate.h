/// Draws what the roles in `model/shell/roles.h` ask for: tones, bars, swatches, heat and badges.
#pragma once

#include <QStyledItemDelegate>

namespace cairn {

/// Whether a column of text stands right after one of numbers, and so needs a gap before it.
bool needsGap(const QAbstractItemModel& model, int column);

class CellDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override;
    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override;

protected:
    void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override;
};

} // namespace cairn
