#include "views/shell/commands.h"

#include "core/storage/address.h"
#include "model/shell/qt_text.h"
#include "model/shell/settings.h"
#include "views/dialogs/output_dialog.h"
#include "views/plots/plot.h"
#include "views/shell/desktop.h"
#include "views/shell/toasts.h"
#include "views/tensors/grid_view.h"
#include "views/widgets/item_view.h"

#include <QCheckBox>
#include <QInputDialog>

namespace cairn {
namespace {

/// The widget with the focus if it is of this kind, else the largest that shows within `area`.
template <class Widget>
Widget* likeliest(QWidget& area) {
    auto* found = dynamic_cast<Widget*>(area.window()->focusWidget());
    if (found != nullptr && found->isVisible())
        return found;
    found = nullptr;
    for (QWidget* child : area.findChildren<QWidget*>()) {
        auto* widget = dynamic_cast<Widget*>(child);
        if (widget != nullptr && widget->isVisible() && (found == nullptr || widget->height() > found->height()))
            found = widget;
    }
    return found;
}

} // namespace

std::vector<std::string> localPaths(const QList<QUrl>& urls) {
    std::vector<std::string> paths;
    for (const QUrl& url : urls) {
        if (url.isLocalFile())
            paths.push_back(QFile::encodeName(url.toLocalFile()).toStdString());
    }
    return paths;
}

Commands::Commands(QWidget& window, Workspace& workspace, Toasts& toasts)
    : window_(window), workspace_(workspace), toasts_(toasts), snippetLane_(workspace.changes.engine()) {
    connect(&snippetLane_, &JobLane::failed, &toasts, &Toasts::warn);
}

void Commands::askForPaths(const QString& title, QFileDialog::FileMode mode,
                           const std::function<void(std::vector<std::string>)>& take) {
    auto* dialog = new QFileDialog(&window_, title);
    dialog->setFileMode(mode);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &QFileDialog::accepted, this, [dialog, take] {
        if (auto paths = localPaths(dialog->selectedUrls()); !paths.empty())
            take(std::move(paths));
    });
    dialog->open();
}

void Commands::askForText(const QString& title, const QString& question,
                          const std::function<void(const QString&)>& take) {
    auto* dialog = new QInputDialog(&window_);
    dialog->setWindowTitle(title);
    dialog->setLabelText(question);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &QInputDialog::textValueSelected, this, [take](const QString& text) { take(text.trimmed()); });
    dialog->open();
}

void Commands::askForLocation(const std::function<void(const std::string&)>& take) {
    askForText(tr("Open Location"),
               tr("A path, ssh://user@host/path, s3://bucket/prefix, gs://…, az://…, sftp://user@host/path, or "
                  "NAME:path for an rclone remote:"),
               [take](const QString& text) {
                   if (!text.isEmpty())
                       take(text.toStdString());
               });
}

void Commands::openPlan(const QString& title, const QString& verb, Proposer make, bool isDestructive) {
    auto* dialog = new PlanDialog(title, verb, workspace_.changes, &window_);
    dialog->setDestructive(isDestructive);
    dialog->propose(std::move(make));
    dialog->open();
}

void Commands::check() {
    std::vector<RunPtr> runs;
    for (const RunEntry* entry : workspace_.selection.scope())
        runs.push_back(entry->row.run);
    workspace_.session.check(std::move(runs));
    workspace_.navigation.go(Page::Health);
}

void Commands::repair() {
    const RunEntry* entry = workspace_.selection.focusRun();
    if (entry == nullptr)
        return;
    const bool isOfOneRun = workspace_.selection.scope().size() == 1 || workspace_.navigation.isInspecting();
    const std::string folder = isOfOneRun ? entry->run().home : workspace_.session.rootOf(entry->run());
    openPlan(tr("Repair"), tr("Repair"), [folder](const JobLane::Job& job) { return proposeRepair(folder, job); });
}

void Commands::undo() {
    openPlan(tr("Undo"), tr("Undo"),
             [roots = workspace_.session.roots()](const JobLane::Job& job) { return proposeUndo(roots, job); });
}

