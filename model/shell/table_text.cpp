#include "model/shell/table_text.h"

#include "core/base/display.h"
#include "model/shell/roles.h"

#include <fmt/format.h>

namespace cairn {
namespace {

QString textOf(const QModelIndex& cell) {
    const QVariant full = cell.data(FullTextRole);
    return (full.isValid() ? full : cell.data()).toString();
}

std::string fieldOf(const QModelIndex& cell) {
    const QVariant number = cell.data(SortRole);
    if (number.typeId() == QMetaType::Double && cell.data(Qt::TextAlignmentRole) == alignment(true))
        return fmt::format("{}", number.toDouble());
    return csvText(textOf(cell).toStdString());
}

} // namespace

QString rowsAsText(const QModelIndexList& rows, const QList<int>& columns) {
    QStringList lines;
    for (const QModelIndex& row : rows) {
        QStringList cells;
        for (const int column : columns) {
            const QString cell = textOf(row.siblingAtColumn(column)).trimmed();
            bool isNumber = false;
            cell.toDouble(&isNumber);
            const bool isRisky = !isNumber && !cell.isEmpty() && QStringLiteral("=+-@\"").contains(cell.front());
            cells << (isRisky ? '\'' + cell : cell);
        }
        lines << cells.join('\t');
    }
    return lines.join('\n');
}

QByteArray tableAsCsv(const QAbstractItemModel& model, const QList<int>& columns, bool withRowTitles) {
    std::string csv;
    const auto titleOf = [&](int section, Qt::Orientation orientation) {
        return csvText(model.headerData(section, orientation).toString().toStdString());
    };
    const auto addLine = [&](const std::string& title, const auto& fieldAt) {
        csv += withRowTitles ? title + ',' : "";
        for (qsizetype i = 0; i < columns.size(); ++i)
            csv += (i > 0 ? "," : "") + fieldAt(columns[i]);
        csv += "\r\n";
    };
    addLine("", [&](int column) { return titleOf(column, Qt::Horizontal); });
    const auto addRows = [&](const QModelIndex& parent, const auto& self) -> void {
        for (int row = 0; row < model.rowCount(parent); ++row) {
            addLine(withRowTitles ? titleOf(row, Qt::Vertical) : "",
                    [&](int column) { return fieldOf(model.index(row, column, parent)); });
            self(model.index(row, 0, parent), self);
        }
    };
    addRows({}, addRows);
    return QByteArray::fromStdString(csv);
}

} // namespace cairn
