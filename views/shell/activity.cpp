#include "views/shell/activity.h"

#include "core/base/display.h"
#include "model/shell/job_lane.h"
#include "model/shell/qt_text.h"
#include "views/widgets/widgets.h"

#include <QBoxLayout>
#include <QLabel>
#include <QProgressBar>
#include <QPushButton>

namespace cairn {
namespace {

constexpr int progressSteps = 1000;
constexpr int showDelayMs = 200;
constexpr quint64 largestUnaskedFetch = 50'000'000;

} // namespace

ActivityView::ActivityView()
    : text_(caption({})), progress_(new QProgressBar), fetch_(namedButton(tr("Fetch"), Emphasis::Primary)),
      stop_(namedButton(tr("Stop"), Emphasis::Flat)) {
    text_->setObjectName("status");
    setName(*progress_, tr("Progress"));
    progress_->setFixedSize(60, 6);
    setLayout(controlRow({text_, progress_, fetch_, stop_}));
    delay_.setSingleShot(true);
    delay_.setInterval(showDelayMs);
    connect(&delay_, &QTimer::timeout, this, &QWidget::show);
    connect(fetch_, &QPushButton::clicked, this, [this] {
        if (const auto found = fetches_.find(shown_); found != fetches_.end() && found->second.proceed)
            std::exchange(found->second.proceed, {})();
        refresh();
    });
    connect(stop_, &QPushButton::clicked, this, &ActivityView::stopRequested);
    refresh();
}

void ActivityView::watch(const JobLane& lane, const QString& description) {
    lanes_.emplace_back(&lane, description);
    connect(&lane, &JobLane::busyChanged, this, &ActivityView::refresh);
    connect(&lane, &JobLane::jobEnded, this, [this, &lane] {
        if (fetches_.erase(&lane) > 0)
            refresh();
    });
    connect(&lane, &JobLane::fetchAnnounced, this, [this, &lane](quint64 bytes, const std::function<void()>& proceed) {
        fetches_[&lane] = {bytes, bytes > largestUnaskedFetch ? proceed : nullptr};
        if (bytes <= largestUnaskedFetch)
            proceed();
        refresh();
    });
    connect(&lane, &JobLane::progressed, this, [this, &lane](qint64 done, qint64 total) {
        if (&lane == shown_ && total > 0) {
            progress_->setMaximum(progressSteps);
            progress_->setValue(
                static_cast<int>(progressSteps * (static_cast<double>(done) / static_cast<double>(total))));
        }
    });
}

void ActivityView::refresh() {
    const auto busy = std::ranges::find_if(lanes_, [](const auto& watched) { return watched.first->isBusy(); });
    const JobLane* lane = busy != lanes_.end() ? busy->first : nullptr;
    if (std::exchange(shown_, lane) != lane)
        progress_->setRange(0, 0);
    QString text = lane != nullptr ? busy->second : QString();
    const auto fetch = fetches_.find(lane);
    const bool waits = fetch != fetches_.end() && fetch->second.proceed;
    if (fetch != fetches_.end())
        text +=
            (waits ? tr(" Needs up to %1.") : tr(" Fetching up to %1.")).arg(toQt(formatBytes(fetch->second.bytes)));
    text_->setText(text);
    fetch_->setVisible(waits);
    progress_->setVisible(!waits);
    if (lane == nullptr)
        delay_.stop();
    else if (isHidden() && !delay_.isActive())
        delay_.start();
    setVisible(lane != nullptr && (waits || !isHidden()));
}

} // namespace cairn
