#include "views/compare/compare_panel.h"

#include "core/base/display.h"
#include "model/shell/qt_text.h"
#include "views/plots/heatmap.h"
#include "views/tensors/axis_picker.h"
#include "views/widgets/item_view.h"

#include <QBoxLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QSplitter>
#include <QTabWidget>

namespace cairn {

ComparePanel::ComparePanel(ComparisonModel& model)
    : model_(model), sorted_(model.tensors, 2), heading_(new QWidget), title_(elidedLabel("comparison title")),
      summary_(elidedLabel("comparison summary")), tabs_(new QTabWidget),
      tensors_(new ItemView(sorted_, tr("Differences"), ItemView::Keys::Names)),
      settings_(new ItemView(model.hyperparameters, tr("Changed hyperparameters"))),
      differenceTitle_(elidedLabel("difference title")), difference_(makeDifference()) {
    setBold(*title_);
    tensors_->makeSortable();
    settings_->setRootIsDecorated(false);
    settings_->setEmptyText(tr("No hyperparameter differs."));
    setName(*tabs_, tr("Comparison"));
    tabs_->setDocumentMode(true);
    tabs_->addTab(tensors_, {});
    tabs_->addTab(settings_, {});
    tabs_->setCornerWidget(filterEdit(tr("Filter differences"), sorted_));
    QPushButton* swap = namedButton(tr("Swap"));
    heading_->setLayout(controlRow({title_, summary_, swap}, title_));
    summary_->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Preferred);

    auto* splitter = new QSplitter;
    splitter->setObjectName("comparison");
    splitter->addWidget(tabs_);
    splitter->addWidget(difference_);
    splitter->setSizes({600, 400});
    QBoxLayout* layout = panelLayout(*this);
    layout->addWidget(heading_);
    layout->addWidget(splitter, 1);

    connect(swap, &QPushButton::clicked, &model, &ComparisonModel::swap);
    connect(&model, &ComparisonModel::changed, this, &ComparePanel::showComparison);
    connect(&model.lane(), &JobLane::busyChanged, this, [this](bool isBusy) {
        if (isBusy || model_.comparison() == nullptr)
            showComparison();
    });
    tensors_->onCurrentRow(this, [this](const QModelIndex&) { showTensor(); });
    showComparison();
}

ComparePanel::~ComparePanel() {
    // It refers to this object's model, which would otherwise go first.
    delete tensors_;
}

QWidget* ComparePanel::makeDifference() {
    auto* page = new QWidget;
    QBoxLayout* layout = panelLayout(*page);
    layout->addLayout(controlRow({differenceTitle_}, differenceTitle_));
    layout->addWidget(new AxisPicker(model_.difference));
    layout->addWidget(new Heatmap(model_.difference, tr("Difference heatmap")), 1);
    return page;
}

void ComparePanel::showComparison() {
    const ComparisonReport* comparison = model_.comparison();
    heading_->setVisible(comparison != nullptr);
    difference_->setVisible(comparison != nullptr);
    tabs_->setTabText(0, tr("Tensors (%1)").arg(model_.tensors.rowCount()));
    tabs_->setTabText(1, tr("Hyperparameters (%1)").arg(model_.hyperparameters.rowCount()));
    if (model_.lane().isBusy())
        tensors_->setEmptyText(tr("Comparing…"));
    else if (comparison != nullptr)
        tensors_->setEmptyText(tr("No tensors."));
    else
        tensors_->setEmptyText(tr("Select two checkpoints, or two runs or dump folders on the leaderboard, and press "
                                  "Compare (Ctrl+D). A single checkpoint is compared with the one before it."));
    tensors_->fitColumns(250);
    settings_->fitColumns();
    if (comparison == nullptr)
        return;
    title_->setText(tr("A: %1     B: %2").arg(toQt(model_.labels()[0]), toQt(model_.labels()[1])));
    summary_->setText(model_.isOutdated() ? tr("Outdated: a side has changed or gone since") : toQt(model_.summary()));
    setTone(*summary_, comparison->isComplete && !model_.isOutdated() ? Tone::Normal : Tone::Bad);
    QModelIndex row = tensors_->findKey(tensorName_);
    if (!row.isValid())
        row = tensors_->findKey(model_.worstDrawable());
    tensors_->selectRow(row.isValid() ? row : sorted_.index(0, 0));
}

void ComparePanel::showTensor() {
    const std::string name = tensors_->currentKey();
    if (!name.empty())
        tensorName_ = name;
    differenceTitle_->setText(model_.choose(name) ? tr("B − A: %1").arg(toQt(shortened(name, 200)))
                                                  : tr("Nothing to subtract"));
}

} // namespace cairn
