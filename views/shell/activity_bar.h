/// The status bar: what is running, how far it is, and Stop. A large read from a remote waits here for consent.
#pragma once

#include <QStatusBar>

#include <functional>
#include <map>

class QLabel;
class QProgressBar;
class QPushButton;

namespace cairn {

class JobLane;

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
    struct Fetch {
        quint64 bytes;
        std::function<void()> proceed; ///< Null once it is under way.
    };

    void refresh();

    std::vector<std::pair<const JobLane*, QString>> lanes_;
    std::map<const JobLane*, Fetch> fetches_;
    const JobLane* shown_ = nullptr;
    QString idleText_;
    QLabel* text_;
    QProgressBar* progress_;
    QPushButton* fetch_;
    QPushButton* stop_;
};

} // namespace cairn
