#include "views/inspector.h"

#include "core/io/display.h"
#include "core/runs/summary.h"
#include "model/qt_text.h"
#include "views/item_view.h"
#include "views/section_bar.h"
#include "views/theme.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QLabel>
#include <QLineEdit>

namespace cairn {
namespace {

void showLines(QLabel& label, const std::vector<std::string>& lines) {
    QStringList texts;
    for (const std::string& line : lines) {
        if (!line.empty())
            texts << toQt(shortened(line, 400));
    }
    label.setText(texts.join('\n'));
    label.setVisible(!texts.isEmpty());
}

} // namespace

Inspector::Inspector(Inspection& inspection)
    : inspection_(inspection), sortedTensors_(inspection.tensors, TensorModel::MinColumn),
      title_(plainLabel("inspector title")), facts_(plainLabel("inspector facts")),
      problem_(plainLabel("inspector problem")), notes_(plainLabel("inspector notes")), sections_(new SectionBar),
      overview_(new ItemView(inspection.overview, tr("Overview"))),
      tensorFilter_(filterEdit(tr("Filter tensors"), sortedTensors_)),
      tensors_(new ItemView(sortedTensors_, tr("Tensors"))),
      bestK_(new ItemView(inspection.bestK, tr("Best-k record"))), raw_(new ItemView(inspection.raw, tr("Raw tree"))) {
    setName(*this, tr("Inspector"));
    setDocumentMode(true);
    bestK_->setRootIsDecorated(false);
    addTab(makeOverview(), tr("Overview"));
    addTab(makeTensors(), tr("Tensors"));
    addTab(bestK_, tr("Best-k"));
    addTab(raw_, tr("Raw"));

    connect(&inspection, &Inspection::changed, this, &Inspector::showInspection);
    connect(this, &QTabWidget::currentChanged, this, &Inspector::readStatisticsIfVisible);
    connect(&inspection.tensors.lane(), &JobLane::busyChanged, this,
            [this] { tensors_->fitColumns(tensors_->width() * 2 / 5); });
    connect(bestK_, &ItemView::activated, this, [this] { Q_EMIT checkpointChosen(bestK_->currentKey()); });
    const auto chooseTensor = [this](const QModelIndex& index) {
        if (!index.isValid())
            return;
        const TensorHandle tensor = inspection_.tensors.tensorAt(sortedTensors_.mapToSource(index).row());
        tensorName_ = tensor.named.name;
        Q_EMIT tensorChosen(tensor, !isRestoring_);
    };
    tensors_->onCurrentRow(this, chooseTensor);
    connect(tensors_, &ItemView::clicked, this, chooseTensor);
    showInspection();
}

QWidget* Inspector::makeOverview() {
    QFont bold = title_->font();
    bold.setBold(true);
    title_->setFont(bold);
    setTone(*problem_, Tone::Bad);
    setTone(*notes_, Tone::Faint);
    overview_->setHeaderHidden(true);
    overview_->setIndentation(12);

    auto* heading = new QVBoxLayout;
    heading->setContentsMargins(10, 10, 10, 8);
    heading->setSpacing(6);
    for (QWidget* widget : std::initializer_list<QWidget*>{title_, facts_, problem_, notes_, sections_})
        heading->addWidget(widget);
    auto* page = new QWidget;
    auto* layout = new QVBoxLayout(page);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addLayout(heading);
    layout->addWidget(overview_, 1);
    return page;
}

QWidget* Inspector::makeTensors() {
    tensors_->makeSortableTable();
    // The statistics come first, since the pane is narrow.
    for (const int column : {TensorModel::TypeColumn, TensorModel::FileColumn})
        tensors_->header()->moveSection(tensors_->header()->visualIndex(column), TensorModel::ColumnCount - 1);
    auto* page = new QWidget;
    auto* layout = new QVBoxLayout(page);
    layout->setContentsMargins(0, 4, 0, 0);
    layout->setSpacing(4);
    layout->addWidget(tensorFilter_);
    layout->addWidget(tensors_, 1);
    return page;
}

bool Inspector::focusFilter() {
    if (currentIndex() == TensorsTab)
        tensorFilter_->setFocus(Qt::ShortcutFocusReason);
    return currentIndex() == TensorsTab;
}

void Inspector::showHeading() {
    const Checkpoint* checkpoint = inspection_.checkpoint();
    sections_->setVisible(checkpoint != nullptr && !inspection_.details()->contents.parts.empty());
    if (checkpoint == nullptr) {
        for (QLabel* label : {title_, facts_, problem_, notes_})
            showLines(*label, {});
        return;
    }
    const Run& run = *inspection_.run();
    const Details& details = *inspection_.details();
    std::vector<std::string> notes = checkpoint->notes;
    notes.insert(notes.end(), run.notes.begin(), run.notes.end());
    notes.insert(notes.end(), details.warnings.begin(), details.warnings.end());
    if (!run.monitor.empty())
        notes.insert(notes.begin(), "Ranked by " + describeRanking(run) + ".");
    if (!checkpoint->problem)
        notes.push_back(checkpoint->explanation());
    showLines(*title_, {checkpoint->name});
    showLines(*facts_, {summarize(*checkpoint)});
    showLines(*problem_, {checkpoint->problem ? checkpoint->problem->message : ""});
    showLines(*notes_, notes);
    sections_->setBytes(details.sectionBytes);
}

void Inspector::showInspection() {
    const Details* details = inspection_.details();
    showHeading();
    const QString none = tr("Select a checkpoint.");
    overview_->setEmptyText(details != nullptr ? QString() : none);
    tensors_->setEmptyText(details != nullptr ? tr("No tensors.") : none);
    bestK_->setEmptyText(details != nullptr ? tr("This run keeps no best-k record.") : none);
    raw_->setEmptyText(details != nullptr ? tr("Nothing could be read.") : none);
    overview_->expandAll();
    if (inspection_.raw.rowCount() == 1) {
        inspection_.raw.fetchMore(inspection_.raw.index(0, 0));
        raw_->expand(inspection_.raw.index(0, 0));
    }
    tensors_->setColumnHidden(TensorModel::FileColumn, details == nullptr || details->contents.parts.size() < 2);
    for (ItemView* view : {overview_, tensors_, bestK_, raw_})
        view->fitColumns(width() * (view == overview_ || view == raw_ ? 5 : 6) / 10);
    restoreTensor();
    readStatisticsIfVisible();
}

/// Stepping through checkpoints keeps the same tensor on show.
void Inspector::restoreTensor() {
    const int row = inspection_.tensors.rowCount() == 1 ? 0 : inspection_.tensors.rowOf(tensorName_);
    const QModelIndex index = sortedTensors_.mapFromSource(inspection_.tensors.index(row, 0));
    isRestoring_ = true;
    tensors_->setCurrentIndex(index);
    isRestoring_ = false;
    if (!index.isValid())
        Q_EMIT tensorChosen(row < 0 ? TensorHandle() : inspection_.tensors.tensorAt(row), false);
}

/// Statistics read the whole checkpoint, so they wait until someone looks.
void Inspector::readStatisticsIfVisible() {
    if (currentIndex() == TensorsTab)
        inspection_.tensors.computeStatistics();
    else
        inspection_.tensors.stop();
}

} // namespace cairn
