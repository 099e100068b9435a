#pragma once

#include <QStatusBar>

class QLabel;
class QProgressBar;
class QPushButton;

namespace cairn {

class JobLane;

/// The status bar: what is running, how far it is, and Stop.
class ActivityBar : public QStatusBar {
    Q_OBJECT

public:
    ActivityBar();

    /// Where several lanes are busy, the one that was watched first is shown.
    void watch(const JobLane& lane, const QString& description);
    void setIdleText(const QString& text);

Q_SIGNALS:
    void stopRequested();

private:
    void refresh();

    std::vector<std::pair<const JobLane*, QString>> lanes_;
    const JobLane* shown_ = nullptr;
    QString idleText_;
    QLabel* text_;
    QProgressBar* progress_;
    QPushButton* stop_;
};

} // namespace cairn
