#include "views/tensors/tensors_page.h"

#include "views/tensors/quant_panel.h"
#include "views/tensors/tensor_list.h"
#include "views/tensors/tensor_panel.h"
#include "views/tensors/timeline_panel.h"
#include "views/tensors/training_strip.h"
#include "views/widgets/widgets.h"

#include <QBoxLayout>
#include <QSplitter>
#include <QStackedWidget>
#include <QTabBar>

namespace cairn {

TensorsPage::TensorsPage(Workspace& workspace, const Actions& actions)
    : workspace_(workspace), modes_(segments(tr("Tensor mode"), {tr("Viewer"), tr("Timeline"), tr("Quantization")})),
      stack_(new QStackedWidget), timeline_(new TimelinePanel(workspace.timeline)),
      quantization_(new QuantPanel(workspace.quantization)) {
    auto* list = new TensorList(workspace, actions);
    listControls_ = list->controls();
    auto* viewer = new QWidget;
    QBoxLayout* column = panelLayout(*viewer, gap);
    column->addWidget(new TensorPanel(workspace.tensors.preview), 1);
    column->addWidget(new TrainingStrip(workspace));
    QSplitter* browser = splitterOf("tensors and viewer", Qt::Horizontal, {list, viewer}, {46, 54});
    browser->setFocusProxy(list);
    for (QWidget* mode : std::initializer_list<QWidget*>{browser, timeline_, quantization_})
        stack_->addWidget(mode);
    QBoxLayout* layout = panelLayout(*this, 6);
    layout->addLayout(controlRow({listControls_, nullptr, modes_}));
    layout->addWidget(stack_, 1);
    setFocusProxy(browser);

    Navigation& navigation = workspace.navigation;
    connect(modes_, &QTabBar::currentChanged, this,
            [&navigation](int mode) { navigation.setMode(static_cast<TensorMode>(mode)); });
    connect(&navigation, &Navigation::changed, this, &TensorsPage::refresh);
    connect(&workspace.selection, &Selection::changed, this, &TensorsPage::refresh);
    connect(quantization_, &QuantPanel::dumpChosen, &navigation, &Navigation::reveal);
    connect(timeline_, &TimelinePanel::cellChosen, this,
            [&navigation](const std::string& checkpoint, const std::string& tensor) {
                navigation.showTensor(checkpoint, tensor);
            });
}

void TensorsPage::showEvent(QShowEvent* /*event*/) {
    refresh();
}

void TensorsPage::hideEvent(QHideEvent* /*event*/) {
    workspace_.tensors.setWatched(false);
}

void TensorsPage::refresh() {
    if (!isVisible())
        return;
    const RunEntry* entry = workspace_.selection.focusRun();
    const RunPtr run = entry != nullptr && entry->run().isComplete ? entry->row.run : nullptr;
    const std::array offered{true, run && run->modelCount() > 1, run && !run->dumps.empty()};
    const int wanted = static_cast<int>(workspace_.navigation.mode());
    const int mode = offered.at(wanted) ? wanted : 0;
    const QSignalBlocker blocker(modes_);
    offerSegments(*modes_, offered);
    modes_->setCurrentIndex(mode);
    modes_->setVisible(offered[1] || offered[2]);
    if (std::exchange(run_, run) != run) {
        timeline_->setRun(offered[1] ? run : nullptr);
        quantization_->setRun(offered[2] ? run : nullptr);
    }
    stack_->setCurrentIndex(mode);
    listControls_->setVisible(mode == 0);
    setFocusProxy(stack_->currentWidget());
    workspace_.tensors.setWatched(mode == 0);
}

} // namespace cairn
