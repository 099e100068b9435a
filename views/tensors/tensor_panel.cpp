#include "views/tensors/tensor_panel.h"

#include "core/base/display.h"
#include "model/shell/qt_text.h"
#include "views/plots/heatmap.h"
#include "views/plots/histogram_plot.h"
#include "views/tensors/axis_picker.h"
#include "views/tensors/grid_view.h"
#include "views/tensors/profile_view.h"
#include "views/widgets/widgets.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QHeaderView>
#include <QLabel>
#include <QPushButton>
#include <QStackedWidget>
#include <QTabBar>

namespace cairn {
namespace {

/// Joined by a no-break space, so that a line never ends between a name and its number.
QString figure(const QString& name, const std::string& value) {
    return name + QChar::Nbsp + toQt(value);
}

QString describe(const Statistics& statistics) {
    QStringList parts;
    if (const auto& finite = statistics.finite)
        parts = {figure(QObject::tr("min"), formatNumber(finite->min, 4)),
                 figure(QObject::tr("max"), formatNumber(finite->max, 4)),
                 figure(QObject::tr("mean"), formatNumber(finite->mean, 4)),
                 figure(QObject::tr("std"), formatNumber(finite->std, 4))};
    parts << figure(QObject::tr("NaN"), formatCount(statistics.nan))
          << figure(QObject::tr("Inf"), formatCount(statistics.inf))
          << figure(QObject::tr("zeros"), formatCount(statistics.zeros));
    return parts.join("    ");
}

} // namespace

TensorPanel::TensorPanel(TensorPreview& preview)
    : preview_(preview), pages_(new QStackedWidget), title_(elidedLabel("tensor title")),
      summary_(plainLabel("tensor summary")), quantiles_(elidedLabel("tensor quantiles")),
      fitColors_(namedButton(tr("Fit Colours"))), histogram_(new HistogramPlot) {
    QLabel* hint = plainLabel("tensor hint");
    hint->setText(tr("Choose a dump in the table, or a tensor in the inspector's Tensors tab (Ctrl+2)."));
    hint->setAlignment(Qt::AlignCenter);
    setTone(*hint, Tone::Faint);
    pages_->addWidget(hint);
    pages_->addWidget(makeContent());
    panelLayout(*this)->addWidget(pages_);

    connect(&preview, &TensorPreview::matrixChanged, this, &TensorPanel::showTitle);
    connect(&preview, &TensorPreview::summaryChanged, this, &TensorPanel::showSummary);
}

QWidget* TensorPanel::makeContent() {
    setBold(*title_);
    fitColors_->setToolTip(tr("The colours are those of an earlier checkpoint. Fit them to this one (N)."));
    auto* heatmap = new Heatmap(preview_, tr("Heatmap"));
    auto* grid = new GridView(preview_.values(), tr("Values"));
    grid->horizontalHeader()->setDefaultSectionSize(fontMetrics().horizontalAdvance("-0.0000e-000") + 8);
    auto* views = new QStackedWidget;
    auto* tabs = new QTabBar;
    setName(*tabs, tr("Tensor view"));
    tabs->setDrawBase(false);
    for (const auto& [name, view] : {std::pair<QString, QWidget*>{tr("Heatmap"), heatmap},
                                     {tr("Values"), grid},
                                     {tr("Channels"), new ProfileView(preview_, false)},
                                     {tr("Singular values"), new ProfileView(preview_, true)}}) {
        tabs->addTab(name);
        views->addWidget(view);
    }
    QWidget* distribution = makeDistribution();
    connect(tabs, &QTabBar::currentChanged, this, [views, distribution](int tab) {
        views->setCurrentIndex(tab);
        distribution->setVisible(tab < 2);
    });
    connect(fitColors_, &QPushButton::clicked, &preview_, &TensorPreview::fitColors);

    auto* heading = new QVBoxLayout;
    heading->setContentsMargins(8, 6, 8, 4);
    heading->setSpacing(3);
    heading->addWidget(title_);
    heading->addWidget(summary_);
    QBoxLayout* controls = controlRow({tabs, nullptr, fitColors_}, nullptr);
    controls->setContentsMargins(8, 0, 6, 0);
    auto* content = new QWidget;
    QBoxLayout* layout = panelLayout(*content);
    layout->addLayout(heading);
    layout->addWidget(new AxisPicker(preview_));
    layout->addLayout(controls);
    layout->addWidget(views, 1);
    layout->addWidget(distribution);
    return content;
}

QWidget* TensorPanel::makeDistribution() {
    QCheckBox* logarithmic = optionBox(tr("Log counts"));
    connect(logarithmic, &QCheckBox::toggled, histogram_, &HistogramPlot::setLogarithmic);
    setTone(*quantiles_, Tone::Faint);
    QBoxLayout* controls = controlRow({quantiles_, logarithmic}, quantiles_);
    controls->setContentsMargins(8, 1, 6, 1);
    auto* distribution = new QWidget;
    QBoxLayout* layout = panelLayout(*distribution);
    layout->addWidget(histogram_);
    layout->addLayout(controls);
    return distribution;
}

void TensorPanel::showTitle() {
    const auto& shown = preview_.tensor();
    pages_->setCurrentIndex(shown ? 1 : 0);
    if (!shown)
        return;
    const TensorInfo& tensor = shown->info;
    const std::string device =
        tensor.device.empty() || tensor.device == "cpu" ? "" : ", saved on " + shortened(tensor.device, 20);
    title_->setText(toQt(shortened(tensor.name, 200)) + "    " +
                    toQt(std::string(tensor.isSparse ? "sparse " : "") + std::string(info(tensor.dtype).name) + " [" +
                         formatShape(tensor.shape) + "]" + device));
}

void TensorPanel::showSummary() {
    const auto& statistics = preview_.statistics();
    if (statistics)
        summary_->setText(describe(*statistics));
    else
        summary_->setText(preview_.problem().isEmpty() ? tr("Reading…") : preview_.problem());
    const auto& range = preview_.colorRange();
    fitColors_->setVisible(range && statistics && statistics->finite &&
                           (range->min != statistics->finite->min || range->max != statistics->finite->max));
    histogram_->setHistogram(preview_.histogram(), preview_.quantiles());
    QStringList parts;
    for (std::size_t i = 0; i < preview_.quantiles().size(); ++i)
        parts << figure(tr("%1%:").arg(100 * TensorPreview::quantileFractions.at(i)),
                        formatNumber(preview_.quantiles()[i], 3));
    quantiles_->setText(parts.join("    "));
}

} // namespace cairn
