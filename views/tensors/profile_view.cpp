#include "views/tensors/profile_view.h"

#include "core/analysis/spectrum.h"
#include "core/base/display.h"
#include "model/shell/qt_text.h"
#include "views/plots/curve_plot.h"
#include "views/widgets/widgets.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QLabel>

namespace cairn {

ProfileView::ProfileView(TensorPreview& preview, bool showsSpectrum)
    : preview_(preview), summary_(elidedLabel(showsSpectrum ? "spectrum summary" : "channel summary")),
      plot_(new CurvePlot(showsSpectrum ? tr("Singular values") : tr("Channel maxima"))) {
    QCheckBox* logarithmic = optionBox(tr("Log values"));
    QBoxLayout* controls = controlRow({summary_, logarithmic}, summary_);
    if (!showsSpectrum) {
        along_ = choiceBox(tr("Channels"), {tr("Largest in each column"), tr("Largest in each row")});
        controls->insertWidget(0, along_);
        connect(along_, &QComboBox::currentIndexChanged, this, &ProfileView::requestProfile);
    }
    controls->setContentsMargins(13, 4, 13, 2);
    QBoxLayout* layout = panelLayout(*this);
    layout->addWidget(plot_, 1);
    layout->addLayout(controls);
    connect(logarithmic, &QCheckBox::toggled, plot_, &CurvePlot::setLogarithmic);
    connect(&preview, &TensorPreview::profileChanged, this, &ProfileView::showValues);
}

void ProfileView::requestProfile() {
    using enum request::Profile;
    if (along_ == nullptr)
        preview_.setProfile(SingularValues);
    else
        preview_.setProfile(along_->currentIndex() == 0 ? ColumnMaxima : RowMaxima);
}

void ProfileView::showEvent(QShowEvent* /*event*/) {
    requestProfile();
}

void ProfileView::hideEvent(QHideEvent* /*event*/) {
    preview_.setProfile(std::nullopt);
}

void ProfileView::showValues(const std::vector<double>& values, const QString& message) {
    plot_->setEmptyText(message);
    if (values.empty() || !isVisible()) {
        summary_->clear();
        return plot_->setCurves({});
    }
    if (along_ == nullptr) {
        summary_->setText(tr("Largest %1, smallest %2, stable rank %3 of %4")
                              .arg(toQt(formatNumber(values.front(), 4)), toQt(formatNumber(values.back(), 4)),
                                   toQt(formatNumber(stableRank(values), 3)), QString::number(values.size())));
        return plot_->setCurves(makeCurves(values, tr("index"), {}));
    }
    const std::vector<Outlier> outliers = findOutliers(values);
    summary_->setText(outliers.empty() ? tr("None reaches %1 times the median").arg(outlierRatio)
                                       : tr("Outliers: %1").arg(toQt(describe(outliers))));
    plot_->setCurves(makeCurves(values, along_->currentIndex() == 0 ? tr("column") : tr("row"), outliers));
}

} // namespace cairn
