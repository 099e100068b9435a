#include "views/shell/header.h"

#include "core/base/display.h"
#include "model/shell/qt_text.h"
#include "views/look/icons.h"
#include "views/shell/activity.h"
#include "views/shell/breadcrumb.h"
#include "views/widgets/widgets.h"

#include <QBoxLayout>
#include <QKeyEvent>
#include <QLabel>
#include <QLineEdit>
#include <QPainter>
#include <QPushButton>

namespace cairn {

Header::Header(Workspace& workspace)
    : workspace_(workspace), back_(iconButton("back", tr("Back"))), breadcrumb_(new Breadcrumb(workspace.navigation)),
      activity_(new ActivityView), filter_(new QLineEdit), running_(caption({}, Tone::Good)),
      trash_(namedButton({}, Emphasis::Flat)) {
    setName(*filter_, tr("Filter"));
    filter_->setClearButtonEnabled(true);
    filter_->setFixedWidth(250);
    filter_->addAction(iconNamed("search"), QLineEdit::LeadingPosition)->setText(tr("Filter"));
    filter_->installEventFilter(this);
    running_->setObjectName("running");
    running_->setIndent(gap);
    setName(*trash_, tr("Trash"));
    trash_->setIcon(iconNamed("trash"));
    QBoxLayout* row = controlRow({back_, breadcrumb_, activity_, filter_, running_, trash_}, breadcrumb_);
    row->insertSpacing(1, 2 * gap);
    row->setContentsMargins(2 * gap, 4, gap, 6);
    setLayout(row);

    Navigation& navigation = workspace.navigation;
    for (const auto& [lane, description] : workspace.activities())
        activity_->watch(*lane, description);
    connect(activity_, &ActivityView::stopRequested, this, &Header::stopRequested);
    connect(back_, &QPushButton::clicked, &navigation, &Navigation::back);
    connect(trash_, &QPushButton::clicked, this, [&navigation] { navigation.showStorage(true); });
    connect(filter_, &QLineEdit::textEdited, &navigation, &Navigation::setFilter);
    connect(&navigation, &Navigation::changed, this, &Header::showPlace);
    connect(&workspace.selection, &Selection::changed, this, &Header::showPlace);
    connect(&workspace.tensors, &TensorBrowser::chosenChanged, this, &Header::showPlace);
    connect(&workspace.board, &Board::changed, this, &Header::showCounts);
    connect(&workspace.storage, &StorageUseModel::changed, this, &Header::showCounts);
    connect(&workspace.session, &Session::offlineChanged, this, &Header::showCounts);
    showCounts();
}

void Header::focusFilter() {
    filter_->setFocus(Qt::ShortcutFocusReason);
    filter_->selectAll();
}

void Header::showPlace() {
    const Navigation& navigation = workspace_.navigation;
    back_->setEnabled(navigation.canGoBack());
    breadcrumb_->refresh();
    filter_->setPlaceholderText(navigation.filtersTensors() ? tr("Filter tensors by name")
                                                            : tr("Filter runs, such as lr<1e-3"));
    if (filter_->text() != navigation.filter())
        filter_->setText(navigation.filter());
}

void Header::showCounts() {
    const auto running = std::ranges::count_if(workspace_.board.standings().entries, [](const RunEntry& entry) {
        return entry.row.state == RunState::Running;
    });
    const bool isOffline = workspace_.session.isOffline();
    const QString news = running > 0 ? tr("● %1 running").arg(running) : QString();
    showText(*running_, isOffline ? tr("○ Offline") : news);
    setTone(*running_, isOffline ? Tone::Bad : Tone::Good);
    const auto& use = workspace_.storage.use();
    trash_->setText(use && !use->trash.changes.empty() ? tr("Trash %1").arg(toQt(formatBytes(use->trash.bytes)))
                                                       : tr("Trash"));
}

bool Header::eventFilter(QObject* /*watched*/, QEvent* event) {
    if (event->type() != QEvent::KeyPress && event->type() != QEvent::ShortcutOverride)
        return false;
    const int key = static_cast<QKeyEvent*>(event)->key();
    if (key != Qt::Key_Escape && key != Qt::Key_Down && key != Qt::Key_Return && key != Qt::Key_Enter)
        return false;
    event->accept();
    if (event->type() == QEvent::ShortcutOverride)
        return true;
    if (key == Qt::Key_Escape) {
        filter_->clear();
        workspace_.navigation.setFilter({});
    }
    Q_EMIT filterLeft(key != Qt::Key_Escape);
    return true;
}

void Header::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.fillRect(rect(), look().card);
    painter.fillRect(0, height() - 1, width(), 1, look().border);
}

} // namespace cairn
