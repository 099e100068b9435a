#include "views/shell/commands.h"

#include "core/runs/summary.h"
#include "model/shell/qt_text.h"
#include "views/plots/plot.h"
#include "views/runs/checkpoint_panel.h"
#include "views/shell/banner.h"
#include "views/shell/browser.h"
#include "views/shell/desktop.h"
#include "views/storage/output_dialog.h"
#include "views/storage/prune_dialog.h"
#include "views/tensors/grid_view.h"
#include "views/widgets/item_view.h"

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

Commands::Commands(QWidget& window, Workspace& workspace, Browser& browser, Banner& banner)
    : window_(window), workspace_(workspace), browser_(browser), banner_(banner),
      snippetLane_(workspace.changes.engine()) {
    connect(&browser.details(), &DetailPane::pruneRequested, this, &Commands::prune);
    connect(&snippetLane_, &JobLane::failed, &banner, &Banner::add);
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

void Commands::askForLocation(const std::function<void(const std::string&)>& take) {
    auto* dialog = new QInputDialog(&window_);
    dialog->setWindowTitle(tr("Open Location"));
    dialog->setLabelText(
        tr("A path, s3://bucket/prefix, gs://…, az://…, sftp://user@host/path, or NAME:path for an rclone remote:"));
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    connect(dialog, &QInputDialog::textValueSelected, this, [take](const QString& text) {
        if (!text.trimmed().isEmpty())
            take(text.trimmed().toStdString());
    });
    dialog->open();
}

void Commands::check() {
    if (const auto& runs = browser_.checkpoints().runs(); !runs.empty())
        workspace_.session.check(runs);
}

void Commands::prune(const std::string& folder) {
    if (const auto& shown = browser_.checkpoints().runs(); !shown.empty())
        (new PruneDialog(folder, metricsOf(shown), workspace_.changes, &window_))->open();
}

void Commands::repair() {
    if (const std::string folder = browser_.folder(); !folder.empty())
        openPlan(tr("Repair"), tr("Repair"), [folder](const JobLane::Job& job) { return proposeRepair(folder, job); });
}

void Commands::undo() {
    openPlan(tr("Undo"), tr("Undo"),
             [roots = workspace_.session.roots()](const JobLane::Job& job) { return proposeUndo(roots, job); });
}

void Commands::showTrash() {
    openPlan(
        tr("Trash"), tr("Empty the Trash"),
        [roots = workspace_.session.roots()](const JobLane::Job& job) { return proposePurge(roots, job); }, true);
}

void Commands::openPlan(const QString& title, const QString& verb, Proposer make, bool isDestructive) {
    auto* dialog = new PlanDialog(title, verb, workspace_.changes, &window_);
    if (isDestructive)
        dialog->setDestructive();
    dialog->propose(std::move(make));
    dialog->open();
}

void Commands::write(OutputKind kind) {
    std::vector<Subject> selection;
    for (const Subject& subject : browser_.checkpoints().selection()) {
        if (!subject.remarks.empty())
            return banner_.report(tr("No one checkpoint is known to stand for %1. Select one in the Checkpoints tab.")
                                      .arg(toQt(subject.run->path)));
        if (subject.checkpoint != nullptr)
            selection.push_back(subject);
    }
    if (kind == OutputKind::Average && selection.size() < 2)
        return banner_.report(tr("Select two or more checkpoints, with Ctrl or Shift."));
    if (selection.empty())
        return banner_.report(tr("Select a checkpoint first."));
    (new OutputDialog(kind, std::move(selection), workspace_.changes, &window_))->open();
}

void Commands::compare() {
    std::vector<Subject> selection = browser_.checkpoints().selection();
    if (selection.size() == 1 && selection.front().checkpoint == nullptr)
        return compareWith(QFileDialog::Directory);
    if (const auto before = selection.size() == 1 ? predecessorOf(selection.front()) : std::nullopt)
        selection.insert(selection.begin(), *before);
    if (selection.size() != 2)
        return banner_.report(tr("Select two checkpoints, runs or dump folders, with Ctrl."));
    workspace_.comparison.compare(selection[0], selection[1]);
    browser_.showDetail(DetailPane::CompareTab);
}

void Commands::compareWith(QFileDialog::FileMode mode) {
    const std::vector<Subject> selection = browser_.checkpoints().selection();
    if (selection.size() != 1)
        return banner_.report(tr("Select one checkpoint or dump folder first."));
    askForPaths(tr("Compare With"), mode, [this, a = selection.front()](const std::vector<std::string>& paths) {
        workspace_.comparison.compare(a, paths.front());
        browser_.showDetail(DetailPane::CompareTab);
    });
}

std::optional<ShownTensor> Commands::chosenTensor() {
    if (!workspace_.preview.tensor())
        banner_.report(tr("Choose a tensor first, in the inspector's Tensors tab."));
    return workspace_.preview.tensor();
}

void Commands::copyTensorName() {
    if (const auto tensor = chosenTensor())
        copyText(toQt(tensor->info.name));
}

void Commands::copyPython() {
    if (const auto tensor = chosenTensor()) {
        snippetLane_.start([tensor](const JobLane::Job& job) {
            job.deliver([code = job.ask(request::WritePython{tensor->source.tensor})] {
                copyText(QString::fromStdString(code));
            });
        });
    }
}

void Commands::showInFileManager() {
    const Checkpoint* checkpoint = workspace_.inspection.checkpoint();
    const bool meansFolder = checkpoint == nullptr || browser_.runTree().hasFocus();
    if (const std::string path = meansFolder ? browser_.folder() : checkpoint->path; !path.empty())
        cairn::showInFileManager(path);
}

void Commands::savePlot() {
    if (auto* plot = likeliest<Plot>(browser_.details()))
        plot->askToSave();
    else
        banner_.report(tr("No plot is on show."));
}

void Commands::exportTable() {
    if (auto* grid = dynamic_cast<GridView*>(window_.focusWidget()); grid != nullptr && grid->offersExport())
        grid->askToExport();
    else if (auto* view = likeliest<ItemView>(browser_.checkpoints()))
        view->askToExport();
}

} // namespace cairn
