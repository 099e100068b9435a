#include "views/runs/inspector.h"

#include "core/base/display.h"
#include "core/runs/summary.h"
#include "model/shell/qt_text.h"
#include "views/shell/theme.h"
#include "views/widgets/item_view.h"
#include "views/widgets/section_bar.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QLabel>
#include <QLineEdit>

namespace cairn {
namespace {

constexpr std::size_t mostOpenTensors = 400;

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
    : inspection_(inspection), sortedTensors_(inspection.tensors, TensorModel::ElementsColumn),
      title_(plainLabel("inspector title")), facts_(plainLabel("inspector facts")),
      problem_(plainLabel("inspector problem")), notes_(plainLabel("inspector notes")),
      sections_(new SectionBar(tr("Size by section"), false)),
      overview_(new ItemView(inspection.overview, tr("Overview"))),
      tensorFilter_(filterEdit(tr("Filter tensors"), sortedTensors_)),
      tensors_(new ItemView(sortedTensors_, tr("Tensors"), ItemView::Keys::Names)),
      bestK_(new ItemView(inspection.bestK, tr("Best-k record"))), raw_(new ItemView(inspection.raw, tr("Raw tree"))) {
    setName(*this, tr("Inspector"));
    setDocumentMode(true);
    bestK_->setRootIsDecorated(false);
    addTab(makeOverview(), tr("Overview"));
    addTab(makeTensors(), tr("Tensors"));
    addTab(bestK_, tr("Best-k"));
    addTab(raw_, tr("Raw"));

    connect(&inspection, &Inspection::changed, this, &Inspector::showInspection);
    connect(&inspection, &Inspection::updated, this, &Inspector::showHeading);
    connect(this, &QTabWidget::currentChanged, this, &Inspector::readStatisticsIfVisible);
    connect(&inspection.tensors.lane(), &JobLane::busyChanged, this, &Inspector::fitTensors);
    connect(bestK_, &ItemView::activated, this, [this] { Q_EMIT checkpointChosen(bestK_->currentKey()); });
    connect(&inspection.raw, &RawTreeModel::rowsInserted, this, [this](const QModelIndex& parent) {
        if (!parent.parent().isValid() && inspection_.raw.rowCount() == 1)
            raw_->fitColumns(width() / 2);
    });
    const auto choose = [this](const QModelIndex& index) {
        const auto tensor = inspection_.tensors.tensorAt(sortedTensors_.mapToSource(index));
        if (!tensor)
            return;
        tensorName_ = tensor->info.name;
        Q_EMIT tensorChosen(tensor, !isRestoring_);
    };
    tensors_->onCurrentRow(this, choose);
    connect(tensors_, &ItemView::clicked, this, choose);
    showInspection();
}

Inspector::~Inspector() {
    // It refers to this object's model, which would otherwise go first.
    disconnect(this, &QTabWidget::currentChanged, this, nullptr);
    delete tensors_;
}

QWidget* Inspector::makeOverview() {
    setBold(*title_);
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
    QBoxLayout* layout = panelLayout(*page);
    layout->addLayout(heading);
    layout->addWidget(overview_, 1);
    return page;
}

QWidget* Inspector::makeTensors() {
    tensors_->makeSortable(false);
    tensors_->keepPlaceOnReset();
    tensors_->setIndentation(12);
    QCheckBox* grouped = optionBox(tr("By module"), true);
    grouped->setToolTip(tr("Untick it to sort all the tensors together"));
    connect(grouped, &QCheckBox::toggled, this, [this](bool isGrouped) {
        inspection_.tensors.setGrouped(isGrouped);
        tensors_->setRootIsDecorated(isGrouped);
        showTensors();
    });
    connect(tensorFilter_, &QLineEdit::textChanged, tensors_, &ItemView::expandAll);
    auto* page = new QWidget;
    QBoxLayout* layout = panelLayout(*page);
    layout->addLayout(controlRow({tensorFilter_, grouped}, tensorFilter_));
    layout->addWidget(tensors_, 1);
    return page;
}

void Inspector::addTensorActions(const QList<QAction*>& actions) {
    tensors_->addActions(actions);
}

void Inspector::chooseTensor(const std::string& name) {
    tensorName_ = name;
    // While another checkpoint is on its way, this one's tensor would flash up and set the colour scale.
    if (!inspection_.lane().isBusy())
        restoreTensor();
}

bool Inspector::focusFilter() {
    if (currentIndex() == TensorsTab)
        tensorFilter_->setFocus(Qt::ShortcutFocusReason);
    return currentIndex() == TensorsTab;
}

void Inspector::showHeading() {
    const Checkpoint* checkpoint = inspection_.checkpoint();
    sections_->setVisible(checkpoint != nullptr && !inspection_.details()->files.empty());
    if (checkpoint == nullptr) {
        for (QLabel* label : {title_, facts_, problem_, notes_})
            showLines(*label, {});
        return;
    }
    showLines(*title_, {checkpoint->name});
    showLines(*facts_, {summarize(*checkpoint)});
    showLines(*problem_, {checkpoint->problem ? checkpoint->problem->message : ""});
    showLines(*notes_, inspection_.notes());
    sections_->setBytes(inspection_.details()->sectionBytes);
}

void Inspector::showEmptyTexts() {
    const CheckpointDetails* details = inspection_.details();
    if (details == nullptr) {
        for (ItemView* view : {overview_, tensors_, bestK_, raw_})
            view->setEmptyText(tr("Select a checkpoint."));
        return;
    }
    overview_->setEmptyText({});
    tensors_->setEmptyText(details->hasProblems ? tr("No tensors could be read.") : tr("No tensors."));
    bestK_->setEmptyText(tr("This run keeps no best-k record."));
    raw_->setEmptyText(tr("Nothing could be read."));
}

void Inspector::showInspection() {
    const CheckpointDetails* details = inspection_.details();
    showHeading();
    showEmptyTexts();
    overview_->expandAll();
    if (inspection_.raw.rowCount() == 1) {
        inspection_.raw.fetchMore(inspection_.raw.index(0, 0));
        raw_->expand(inspection_.raw.index(0, 0));
    }
    tensors_->columns().setNeeded(TensorModel::FileColumn, details != nullptr && details->files.size() > 1);
    for (ItemView* view : {overview_, bestK_, raw_})
        view->fitColumns(width() * (view == bestK_ ? 6 : 5) / 10);
    showTensors();
    readStatisticsIfVisible();
}

/// At first the weights are open, and of a large model only their top.
void Inspector::showTensors() {
    const int depth = inspection_.tensors.tensorCount() > mostOpenTensors ? 1 : -1;
    for (int row = 0; !tensors_->keptExpansion() && row < sortedTensors_.rowCount(); ++row) {
        const QModelIndex module = sortedTensors_.index(row, 0);
        if (sortedTensors_.hasChildren(module) && inspection_.tensors.holdsWeights(sortedTensors_.mapToSource(module)))
            tensors_->expandRecursively(module, depth);
    }
    restoreTensor();
    fitTensors();
}

void Inspector::fitTensors() {
    tensors_->fitColumns(std::max(150, width() / (tensors_->rootIsDecorated() ? 3 : 2)));
}

/// Stepping through checkpoints keeps the same tensor on show.
void Inspector::restoreTensor() {
    const QModelIndex source = inspection_.tensors.find(tensorName_);
    if (const QModelIndex index = sortedTensors_.mapFromSource(source);
        index != tensors_->currentIndex().siblingAtColumn(0)) {
        isRestoring_ = true;
        tensors_->selectRow(index);
        isRestoring_ = false;
    }
    Q_EMIT tensorChosen(inspection_.tensors.tensorAt(source), false);
}

/// Statistics read the whole checkpoint, so they wait until someone looks.
void Inspector::readStatisticsIfVisible() {
    if (currentIndex() == TensorsTab)
        inspection_.tensors.computeStatistics();
    else
        inspection_.tensors.stop();
}

} // namespace cairn
