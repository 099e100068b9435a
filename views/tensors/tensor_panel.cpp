#include "views/tensors/tensor_panel.h"

#include "core/base/display.h"
#include "model/shell/qt_text.h"
#include "model/tensors/glance_cells.h"
#include "views/plots/curve_plot.h"
#include "views/plots/heatmap.h"
#include "views/plots/histogram_plot.h"
#include "views/plots/kernel_tiles.h"
#include "views/tensors/axis_picker.h"
#include "views/tensors/grid_view.h"
#include "views/tensors/profile_view.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QHeaderView>
#include <QLabel>
#include <QPushButton>
#include <QStackedWidget>
#include <QTabBar>

namespace cairn {
namespace {

constexpr int mostLinePoints = 100'000;

/// Joined by a no-break space, so that a line never ends between a name and its number.
QString figure(const QString& name, const std::string& value) {
    return name + QChar::Nbsp + toQt(value);
}

QStringList describe(const TensorInfo& tensor) {
    QStringList parts{(tensor.isSparse ? QObject::tr("sparse ") : "") + toQt(tensor.typeName()),
                      compactShape(tensor.shape)};
    if (!tensor.device.empty() && tensor.device != "cpu")
        parts << figure(QObject::tr("on"), shortened(tensor.device, 20));
    return parts;
}

QStringList describe(const Statistics& statistics) {
    QStringList parts;
    if (const auto& finite = statistics.finite)
        parts = {figure(QObject::tr("mean"), formatBrief(finite->mean)),
                 figure(QObject::tr("std"), formatBrief(finite->std)),
                 figure(QObject::tr("min"), formatBrief(finite->min)),
                 figure(QObject::tr("max"), formatBrief(finite->max))};
    parts << (statistics.nan > 0 ? figure(QObject::tr("NaN"), formatCount(statistics.nan))
                                 : figure(QObject::tr("no"), "NaN"));
    if (statistics.inf > 0)
        parts << figure(QObject::tr("Inf"), formatCount(statistics.inf));
    if (statistics.zeros > 0)
        parts << figure(QObject::tr("zeros"), formatCount(statistics.zeros));
    return parts;
}

} // namespace

TensorPanel::TensorPanel(TensorPreview& preview)
    : preview_(preview), title_(elidedLabel("tensor title", Tone::Heading, Qt::ElideLeft)),
      summary_(plainLabel("tensor summary", Tone::Faint)),
      tabs_(segments(tr("Tensor view"),
                     {tr("Kernels"), tr("Line"), tr("Heatmap"), tr("Values"), tr("Channels"), tr("Spectrum")})),
      views_(new QStackedWidget), line_(new CurvePlot(tr("Line"))), axes_(new AxisPicker(preview)),
      quantiles_(elidedLabel("tensor quantiles", Tone::Faint)),
      fitColors_(namedButton(tr("Fit Colours"), Emphasis::Flat)), distribution_(makeDistribution()) {
    auto* grid = new GridView(preview.values(), tr("Values"));
    grid->horizontalHeader()->setDefaultSectionSize(fontMetrics().horizontalAdvance("-0.0000e-000") + 8);
    for (QWidget* view :
         std::initializer_list<QWidget*>{new KernelTiles(preview), line_, new Heatmap(preview, tr("Heatmap")), grid,
                                         new ProfileView(preview, false), new ProfileView(preview, true)})
        views_->addWidget(view);
    auto* heading = new QVBoxLayout;
    heading->setContentsMargins(13, 4, 8, 4);
    heading->setSpacing(2);
    heading->addLayout(controlRow({title_, tabs_}, title_));
    heading->addWidget(summary_);
    column().addLayout(heading);
    column().addWidget(axes_);
    column().addWidget(views_, 1);
    column().addWidget(distribution_);

    connect(tabs_, &QTabBar::currentChanged, this, &TensorPanel::showView);
    connect(&preview, &TensorPreview::matrixChanged, this, &TensorPanel::showTensor);
    connect(&preview, &TensorPreview::summaryChanged, this, &TensorPanel::showSummary);
    connect(&preview, &TensorPreview::tileReady, this, [this](const Tile& tile) {
        if (views_->currentIndex() == LineView) {
            const auto stride =
                static_cast<double>(tile.region.rows * tile.region.columns) / static_cast<double>(tile.values.size());
            line_->setCurves(makeCurves(tile.values, tr("index"), {}, stride));
        }
    });
    showTensor();
}

QWidget* TensorPanel::makeDistribution() {
    auto* histogram = new HistogramPlot(preview_);
    QCheckBox* logarithmic = optionBox(tr("Log counts"));
    quantiles_->setFont(fontOf(TypeSize::Small));
    fitColors_->setToolTip(tr("Let the colours span this tensor's values from 1% to 99% (N)"));
    connect(logarithmic, &QCheckBox::toggled, histogram, &HistogramPlot::setLogarithmic);
    connect(fitColors_, &QPushButton::clicked, &preview_, &TensorPreview::fitColors);
    QBoxLayout* controls = controlRow({quantiles_, fitColors_, logarithmic}, quantiles_);
    controls->setContentsMargins(13, 0, 13, 0);
    auto* distribution = new QWidget;
    QBoxLayout* layout = panelLayout(*distribution);
    layout->addWidget(histogram);
    layout->addLayout(controls);
    return distribution;
}

void TensorPanel::showTensor() {
    const auto& shown = preview_.tensor();
    tabs_->setVisible(shown.has_value());
    title_->setText(
        shown ? (shown->source.minus ? tr("%1: its change") : "%1").arg(toQt(shortened(shown->info.name, 200)))
              : QString());
    if (shown) {
        const Picture picture = pictureFor(shown->info);
        const bool isVector = preview_.shape().rows == 1 || preview_.shape().columns == 1;
        const QSignalBlocker blocker(tabs_);
        const int before = tabs_->currentIndex();
        const std::array offered{picture == Picture::Kernels,
                                 isVector,
                                 !isVector || picture == Picture::Heatmap,
                                 true,
                                 !isVector,
                                 !isVector};
        offerSegments(*tabs_, offered);
        const View suited =
            std::array{HeatmapView, KernelView, LineView, ValuesView}.at(static_cast<std::size_t>(picture));
        const bool keepsView = std::exchange(picture_, picture) == picture && offered.at(before);
        tabs_->setCurrentIndex(keepsView ? before : suited);
    }
    showView();
    showSummary();
}

void TensorPanel::showView() {
    const int view = preview_.tensor() ? tabs_->currentIndex() : HeatmapView;
    views_->setCurrentIndex(view);
    distribution_->setVisible(preview_.tensor() && view <= ValuesView);
    axes_->setWanted(view >= HeatmapView);
    if (view == LineView)
        requestLine();
}

void TensorPanel::requestLine() {
    const MatrixShape& shape = preview_.shape();
    const auto limited = [](std::int64_t length) {
        return static_cast<int>(std::min<std::int64_t>(length, mostLinePoints));
    };
    preview_.requestTile({0, 0, shape.rows, shape.columns}, {limited(shape.columns), limited(shape.rows)});
}

void TensorPanel::showSummary() {
    const auto& shown = preview_.tensor();
    const auto& statistics = preview_.statistics();
    QStringList parts = shown ? describe(shown->info) : QStringList();
    if (statistics)
        parts << describe(*statistics);
    else if (shown)
        parts << (preview_.problem().isEmpty() ? tr("reading…") : preview_.problem());
    summary_->setText(parts.join(" · "));
    setTone(*summary_, statistics && statistics->nan > 0 ? Tone::Bad : Tone::Faint);
    fitColors_->setEnabled(preview_.ownColorRange() && preview_.ownColorRange() != preview_.colorRange());
    QStringList quantiles;
    // The histogram's handles show the outer two.
    for (std::size_t i = 1; i + 1 < preview_.quantiles().size(); ++i)
        quantiles << figure(tr("%1%:").arg(100 * TensorPreview::quantileFractions.at(i)),
                            formatBrief(preview_.quantiles()[i]));
    quantiles_->setText(quantiles.join("   "));
}

} // namespace cairn
