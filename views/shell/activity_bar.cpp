#include "views/shell/activity_bar.h"

#include "core/base/display.h"
#include "model/shell/job_lane.h"
#include "model/shell/qt_text.h"
#include "views/widgets/widgets.h"

#include <QLabel>
#include <QProgressBar>
#include <QPushButton>

namespace cairn {
namespace {

constexpr int progressSteps = 1000;
constexpr quint64 largestUnaskedFetch = 50'000'000;

} // namespace

ActivityBar::ActivityBar()
    : text_(plainLabel("status", false)), progress_(new QProgressBar), fetch_(namedButton(tr("Fetch"))),
      stop_(namedButton(tr("Stop"))) {
    setName(*progress_, tr("Progress"));
    progress_->setFixedSize(180, fontMetrics().height());
    text_->setIndent(6);
    text_->setMinimumHeight(stop_->sizeHint().height());
    addWidget(text_, 1);
    addPermanentWidget(progress_);
    addPermanentWidget(fetch_);
    addPermanentWidget(stop_);
    connect(fetch_, &QPushButton::clicked, this, [this] {
        if (const auto found = fetches_.find(shown_); found != fetches_.end() && found->second.proceed)
            std::exchange(found->second.proceed, {})();
        refresh();
    });
    connect(stop_, &QPushButton::clicked, this, &ActivityBar::stopRequested);
    refresh();
}

void ActivityBar::watch(const JobLane& lane, const QString& description) {
    lanes_.emplace_back(&lane, description);
    connect(&lane, &JobLane::busyChanged, this, &ActivityBar::refresh);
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

void ActivityBar::setIdleText(const QString& text) {
    idleText_ = text;
    refresh();
}

void ActivityBar::refresh() {
    const auto busy = std::ranges::find_if(lanes_, [](const auto& watched) { return watched.first->isBusy(); });
    const JobLane* lane = busy != lanes_.end() ? busy->first : nullptr;
    if (std::exchange(shown_, lane) != lane)
        progress_->setRange(0, 0);
    QString text = lane != nullptr ? busy->second : idleText_;
    const auto fetch = fetches_.find(lane);
    const bool waits = fetch != fetches_.end() && fetch->second.proceed;
    if (fetch != fetches_.end())
        text += (waits ? tr(" This needs up to %1 from the remote.") : tr(" Fetching up to %1."))
                    .arg(toQt(formatBytes(fetch->second.bytes)));
    text_->setText(text);
    fetch_->setVisible(waits);
    progress_->setVisible(lane != nullptr && !waits);
    stop_->setVisible(lane != nullptr);
}

} // namespace cairn
