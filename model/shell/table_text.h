/// A model's cells as text for spreadsheets, where none can be taken for a formula.
#pragma once

#include <QAbstractItemModel>

namespace cairn {

/// The rows as they are shown, with tabs between their cells.
QString rowsAsText(const QModelIndexList& rows, const QList<int>& columns);
/// Every row at any depth, after the titles. Numbers have all their digits, and sizes are in bytes.
QByteArray tableAsCsv(const QAbstractItemModel& model, const QList<int>& columns, bool withRowTitles = false);

} // namespace cairn
