/// Draws what the roles in `model/shell/roles.h` ask for: tones, ranks, swatches, badges and small pictures.
#pragma once

#include <QStyledItemDelegate>

namespace cairn {

/// The room on either side of a cell's contents.
constexpr int cellPadding = 8;

class CellDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override;
    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override;
};

} // namespace cairn
