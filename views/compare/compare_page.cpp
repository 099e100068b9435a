#include "views/compare/compare_page.h"

#include "core/base/display.h"
#include "model/shell/qt_text.h"
#include "views/plots/heatmap.h"
#include "views/plots/histogram_plot.h"
#include "views/shell/actions.h"
#include "views/tensors/axis_picker.h"
#include "views/widgets/item_view.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QLabel>
#include <QPushButton>
#include <QSplitter>

namespace cairn {
namespace {

constexpr int mostSettingRows = 8;

/// As when a model is set against its quantized form, whose decoded weights cannot be drawn.
bool hasOnlyFigures(const ComparisonReport& comparison) {
    const auto hasFigures = [](const ComparedTensor& row) { return row.result.difference.has_value(); };
    const auto hasPicture = [](const ComparedTensor& row) { return row.difference.has_value(); };
    return std::ranges::any_of(comparison.tensors, hasFigures) && std::ranges::none_of(comparison.tensors, hasPicture);
}

} // namespace

ComparePage::ComparePage(Workspace& workspace, const Actions& actions)
    : workspace_(workspace),
      model_(workspace.comparison), sides_{choiceBox(tr("Side A"), {}), choiceBox(tr("Side B"), {})},
      summary_(elidedLabel("comparison summary")),
      settings_(new ItemView(model_.settings, tr("Changed settings"), ItemView::Keys::Names)),
      sorted_(new SortFilterModel(model_.tensors, 1)),
      tensors_(new ItemView(sorted_, tr("Differences"), ItemView::Keys::Names)),
      differenceTitle_(elidedLabel("difference title", Tone::Heading, Qt::ElideLeft)) {
    tensors_->makeSortable();
    settings_->setRootIsDecorated(false);
    auto* lists = new QWidget;
    QBoxLayout* column = panelLayout(*lists, gap);
    column->addWidget(cardOf(settings_));
    column->addWidget(cardOf(tensors_), 1);
    QBoxLayout* layout = panelLayout(*this, gap);
    layout->addWidget(makeHeading(actions));
    layout->addWidget(splitterOf("differences and heatmap", Qt::Horizontal, {lists, makeDifference()}, {55, 45}), 1);
    setFocusProxy(tensors_);

    connect(&model_, &ComparisonModel::changed, this, &ComparePage::showComparison);
    connect(&model_.lane(), &JobLane::busyChanged, this, [this](bool isBusy) {
        if (isBusy || model_.comparison() == nullptr)
            showComparison();
    });
    connect(&workspace.selection, &Selection::moved, this, &ComparePage::offerSides);
    connect(&workspace.navigation, &Navigation::tensorFilterChanged, sorted_, &SortFilterModel::setFilter);
    tensors_->onCurrentRow(this, [this](const QModelIndex&) { showTensor(); });
    sorted_->setFilter(workspace.navigation.tensorFilter());
}

QWidget* ComparePage::makeHeading(const Actions& actions) {
    QPushButton* swap = namedButton(tr("Swap"));
    QCheckBox* optimizer = tickBox(tr("With optimizer state"));
    QBoxLayout* pair = controlRow({});
    for (QComboBox* side : sides_) {
        side->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
        connect(side, &QComboBox::activated, this, &ComparePage::compareChosen);
        pair->addWidget(caption(side == sides_[0] ? tr("A") : tr("B"), Tone::Heading));
        pair->addWidget(side, 1);
        pair->addWidget(side == sides_[0] ? swap
                                          : actionButton(*actions.compareWithFile, Emphasis::Normal, tr("A File…")));
    }
    connect(swap, &QPushButton::clicked, &model_, &ComparisonModel::swap);
    connect(optimizer, &QCheckBox::toggled, &model_, &ComparisonModel::setIncludesOptimizer);
    auto* card = new Card(Card::Padding::ForText);
    card->column().addLayout(pair);
    card->column().addLayout(controlRow({summary_, optimizer}, summary_));
    return card;
}

QWidget* ComparePage::makeDifference() {
    auto* card = new Card;
    differenceTitle_->setContentsMargins(13, 6, 13, 6);
    card->column().addWidget(differenceTitle_);
    card->column().addWidget(new AxisPicker(model_.difference));
    card->column().addWidget(new Heatmap(model_.difference, tr("Difference heatmap")), 1);
    card->column().addWidget(new HistogramPlot(model_.difference));
    return card;
}

void ComparePage::showEvent(QShowEvent* /*event*/) {
    offerSides();
    showComparison();
}

void ComparePage::offerSides() {
    if (!isVisible())
        return;
    offered_ = comparablesOf(workspace_.board.standings(), workspace_.selection);
    for (int side = 0; side < 2; ++side)
        setChoices(*sides_.at(side), offered_.labels, side < offered_.labels.size() ? side : -1);
    compareChosen();
}

void ComparePage::compareChosen() {
    const auto a = static_cast<std::size_t>(sides_[0]->currentIndex());
    const auto b = static_cast<std::size_t>(sides_[1]->currentIndex());
    if (a >= offered_.subjects.size() || b >= offered_.subjects.size())
        return model_.clear();
    if (!model_.isOf(offered_.subjects[a], offered_.subjects[b]))
        model_.compare(offered_.subjects[a], offered_.subjects[b]);
}

/// A side that was chosen as a file joins those that are offered.
void ComparePage::showSides() {
    for (std::size_t side = 0; side < 2; ++side) {
        const Subject& subject = model_.subjects().at(side);
        if (std::ranges::count(offered_.subjects, subject.path(), &Subject::path) == 0) {
            offered_.subjects.push_back(subject);
            offered_.labels << toQt(model_.labels().at(side));
        }
    }
    for (std::size_t side = 0; side < 2; ++side) {
        const auto found = std::ranges::find(offered_.subjects, model_.subjects().at(side).path(), &Subject::path);
        setChoices(*sides_.at(side), offered_.labels, static_cast<int>(found - offered_.subjects.begin()));
    }
}

void ComparePage::showComparison() {
    const ComparisonReport* comparison = model_.comparison();
    const int settingRows = model_.settings.rowCount();
    settings_->parentWidget()->setVisible(settingRows > 0);
    settings_->setFixedHeight(settings_->heightOfRows(std::min(settingRows, mostSettingRows)));
    if (model_.lane().isBusy())
        tensors_->setEmptyText(tr("Comparing…"));
    else if (comparison != nullptr)
        tensors_->setEmptyText(tr("No tensor matches."));
    else
        tensors_->setEmptyText(tr("Choose A and B above, or select two runs or checkpoints on the Runs page."));
    summary_->setText(model_.isOutdated() ? tr("Outdated: a side has changed or gone since") : toQt(model_.summary()));
    if (const std::size_t picked = workspace_.selection.picks().size(); picked > 2 && comparison != nullptr)
        summary_->setText(
            tr("Two of the %1 selected, which A and B choose among: %2").arg(picked).arg(summary_->text()));
    differenceTitle_->clear();
    if (comparison == nullptr)
        return;
    showSides();
    differenceTitle_->parentWidget()->setVisible(!hasOnlyFigures(*comparison));
    setTone(*summary_, comparison->isComplete && !model_.isOutdated() ? Tone::Normal : Tone::Bad);
    tensors_->fitColumns(0, 240, {3, 2});
    settings_->fitColumns(2);
    QModelIndex row = tensors_->findKey(tensorName_);
    if (!row.isValid())
        row = tensors_->findKey(model_.worstDrawable());
    const std::string kept = tensorName_;
    tensors_->selectRow(row.isValid() ? row : sorted_->index(0, 0));
    showTensor();
    tensorName_ = kept;
}

void ComparePage::showTensor() {
    const std::string name = tensors_->currentKey();
    if (!name.empty())
        tensorName_ = name;
    differenceTitle_->setText(model_.choose(name) ? tr("B − A: %1").arg(toQt(shortened(name, 200)))
                                                  : tr("Nothing to subtract"));
}

} // namespace cairn
