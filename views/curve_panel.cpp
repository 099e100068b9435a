#include "views/curve_panel.h"

#include "model/qt_text.h"
#include "views/item_view.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QLabel>

namespace cairn {

CurvePanel::CurvePanel() : metricBox_(new QComboBox), plot_(new CurvePlot) {
    setName(*metricBox_, tr("Metric"));
    metricBox_->setMinimumContentsLength(16);
    metricBox_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    auto* logarithmic = new QCheckBox(tr("Log scale"));
    QLabel* key = plainLabel("key", false);
    key->setText(tr("○ checkpoint   ● best   × NaN"));
    setTone(*key, Tone::Faint);

    auto* controls = new QHBoxLayout;
    controls->setContentsMargins(6, 4, 8, 4);
    controls->setSpacing(10);
    controls->addWidget(metricBox_);
    controls->addWidget(logarithmic);
    controls->addStretch();
    controls->addWidget(key);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addLayout(controls);
    layout->addWidget(plot_, 1);

    connect(logarithmic, &QCheckBox::toggled, plot_, &CurvePlot::setLogarithmic);
    connect(metricBox_, &QComboBox::activated, this, [this](int index) { showMetric(chosen_ = metrics_.at(index)); });
}

void CurvePanel::setRuns(std::vector<RunPtr> runs, const std::string& folder) {
    runs_ = std::move(runs);
    folder_ = folder;
    metrics_ = curveNames(runs_);
    metricBox_->clear();
    for (const std::string& metric : metrics_)
        metricBox_->addItem(toQt(metric));
    metricBox_->setEnabled(!metrics_.empty());
    showMetric(std::ranges::find(metrics_, chosen_) != metrics_.end() || metrics_.empty() ? chosen_ : metrics_.front());
}

void CurvePanel::follow(const Run& run, const std::string& path) {
    plot_->setSelected(path);
    const bool isOtherRun = std::exchange(followedRun_, run.path) != run.path;
    if (plot_->markerPosition(path))
        return;
    if (chosen_.empty() && std::ranges::find(metrics_, run.monitor) != metrics_.end())
        showMetric(run.monitor);
    else if (isOtherRun && !chosen_.empty())
        showMetric(chosen_);
}

void CurvePanel::showMetric(const std::string& metric) {
    metricBox_->setCurrentIndex(static_cast<int>(std::ranges::find(metrics_, metric) - metrics_.begin()));
    plot_->setCurves(makeCurves(runs_, metric, folder_, followedRun_));
}

} // namespace cairn
