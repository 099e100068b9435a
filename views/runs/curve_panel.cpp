#include "views/runs/curve_panel.h"

#include "model/shell/qt_text.h"
#include "views/widgets/widgets.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QLabel>
#include <QSlider>

#include <cmath>

namespace cairn {
namespace {

constexpr int smoothingSteps = 30;

/// Each ten steps average over ten times as many points.
double smoothingAt(int position) {
    return 1 - std::pow(10.0, -position / 10.0);
}

} // namespace

CurvePanel::CurvePanel() : metricBox_(choiceBox(tr("Metric"), {})), plot_(new CurvePlot(tr("Metric curves"))) {
    metricBox_->setMinimumContentsLength(14);
    metricBox_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    plot_->setEmptyText(tr("No logs or scores were found here. Curves come from metrics.csv, TensorBoard events and "
                           "the trainer's own state, or from the scores in checkpoints."));
    QCheckBox* logarithmic = optionBox(tr("Log scale"));
    auto* smoothing = new QSlider(Qt::Horizontal);
    setName(*smoothing, tr("Smoothing"));
    smoothing->setRange(0, smoothingSteps);
    smoothing->setFixedWidth(90);
    auto* smoothingTitle = new QLabel(tr("Smoothing"));
    QLabel* key = elidedLabel("key");
    key->setText(tr("○ saved  ● best  × NaN"));
    key->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
    setTone(*key, Tone::Faint);

    QBoxLayout* layout = panelLayout(*this);
    layout->addLayout(controlRow({metricBox_, logarithmic, smoothingTitle, smoothing, key}, key));
    layout->addWidget(plot_, 1);

    connect(logarithmic, &QCheckBox::toggled, plot_, &CurvePlot::setLogarithmic);
    connect(smoothing, &QSlider::valueChanged, this, [this, smoothing](int position) {
        plot_->setSmoothing(smoothingAt(position));
        smoothing->setToolTip(tr("Weight %1").arg(smoothingAt(position), 0, 'g', 3));
    });
    connect(metricBox_, &QComboBox::activated, this, [this](int index) { showMetric(chosen_ = metrics_.at(index)); });
}

void CurvePanel::setRuns(std::vector<RunPtr> runs, const std::string& folder) {
    runs_ = std::move(runs);
    if (std::exchange(folder_, folder) != folder)
        shown_.clear();
    if (const auto names = curveNames(runs_); names != metrics_) {
        metrics_ = names;
        metricBox_->clear();
        for (const std::string& metric : metrics_)
            metricBox_->addItem(toQt(metric));
    }
    metricBox_->setEnabled(!metrics_.empty());
    for (const std::string& metric : {chosen_, shown_}) {
        if (std::ranges::find(metrics_, metric) != metrics_.end())
            return showMetric(metric);
    }
    showMetric(metrics_.empty() ? "" : metrics_.front());
}

void CurvePanel::showOnly(std::set<std::string> runs) {
    if (runs == onlyRuns_)
        return;
    onlyRuns_ = std::move(runs);
    showMetric(shown_);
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
    plot_->setCurves(makeCurves(runs_, metric, folder_, followedRun_, onlyRuns_));
    if (metric != shown_) {
        shown_ = metric;
        plot_->fit();
    }
}

} // namespace cairn
