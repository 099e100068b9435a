#include "views/tensors/timeline_panel.h"

#include "views/tensors/grid_view.h"
#include "views/widgets/widgets.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QHeaderView>
#include <QLabel>
#include <QPainter>
#include <QStyle>

namespace cairn {
namespace {

constexpr int narrowestColumn = 5;
constexpr int widestColumn = 110;

/// Where columns are narrower than their titles, every few share one.
class SparseHeader : public QHeaderView {
public:
    SparseHeader() : QHeaderView(Qt::Horizontal) {}

protected:
    void paintEvent(QPaintEvent* event) override {
        const int room = fontMetrics().horizontalAdvance(titleOf(count() - 1)) + 12;
        if (defaultSectionSize() >= room)
            return QHeaderView::paintEvent(event);
        QPainter painter(viewport());
        const int stride = (room + defaultSectionSize() - 1) / defaultSectionSize();
        for (int section = 0; section < count(); section += stride) {
            const int left = sectionViewportPosition(section);
            painter.drawLine(left, height() / 2, left, height());
            painter.drawText(QRect(left + 4, 0, room, height()), Qt::AlignVCenter, titleOf(section));
        }
    }

private:
    QString titleOf(int section) const {
        return fontMetrics().elidedText(model()->headerData(section, Qt::Horizontal).toString(), Qt::ElideLeft,
                                        widestColumn - 12);
    }
};

} // namespace

TimelinePanel::TimelinePanel(TimelineModel& model)
    : Card(Padding::ForText), model_(model), summary_(plainLabel("timeline summary", Tone::Heading)),
      grid_(new GridView(model, tr("Timeline"))) {
    QComboBox* measure =
        choiceBox(tr("Statistic"), {tr("Root mean square"), tr("Largest magnitude"), tr("Mean"),
                                    tr("Standard deviation"), tr("NaN and Inf"), tr("Share of zeros")});
    QLabel* key = elidedLabel("timeline key");
    key->setText(
        tr("Orange has grown since the first checkpoint, and blue has shrunk. Double-click a cell for its tensor."));
    setTone(*key, Tone::Faint);
    grid_->setHorizontalHeader(new SparseHeader);
    grid_->allowExport();
    grid_->setShowGrid(false);
    grid_->horizontalHeader()->setMinimumSectionSize(narrowestColumn);
    grid_->verticalHeader()->setTextElideMode(Qt::ElideLeft);

    column().addLayout(controlRow({summary_, measure}, summary_));
    column().addWidget(grid_, 1);
    column().addWidget(key);
    setFocusProxy(grid_);

    connect(measure, &QComboBox::currentIndexChanged, this,
            [this](int index) { model_.setMeasure(static_cast<Measure>(index)); });
    connect(&model, &TimelineModel::summaryChanged, this, &TimelinePanel::showSummary);
    connect(&model.lane(), &JobLane::busyChanged, this, &TimelinePanel::showSummary);
    connect(grid_, &GridView::activated, this, [this](const QModelIndex& cell) {
        Q_EMIT cellChosen(std::string(model_.pathAt(cell.column())), std::string(model_.layerAt(cell.row())));
    });
    showSummary();
}

void TimelinePanel::setRun(RunPtr run) {
    run_ = std::move(run);
    if (isVisible())
        readRun();
}

void TimelinePanel::showEvent(QShowEvent* /*event*/) {
    readRun();
}

void TimelinePanel::readRun() {
    model_.setRun(run_);
    model_.read();
}

void TimelinePanel::hideEvent(QHideEvent* /*event*/) {
    model_.stop();
}

void TimelinePanel::resizeEvent(QResizeEvent* /*event*/) {
    fitColumns();
}

void TimelinePanel::showSummary() {
    QString summary = model_.summary();
    if (summary.isEmpty())
        summary =
            model_.lane().isBusy() ? tr("Reading…") : tr("Select a checkpoint of a run that has weights to follow.");
    summary_->setText(summary);
    setTone(*summary_, model_.hasNonFinite() ? Tone::Bad : Tone::Normal);
    fitColumns();
    if (!model_.lane().isBusy() && !grid_->selectionModel()->hasSelection())
        grid_->scrollTo(model_.mostTelling(), QAbstractItemView::PositionAtCenter);
}

/// All the checkpoints stay in view for as long as they can.
void TimelinePanel::fitColumns() {
    QHeaderView& layers = *grid_->verticalHeader();
    layers.setMaximumWidth(width() * 2 / 5);
    const int room = width() - column().contentsMargins().left() - column().contentsMargins().right() -
                     std::min(layers.sizeHint().width(), layers.maximumWidth()) -
                     style()->pixelMetric(QStyle::PM_ScrollBarExtent) - 2;
    grid_->horizontalHeader()->setDefaultSectionSize(
        std::clamp(room / std::max(model_.columnCount(), 1), narrowestColumn, widestColumn));
}

} // namespace cairn
