/// The one look for every list, table and tree: uniform rows, tones, copying, and a message while it is empty.
#pragma once

#include "views/widgets/column_layout.h"
#include "views/widgets/widgets.h"

#include <QTreeView>

namespace cairn {

class ItemView : public QTreeView {
public:
    /// What a row's `KeyRole` is.
    enum class Keys : std::uint8_t { Paths, Names };

    ItemView(QAbstractItemModel& model, const QString& name, Keys keys = Keys::Paths);

    /// It sorts by a click on a header, and starts in the model's own order.
    void makeSortable(bool isFlat = true);
    /// For one column of long lines.
    void wrapRows();
    /// From now on, a reset of the model keeps the selected, expanded and topmost rows, by their keys. That is not a
    /// move to another row.
    void keepPlaceOnReset() { keepsPlace_ = true; }
    /// Whether the last reset left any row open that was open before.
    bool keptExpansion() const { return keptExpansion_; }
    bool isResetting() const { return isResetting_; }
    void setEmptyText(const QString& text);
    /// Fits the columns to their contents, up to a width each. `exceptions` gives some their own limit.
    void fitColumns(int widest = 320, const QMap<int, int>& exceptions = {});
    ColumnLayout& columns() { return columns_; }

    std::string currentKey() const;
    /// The first row with that key, at any depth.
    QModelIndex findKey(const std::string& key) const;
    /// From top to bottom.
    QModelIndexList selectedRows() const;
    /// Selects the row alone, and scrolls to it without scrolling sideways.
    void selectRow(const QModelIndex& index);
    /// Calls `action` whenever the user or the program moves to another row.
    void onCurrentRow(QObject* receiver, const std::function<void(const QModelIndex&)>& action);
    void askToExport();

protected:
    void showEvent(QShowEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;

private:
    struct Place {
        QByteArray current;
        QByteArray top;
        QSet<QByteArray> selected;
        QSet<QByteArray> expanded;
    };

    void notePlace();
    void restorePlace();

    Keys keys_;
    QString emptyText_;
    ColumnLayout columns_;
    Place place_;
    std::function<void()> pendingFit_;
    bool keepsPlace_ = false;
    bool isResetting_ = false;
    bool keptExpansion_ = false;
};

} // namespace cairn
