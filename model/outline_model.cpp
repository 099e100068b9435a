#include "model/outline_model.h"

#include "model/qt_text.h"

namespace cairn {

void OutlineModel::addRows(Node& parent, Outline rows) {
    for (OutlineRow& row : rows) {
        Outline children = std::exchange(row.children, {});
        addRows(parent.add(std::move(row)), std::move(children));
    }
}

void OutlineModel::setOutline(Outline outline) {
    rebuild([&](Node& root) { addRows(root, std::move(outline)); });
}

QVariant OutlineModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid())
        return {};
    const OutlineRow& row = nodeAt(index).item;
    switch (role) {
    case Qt::DisplayRole:
    case SortRole:
        return row.cells.value(index.column());
    case Qt::ToolTipRole:
        return plainTooltip(row.cells.value(index.column()));
    case ToneRole:
        return toVariant(row.tone);
    case KeyRole:
        return QByteArray::fromStdString(row.key);
    default:
        return {};
    }
}

} // namespace cairn
