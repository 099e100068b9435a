#include "views/storage/disk_panel.h"

#include "core/runs/disk_use.h"
#include "model/shell/outlines.h"
#include "views/widgets/item_view.h"
#include "views/widgets/section_bar.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QPushButton>

namespace cairn {
namespace {

constexpr int barColumn = 2;
constexpr int firstSectionColumn = 3;

} // namespace

DiskPanel::DiskPanel()
    : sizes_({tr("Name"), tr("Size"), {}, tr("Weights"), tr("Optimizer"), tr("EMA"), tr("Other")}), sorted_(sizes_, 1),
      total_(new SectionBar(tr("Total by section"), true)), view_(new ItemView(sorted_, tr("Disk use"))) {
    view_->makeSortable(false);
    view_->keepPlaceOnReset();
    view_->setEmptyText(tr("Open a folder of runs to see what fills it."));
    view_->header()->setSectionResizeMode(barColumn, QHeaderView::Stretch);
    QPushButton* prune = namedButton(tr("Prune…"));
    prune->setToolTip(tr("Plan what can go from the selected run, or from all of them"));

    QBoxLayout* layout = panelLayout(*this);
    QBoxLayout* heading = controlRow({total_, prune}, total_);
    heading->setContentsMargins(8, 8, 6, 6);
    layout->addLayout(heading);
    layout->addWidget(view_, 1);

    connect(prune, &QPushButton::clicked, this, [this] { Q_EMIT pruneRequested(target()); });
    connect(view_, &ItemView::activated, this, [this] { Q_EMIT checkpointChosen(view_->currentKey()); });
}

DiskPanel::~DiskPanel() {
    // It refers to this object's model, which would otherwise go first.
    delete view_;
}

std::string DiskPanel::target() const {
    const QModelIndex row = view_->selectedRows().value(0);
    if (runs_.size() < 2 || !row.isValid())
        return folder_;
    return rowKey(row.parent().isValid() ? row.parent() : row);
}

void DiskPanel::setRuns(std::vector<RunPtr> runs, const std::string& folder) {
    runs_ = std::move(runs);
    folder_ = folder;
    if (isVisible())
        showSizes();
}

void DiskPanel::showEvent(QShowEvent* /*event*/) {
    showSizes();
}

void DiskPanel::showSizes() {
    SectionBytes total{};
    for (const RunPtr& run : runs_)
        addTo(total, sectionBytesOf(*run));
    total_->setBytes(total);
    sizes_.setOutline(diskOutline(runs_, folder_));
    for (std::size_t section = 0; section < sectionCount; ++section)
        view_->columns().setNeeded(firstSectionColumn + static_cast<int>(section), total.at(section) > 0);
    view_->setRootIsDecorated(runs_.size() > 1);
    view_->fitColumns(220);
}

} // namespace cairn
