#include "views/activity_bar.h"

#include "model/job_lane.h"
#include "views/widgets.h"

#include <QLabel>
#include <QProgressBar>
#include <QPushButton>

namespace cairn {
namespace {

constexpr int progressSteps = 1000;

} // namespace

ActivityBar::ActivityBar()
    : text_(plainLabel("status", false)), progress_(new QProgressBar), stop_(new QPushButton(tr("Stop"))) {
    setName(*progress_, tr("Progress"));
    setName(*stop_, tr("Stop"));
    progress_->setTextVisible(false);
    progress_->setFixedSize(180, fontMetrics().height());
    text_->setIndent(6);
    text_->setMinimumHeight(stop_->sizeHint().height());
    addWidget(text_, 1);
    addPermanentWidget(progress_);
    addPermanentWidget(stop_);
    connect(stop_, &QPushButton::clicked, this, &ActivityBar::stopRequested);
    refresh();
}

void ActivityBar::watch(const JobLane& lane, const QString& description) {
    lanes_.emplace_back(&lane, description);
    connect(&lane, &JobLane::busyChanged, this, &ActivityBar::refresh);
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
    text_->setText(lane != nullptr ? busy->second : idleText_);
    progress_->setVisible(lane != nullptr);
    stop_->setVisible(lane != nullptr);
}

} // namespace cairn
