/// A grid of numbers whose row and column titles stay in view. Its selection can be copied.
#pragma once

#include <QTableView>

namespace cairn {

class GridView : public QTableView {
public:
    GridView(QAbstractItemModel& model, const QString& name);

    /// For a model that has all its cells at hand.
    void allowExport() { offersExport_ = true; }
    bool offersExport() const { return offersExport_; }
    void askToExport();

protected:
    void keyPressEvent(QKeyEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;

private:
    void copySelection() const;

    bool offersExport_ = false;
};

} // namespace cairn
