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

    /// The model is deleted with the view.
    ItemView(QAbstractItemModel* ownModel, const QString& name, Keys keys = Keys::Paths);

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
    const QString& emptyText() const { return emptyText_; }
    /// What a column's title needs, and the rows in view.
    int neededWidth(int column) const;
    /// Fits the columns to their contents, up to a width each, and gives one the rest. It waits until the view shows.
    void fitColumns(int stretched = 0, int widest = 200, const QList<int>& optional = {});
    /// With the header.
    int heightOfRows(int count) const;
    /// Those that can be seen, and the next few.
    QModelIndexList rowsInView() const;
    ColumnLayout& columns() { return columns_; }

    std::string currentKey() const;
    /// The first row with that key, at any depth.
    QModelIndex findKey(const std::string& key) const;
    /// From top to bottom.
    QModelIndexList selectedRows() const;
    /// Selects the row alone, and scrolls to it without scrolling sideways.
    void selectRow(const QModelIndex& index);
    /// The first row, or in a list of names the first that has none below it.
    void selectFirstMatch();
    /// Calls `action` whenever the user or the program moves to another row.
    void onCurrentRow(QObject* receiver, const std::function<void(const QModelIndex&)>& action);
    void askToExport();
    /// The row under the pointer.
    QModelIndex hoveredRow() const { return hovered_; }

protected:
    void drawRow(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override;
    /// Whether a row is drawn as if the pointer were on it.
    virtual bool isLit(const QModelIndex& row) const;
    bool viewportEvent(QEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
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
    QPersistentModelIndex hovered_;
    std::function<void()> pendingFit_;
    bool keepsPlace_ = false;
    bool isResetting_ = false;
    bool keptExpansion_ = false;
};

} // namespace cairn
