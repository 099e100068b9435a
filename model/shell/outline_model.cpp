#include "model/shell/outline_model.h"

#include "core/base/display.h"
#include "model/shell/qt_text.h"

namespace cairn {

OutlineRow& OutlineRow::add(std::string_view text) {
    cells << toQt(text);
    return *this;
}

OutlineRow& OutlineRow::add(std::optional<double> number, int digits) {
    return number ? add(*number, formatBrief(*number, digits)) : add("").with(Qt::TextAlignmentRole, alignment(true));
}

OutlineRow& OutlineRow::add(double number, std::string_view text) {
    return add(text).with(SortRole, number).with(Qt::TextAlignmentRole, alignment(true));
}

OutlineRow& OutlineRow::addBytes(std::uint64_t bytes) {
    return add(static_cast<double>(bytes), bytes > 0 ? formatBytes(bytes) : "");
}

OutlineRow& OutlineRow::with(int role, QVariant value) {
    extras.push_back({static_cast<int>(cells.size()) - 1, role, std::move(value)});
    return *this;
}

QVariant OutlineRow::data(int column, int role) const {
    for (const Extra& extra : extras) {
        if (extra.column == column && extra.role == role)
            return extra.value;
    }
    switch (role) {
    case Qt::DisplayRole:
    case SortRole:
        return cells.value(column);
    case Qt::ToolTipRole:
        return plainTooltip(cells.value(column));
    case ToneRole:
        return toVariant(tone);
    case KeyRole:
        return QByteArray::fromStdString(key);
    default:
        return {};
    }
}

OutlineRow textRow(std::initializer_list<std::string_view> cells, Tone tone, std::string key) {
    OutlineRow row{{}, tone, std::move(key)};
    for (const std::string_view cell : cells)
        row.add(cell);
    return row;
}

void OutlineModel::addRows(Node& parent, Outline rows) {
    for (OutlineRow& row : rows) {
        Outline children = std::exchange(row.children, {});
        addRows(parent.add(std::move(row)), std::move(children));
    }
}

bool OutlineModel::hasSameRows(const Node& parent, const Outline& rows) {
    return std::ranges::equal(parent.children, rows, [](const auto& node, const OutlineRow& row) {
        return node->item.key == row.key && hasSameRows(*node, row.children);
    });
}

void OutlineModel::updateRows(Node& parent, Outline rows) {
    for (std::size_t i = 0; i < rows.size(); ++i) {
        updateRows(*parent.children[i], std::exchange(rows[i].children, {}));
        parent.children[i]->item = std::move(rows[i]);
    }
    if (!rows.empty())
        Q_EMIT dataChanged(indexOf(*parent.children.front()), indexOf(*parent.children.back(), columnCount() - 1));
}

void OutlineModel::setOutline(Outline outline, QStringList newTitles) {
    if (newTitles == titles() && hasSameRows(nodeAt({}), outline))
        return updateRows(nodeAt({}), std::move(outline));
    rebuild([&](Node& root) {
        titles() = std::move(newTitles);
        addRows(root, std::move(outline));
    });
}

QVariant OutlineModel::data(const QModelIndex& index, int role) const {
    return index.isValid() ? nodeAt(index).item.data(index.column(), role) : QVariant();
}

QVariant OutlineModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation == Qt::Horizontal && role == Qt::TextAlignmentRole)
        return data(index(0, section), role);
    return TreeModel::headerData(section, orientation, role);
}

} // namespace cairn
