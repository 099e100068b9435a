#include "views/tensors/quant_panel.h"

#include "core/base/display.h"
#include "model/shell/qt_text.h"
#include "views/plots/curve_plot.h"
#include "views/widgets/item_view.h"

#include <QBoxLayout>
#include <QLabel>
#include <QSplitter>

namespace cairn {

QuantPanel::QuantPanel(QuantModel& model)
    : model_(model), sorted_(new SortFilterModel(model, 1)),
      layers_(new ItemView(sorted_, tr("Quantized layers"), ItemView::Keys::Names)),
      title_(elidedLabel("layer title", Tone::Heading, Qt::ElideLeft)), remarks_(plainLabel("layer remarks")),
      channels_(new CurvePlot(tr("Input channels"))) {
    layers_->makeSortable();
    layers_->keepPlaceOnReset();
    layers_->setEmptyText(tr("Measuring…"));
    auto* layer = new Card(Card::Padding::ForText);
    layer->column().addWidget(title_);
    layer->column().addWidget(channels_, 1);
    layer->column().addWidget(remarks_);
    panelLayout(*this)->addWidget(splitterOf("layers and channels", Qt::Vertical, {cardOf(layers_), layer}, {55, 45}));
    setFocusProxy(layers_);

    connect(&model, &QuantModel::changed, this, &QuantPanel::showReport);
    connect(&model.lane(), &JobLane::failed, layers_, &ItemView::setEmptyText);
    layers_->onCurrentRow(this, [this](const QModelIndex&) { showLayer(); });
    connect(layers_, &ItemView::activated, this, [this] {
        if (const LayerReport* report = model_.layer(layers_->currentKey()))
            Q_EMIT dumpChosen(std::string(report->weightPath));
    });
}

void QuantPanel::setRun(RunPtr run) {
    model_.setRun(std::move(run));
    if (isVisible())
        model_.read();
}

void QuantPanel::showEvent(QShowEvent* /*event*/) {
    model_.read();
}

void QuantPanel::hideEvent(QHideEvent* /*event*/) {
    model_.stop();
}

void QuantPanel::showReport() {
    layers_->setEmptyText(tr("Measuring…"));
    layers_->fitColumns(0, 260);
    if (!layers_->currentIndex().isValid())
        layers_->selectRow(sorted_->index(0, 0));
    showLayer();
}

void QuantPanel::showLayer() {
    const LayerReport* report = model_.layer(layers_->currentKey());
    QStringList lines;
    if (report != nullptr) {
        for (const std::string& remark : report->remarks())
            lines << toQt(remark);
        if (report->dumpedOutputError)
            lines << tr("The true weights give the dumped outputs to within %1.")
                         .arg(toQt(formatNumber(*report->dumpedOutputError, 2)));
        if (!report->problem.empty())
            lines << toQt(report->problem);
    }
    title_->setText(report != nullptr ? tr("Largest input per channel: %1").arg(toQt(report->name)) : QString());
    remarks_->setText(lines.join('\n'));
    remarks_->setVisible(!lines.isEmpty());
    channels_->setEmptyText(report != nullptr ? tr("No inputs or ranges were dumped for this layer.") : QString());
    channels_->setCurves(report != nullptr ? makeCurves(report->channelMaxima, tr("channel"), report->outliers)
                                           : std::vector<PlottedCurve>());
    channels_->fit();
}

} // namespace cairn
