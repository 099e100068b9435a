/// The bar above the pages: Back, the breadcrumb, the filter, what is running, and the trash.
#pragma once

#include "model/shell/workspace.h"

#include <QWidget>

class QLabel;
class QLineEdit;
class QPushButton;

namespace cairn {

class ActivityView;
class Breadcrumb;

class Header : public QWidget {
    Q_OBJECT

public:
    explicit Header(Workspace& workspace);

    void focusFilter();

Q_SIGNALS:
    /// By Down or Enter, which go on to the first match, or by Esc.
    void filterLeft(bool choosesRow);
    void stopRequested();

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

private:
    void showPlace();
    void showCounts();

    Workspace& workspace_;
    QPushButton* back_;
    Breadcrumb* breadcrumb_;
    ActivityView* activity_;
    QLineEdit* filter_;
    QLabel* running_;
    QPushButton* trash_;
};

} // namespace cairn
