/// Fits a view's columns into its width, and keeps what the user has done to them: their widths, their order, and which
/// are shown. It goes by their titles, since the columns of metrics and hyperparameters come and go.
#pragma once

#include <QMap>
#include <QObject>
#include <QSet>

class QSettings;
class QTreeView;

namespace cairn {

class ColumnLayout : public QObject {
    Q_OBJECT

public:
    struct Fit {
        QList<int> widths;   ///< What each column's contents need.
        int stretched = 0;   ///< The column that takes the spare room.
        int leastWidth = 0;  ///< Of that column, below which the optional ones give way.
        QList<int> optional; ///< The one that is missed least comes first.
    };

    explicit ColumnLayout(QTreeView& view);

    /// It holds through later changes of the view's width.
    void apply(Fit fit);
    void arrange();
    /// Room that the columns leave free at the view's edge.
    void setRightMargin(int margin) { margin_ = margin; }
    /// From left to right.
    QList<int> shown() const;
    /// Whether the user wants each column that they have decided on, by title.
    const QMap<QString, bool>& choices() const { return choices_; }
    void choose(const QString& title, bool isShown);
    void reset();
    void showMenu(QPoint position);

    void save(QSettings& settings) const;
    void restore(const QSettings& settings);

Q_SIGNALS:
    void choicesChanged();

private:
    QString titleOf(int column) const;
    QList<int> fittedWidths(const QStringList& titles) const;

    QTreeView& view_;
    Fit fit_;
    int margin_ = 0;
    bool isApplying_ = false;
    QMap<QString, bool> choices_;
    QStringList order_;
    QMap<QString, int> widths_;
};

} // namespace cairn
