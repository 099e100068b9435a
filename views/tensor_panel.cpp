#include "views/tensor_panel.h"

#include "core/io/display.h"
#include "model/qt_text.h"
#include "views/cell_delegate.h"
#include "views/heatmap.h"
#include "views/histogram_plot.h"
#include "views/item_view.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QHeaderView>
#include <QLabel>
#include <QSpinBox>
#include <QStackedWidget>
#include <QTabBar>
#include <QTableView>

namespace cairn {
namespace {

QString describe(const Statistics& statistics) {
    QStringList parts;
    // Joined by no-break spaces, so that a line never ends between a name and its number.
    const auto add = [&](const QString& name, const std::string& value) { parts << name + QChar::Nbsp + toQt(value); };
    if (const auto& finite = statistics.finite) {
        add(QObject::tr("min"), formatNumber(finite->min, 4));
        add(QObject::tr("max"), formatNumber(finite->max, 4));
        add(QObject::tr("mean"), formatNumber(finite->mean, 4));
        add(QObject::tr("std"), formatNumber(finite->std, 4));
    }
    add(QObject::tr("NaN"), formatCount(statistics.nan));
    add(QObject::tr("Inf"), formatCount(statistics.inf));
    add(QObject::tr("zeros"), formatCount(statistics.zeros));
    return parts.join("     ");
}

QTableView* makeValueGrid(ValueGridModel& values) {
    auto* grid = new QTableView;
    setName(*grid, QObject::tr("Values"));
    grid->setModel(&values);
    grid->setItemDelegate(new CellDelegate(grid));
    grid->setFrameShape(QFrame::NoFrame);
    grid->setTabKeyNavigation(false);
    grid->horizontalHeader()->setDefaultSectionSize(grid->fontMetrics().horizontalAdvance("-0.0000e-000") + 8);
    grid->verticalHeader()->setDefaultSectionSize(grid->fontMetrics().height() + 6);
    return grid;
}

} // namespace

TensorPanel::TensorPanel(TensorPreview& preview)
    : preview_(preview), pages_(new QStackedWidget), title_(plainLabel("tensor title", false)),
      summary_(plainLabel("tensor summary")), readout_(plainLabel("tensor readout", false)), folding_(new QComboBox),
      slice_(new QSpinBox), histogram_(new HistogramPlot) {
    QLabel* hint = plainLabel("tensor hint");
    hint->setText(tr("Choose a tensor in the inspector's Tensors tab."));
    hint->setAlignment(Qt::AlignCenter);
    setTone(*hint, Tone::Faint);
    pages_->addWidget(hint);
    pages_->addWidget(makeContent());
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(pages_);

    connect(&preview, &TensorPreview::matrixChanged, this, &TensorPanel::showMatrix);
    connect(&preview, &TensorPreview::summaryChanged, this, &TensorPanel::showSummary);
    connect(folding_, &QComboBox::activated, this,
            [this](int index) { preview_.setFolding(static_cast<Folding>(index)); });
    connect(slice_, &QSpinBox::valueChanged, &preview, &TensorPreview::setSlice);
}

QWidget* TensorPanel::makeContent() {
    QFont bold = title_->font();
    bold.setBold(true);
    title_->setFont(bold);
    auto* heatmap = new Heatmap(preview_);
    auto* views = new QStackedWidget;
    views->addWidget(heatmap);
    views->addWidget(makeValueGrid(preview_.values()));
    auto* tabs = new QTabBar;
    setName(*tabs, tr("Tensor view"));
    tabs->addTab(tr("Heatmap"));
    tabs->addTab(tr("Values"));
    tabs->setDrawBase(false);
    setName(*folding_, tr("Folding"));
    folding_->addItems({tr("First × rest"), tr("Last two")});
    folding_->setToolTip(tr("Which dimensions make the rows and columns"));
    setName(*slice_, tr("Slice"));
    slice_->setPrefix(tr("Slice "));
    auto* logarithmic = new QCheckBox(tr("Log counts"));
    connect(tabs, &QTabBar::currentChanged, views, &QStackedWidget::setCurrentIndex);
    connect(heatmap, &Heatmap::hovered, readout_, &QLabel::setText);
    connect(logarithmic, &QCheckBox::toggled, histogram_, &HistogramPlot::setLogarithmic);

    auto* controls = new QHBoxLayout;
    controls->setSpacing(8);
    for (QWidget* control : std::initializer_list<QWidget*>{tabs, folding_, slice_})
        controls->addWidget(control);
    controls->addWidget(readout_, 1);
    controls->addWidget(logarithmic);
    auto* heading = new QVBoxLayout;
    heading->setContentsMargins(8, 6, 8, 0);
    heading->setSpacing(4);
    heading->addWidget(title_);
    heading->addWidget(summary_);
    heading->addLayout(controls);
    auto* content = new QWidget;
    auto* layout = new QVBoxLayout(content);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addLayout(heading);
    layout->addWidget(views, 1);
    layout->addWidget(histogram_);
    return content;
}

void TensorPanel::showMatrix() {
    const TensorHandle& handle = preview_.tensor();
    pages_->setCurrentIndex(handle ? 1 : 0);
    if (!handle)
        return;
    const Tensor& tensor = *handle;
    const std::string device =
        tensor.device.empty() || tensor.device == "cpu" ? "" : ", saved on " + shortened(tensor.device, 20);
    title_->setText(toQt(shortened(handle.named.name, 200)) + "    " +
                    toQt(std::string(tensor.sparse != nullptr ? "sparse " : "") + std::string(info(tensor.dtype).name) +
                         " [" + formatShape(tensor.shape) + "]" + device));
    folding_->setVisible(tensor.shape.size() > 2);
    folding_->setCurrentIndex(static_cast<int>(preview_.folding()));
    const QSignalBlocker blocker(slice_);
    slice_->setVisible(preview_.shape().slices > 1);
    slice_->setMaximum(static_cast<int>(std::min<std::int64_t>(preview_.shape().slices - 1, INT_MAX)));
    slice_->setValue(static_cast<int>(preview_.slice()));
}

void TensorPanel::showSummary() {
    const auto& statistics = preview_.statistics();
    summary_->setText(statistics                     ? describe(*statistics)
                      : preview_.problem().isEmpty() ? tr("Reading…")
                                                     : preview_.problem());
    histogram_->setHistogram(preview_.histogram());
}

} // namespace cairn