void Commands::emptyTrash() {
    openPlan(
        tr("Empty the Trash"), tr("Delete for Good"),
        [roots = workspace_.session.roots()](const JobLane::Job& job) { return proposePurge(roots, job); }, true);
}

void Commands::remove() {
    const std::vector<std::string> paths = workspace_.selection.paths();
    const bool hasTrash = std::ranges::none_of(paths, looksRemote);
    auto* dialog = new PlanDialog(hasTrash ? tr("Move to Trash") : tr("Remove"),
                                  hasTrash ? tr("Move to Trash") : tr("Delete for Good"), workspace_.changes, &window_);
    const auto propose = [dialog, paths](bool isPermanent) {
        dialog->propose(
            [paths, isPermanent](const JobLane::Job& job) { return proposeRemoval(paths, isPermanent, job); });
    };
    if (!hasTrash) {
        QCheckBox* permanently = tickBox(tr("Permanently"));
        dialog->addForm(permanently);
        connect(permanently, &QCheckBox::toggled, dialog, propose);
    }
    dialog->setDestructive(!hasTrash);
    propose(false);
    dialog->open();
}

void Commands::togglePin() {
    const std::vector<std::string> paths = workspace_.selection.paths();
    if (workspace_.selection.isAllPinned())
        return workspace_.changes.start(unpinWork(paths));
    askForText(tr("Pin"), tr("A pin keeps it from every prune, also a colleague's. Say why, if you like:"),
               [this, paths](const QString& note) { workspace_.changes.start(pinWork(paths, note.toStdString())); });
}

void Commands::write(OutputKind kind, std::vector<Subject> subjects) {
    for (const Subject& subject : subjects) {
        if (!subject.remarks.empty())
            return toasts_.report(tr("No one checkpoint is known to stand for %1. Open the run and select one.")
                                      .arg(toQt(subject.run->path)));
    }
    std::erase_if(subjects, [](const Subject& subject) { return subject.checkpoint == nullptr; });
    if (!subjects.empty())
        (new OutputDialog(kind, std::move(subjects), workspace_.changes, &window_))->open();
}

void Commands::compareWith(QFileDialog::FileMode mode) {
    const std::vector<Subject> subjects = workspace_.selection.subjects();
    if (subjects.empty())
        return;
    askForPaths(tr("Compare With"), mode, [this, a = subjects.front()](const std::vector<std::string>& paths) {
        workspace_.navigation.go(Page::Compare);
        workspace_.comparison.compare(a, paths.front());
    });
}

void Commands::copyPaths(const std::vector<std::string>& paths) {
    QStringList lines;
    for (const std::string& path : paths)
        lines << QFile::decodeName(absolutePath(path).c_str());
    copyText(lines.join('\n'));
    toasts_.report(paths.size() == 1 ? tr("Copied %1").arg(toQt(absolutePath(paths.front())))
                                     : tr("Copied %1 paths.").arg(paths.size()));
}

void Commands::copyTensorName() {
    if (const auto& tensor = workspace_.tensors.preview.tensor())
        copyText(toQt(tensor->info.name));
}

void Commands::copyPython() {
    if (const auto tensor = workspace_.tensors.preview.tensor()) {
        snippetLane_.start([this, tensor](const JobLane::Job& job) {
            job.deliver([this, code = job.ask(request::WritePython{tensor->source.tensor})] {
                copyText(QString::fromStdString(code));
                toasts_.report(tr("Copied the Python that loads this tensor."));
            });
        });
    }
}

void Commands::showInFileManager() {
    const auto& current = workspace_.selection.current();
    cairn::showInFileManager(current ? current->path() : workspace_.session.roots().front());
}

void Commands::savePlot() {
    if (auto* plot = likeliest<Plot>(window_))
        plot->askToSave();
    else
        toasts_.report(tr("No plot is on show."));
}

void Commands::exportTable() {
    if (auto* grid = likeliest<GridView>(window_); grid != nullptr && grid->offersExport())
        grid->askToExport();
    else if (auto* view = likeliest<ItemView>(window_))
        view->askToExport();
}

} // namespace cairn
