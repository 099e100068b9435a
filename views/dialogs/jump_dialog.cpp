#include "views/dialogs/jump_dialog.h"

#include "views/widgets/item_view.h"

#include <QBoxLayout>
#include <QCoreApplication>
#include <QKeyEvent>
#include <QLineEdit>
#include <QMenuBar>

namespace cairn {
namespace {

void addCommands(const QList<QAction*>& actions, const QString& prefix, const QStringList& words,
                 std::vector<JumpTarget>& targets) {
    for (QAction* action : actions) {
        const QString name = prefix + action->iconText();
        if (action->menu() != nullptr)
            addCommands(action->menu()->actions(), name + " › ", words, targets);
        else if (action->isEnabled() && !action->isSeparator() && holdsWords(name, words))
            targets.push_back({name,
                               action->shortcut().isEmpty() ? QObject::tr("command")
                                                            : action->shortcut().toString(QKeySequence::NativeText),
                               [action] { action->trigger(); }});
    }
}

} // namespace

JumpDialog::JumpDialog(Workspace& workspace, const QMenuBar& menus, QWidget* parent)
    : QDialog(parent), workspace_(workspace), menus_(menus), model_(new OutlineModel({tr("Name"), tr("Kind")})),
      list_(new ItemView(model_, tr("Matches"), ItemView::Keys::Names)) {
    setWindowTitle(tr("Jump To"));
    setAttribute(Qt::WA_DeleteOnClose);
    resize(720, 420);
    auto* field = new QLineEdit;
    setName(*field, tr("Jump to"));
    field->setPlaceholderText(tr("A run, a checkpoint, a tensor or a command"));
    list_->setHeaderHidden(true);
    list_->setRootIsDecorated(false);
    list_->setFocusPolicy(Qt::NoFocus);
    list_->setEmptyText(tr("Nothing has that name."));
    auto* layout = new QVBoxLayout(this);
    layout->addWidget(field);
    layout->addWidget(cardOf(list_), 1);
    connect(field, &QLineEdit::textChanged, this, [this](const QString& text) {
        words_ = text.split(' ', Qt::SkipEmptyParts);
        search();
    });
    connect(field, &QLineEdit::returnPressed, this, &JumpDialog::jump);
    connect(list_, &ItemView::clicked, this, &JumpDialog::jump);
    connect(&workspace.inspection, &Inspection::changed, this, &JumpDialog::search);
    workspace.inspection.setWatched(*this, true);
    search();
}

JumpDialog::~JumpDialog() {
    workspace_.inspection.disconnect(this);
    workspace_.inspection.setWatched(*this, false);
}

void JumpDialog::search() {
    targets_ = findJumpTargets(workspace_, words_);
    for (const QAction* menu : menus_.actions())
        addCommands(menu->menu()->actions(), {}, words_, targets_);
    // What starts with the first word is likelier to be meant than what only holds it.
    std::ranges::stable_partition(targets_, [&](const JumpTarget& target) {
        return target.name.startsWith(words_.value(0), Qt::CaseInsensitive);
    });
    Outline outline;
    for (const JumpTarget& target : targets_)
        outline.push_back(OutlineRow{{target.name, target.kind}}.with(ToneRole, toVariant(Tone::Faint)));
    model_->setOutline(std::move(outline));
    list_->fitColumns();
    list_->selectFirstMatch();
}

void JumpDialog::jump() {
    if (!list_->currentIndex().isValid())
        return;
    const std::function<void()> go = targets_.at(static_cast<std::size_t>(list_->currentIndex().row())).go;
    accept();
    go();
}

void JumpDialog::keyPressEvent(QKeyEvent* event) {
    const int step = static_cast<int>(event->key() == Qt::Key_Down) - static_cast<int>(event->key() == Qt::Key_Up);
    if (step == 0)
        return QDialog::keyPressEvent(event);
    if (const QModelIndex next = model_->index(list_->currentIndex().row() + step, 0); next.isValid())
        list_->selectRow(next);
}

} // namespace cairn
