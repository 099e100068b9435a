/// What the user has done to a view's columns: their widths, order, sorting, and which are hidden. It goes by their
/// titles, since the columns of metrics and hyperparameters come and go.
#pragma once

#include <QMap>
#include <QObject>
#include <QSet>

class QSettings;
class QTreeView;

namespace cairn {

class ColumnLayout : public QObject {
public:
    explicit ColumnLayout(QTreeView& view);

    /// A column that is not needed stays hidden whatever the user chose.
    void setNeeded(int column, bool isNeeded);
    /// Columns that the user has not resized get `widthOf` theirs.
    void apply(std::function<int(int column)> widthOf);
    /// From left to right.
    QList<int> shown() const;

    void save(QSettings& settings) const;
    void restore(const QSettings& settings);

private:
    QString titleOf(int column) const;
    QStringList titlesOf(const QList<int>& columns) const;
    void arrange();
    void showMenu(QPoint position);

    QTreeView& view_;
    std::function<int(int)> widthOf_;
    bool isApplying_ = false;
    QSet<int> unneeded_;
    QStringList hidden_;
    QStringList order_;
    QMap<QString, int> widths_;
    QString sortTitle_;
    bool isDescending_ = false;
};

} // namespace cairn
