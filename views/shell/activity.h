/// What is running, how far it is, and Stop. A large read from a remote waits here for consent.
#pragma once

#include <QTimer>
#include <QWidget>

#include <functional>
#include <map>

class QLabel;
class QProgressBar;
class QPushButton;

namespace cairn {

class JobLane;

class ActivityView : public QWidget {
    Q_OBJECT

public:
    ActivityView();

    /// Where several lanes are busy, the one that was watched first is shown.
    void watch(const JobLane& lane, const QString& description);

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
    QTimer delay_; ///< Work that is over at once is not shown, since it would only flicker.
    QLabel* text_;
    QProgressBar* progress_;
    QPushButton* fetch_;
    QPushButton* stop_;
};

} // namespace cairn
