#pragma once

#include "model/roles.h"

#include <QTreeView>

class QLabel;
class QLineEdit;

namespace cairn {

class SortFilterModel;

/// The one look for every list, table and tree: uniform rows, tones, copying, and a message while it is empty.
class ItemView : public QTreeView {
public:
    ItemView(QAbstractItemModel& model, const QString& name);

    /// A flat table that sorts by a click on a header, and starts in the model's own order.
    void makeSortableTable();
    void setEmptyText(const QString& text);
    /// Fits the columns to their contents, up to a width each.
    void fitColumns(int widest = 320);
    /// The `KeyRole` of the current row.
    std::string currentKey() const;
    /// Calls `action` whenever the user or the program moves to another row.
    void onCurrentRow(QObject* receiver, const std::function<void(const QModelIndex&)>& action);

protected:
    void paintEvent(QPaintEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;

private:
    QString currentRowText() const;

    QString emptyText_;
};

/// A label that never takes its text for HTML, and lets it be selected.
QLabel* plainLabel(const QString& name, bool wraps = true);
void setTone(QLabel& label, Tone tone);
QLineEdit* filterEdit(const QString& name, SortFilterModel& model);
/// Gives a widget the name that screen readers and tests know it by.
void setName(QWidget& widget, const QString& name);

} // namespace cairn
