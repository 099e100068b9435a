#include "model/shell/navigation.h"

#include "core/storage/path.h"
#include "model/shell/qt_text.h"

namespace cairn {
namespace {

QString nameOfFolders(const std::vector<std::string>& roots) {
    if (roots.empty())
        return {};
    const std::string_view name = fileName(roots.front());
    const QString first = toQt(name.empty() ? roots.front() : name);
    return roots.size() == 1 ? first : QObject::tr("%1 and %2 more").arg(first).arg(roots.size() - 1);
}

} // namespace

Navigation::Navigation(const Session& session, Board& board, Selection& selection, TensorBrowser& tensors)
    : session_(session), board_(board), selection_(selection), tensors_(tensors) {
    connect(&session, &Session::opened, this, &Navigation::startOver);
    connect(&session, &Session::diskChanged, this, [this] { followsContents_ = false; });
    connect(&selection, &Selection::moved, this, [this] { followsContents_ = false; });
    connect(&selection, &Selection::changed, this, &Navigation::chooseFirstPage);
}

void Navigation::startOver() {
    selection_.set({});
    page_ = Page::Runs;
    mode_ = TensorMode::Viewer;
    isInspecting_ = false;
    showsTrash_ = false;
    followsContents_ = true;
    history_.clear();
    setTensorFilter({});
    Q_EMIT changed();
}

void Navigation::chooseFirstPage() {
    const std::vector<RunEntry>& entries = board_.standings().entries;
    if (!followsContents_ || entries.empty())
        return;
    const bool hasOnlyDumps = std::ranges::all_of(
        entries, [](const RunEntry& entry) { return entry.run().checkpoints.empty() && !entry.run().dumps.empty(); });
    const bool isLoneModel =
        !session_.isScanning() && entries.size() == 1 && entries.front().run().checkpoints.size() == 1;
    const Page fitting = hasOnlyDumps || isLoneModel ? Page::Tensors : Page::Runs;
    if (std::exchange(page_, fitting) != fitting)
        Q_EMIT changed();
}

std::vector<Crumb> Navigation::crumbs() const {
    using enum Crumb::Level;
    std::vector<Crumb> way{{Folder, nameOfFolders(session_.roots())}};
    const bool isOnTensors = page_ == Page::Tensors;
    const bool isOnOne = page_ == Page::Runs && selection_.picks().size() == 1;
    const RunEntry* entry = isOnTensors || isOnOne ? selection_.focusRun() : nullptr;
    if (entry == nullptr) {
        if (const std::string& prefix = board_.standings().prefix; !prefix.empty())
            way.push_back({Folder, toQt(prefix) + '*'});
        return way;
    }
    if (toQt(entry->label) != way.back().text)
        way.push_back({Run, toQt(entry->label)});
    const cairn::Checkpoint* checkpoint = selection_.focusCheckpoint();
    const bool isOnCheckpoint = isOnTensors || isInspecting_ || !selection_.picks().front().checkpoint.empty();
    if (checkpoint != nullptr && isOnCheckpoint && toQt(checkpoint->name) != way.back().text)
        way.push_back({Checkpoint, toQt(checkpoint->name)});
    if (isOnTensors && mode_ == TensorMode::Viewer && !tensors_.chosen().empty())
        way.push_back({TensorName, toQt(tensors_.showsDumps() ? fileName(tensors_.chosen()) : tensors_.chosen())});
    return way;
}

void Navigation::remember() {
    followsContents_ = false;
    history_.push_back({page_, mode_, selection_.picks()});
}

void Navigation::go(Page page) {
    if (page == page_)
        return;
    remember();
    page_ = page;
    Q_EMIT changed();
}

void Navigation::goUpTo(Crumb::Level level) {
    const RunEntry* entry = selection_.focusRun();
    const Checkpoint* checkpoint = selection_.focusCheckpoint();
    if (level == Crumb::Level::Run && entry != nullptr)
        return reveal(std::string(entry->path()));
    if (level == Crumb::Level::Checkpoint && checkpoint != nullptr)
        return reveal(std::string(checkpoint->path));
    if (level != Crumb::Level::Folder)
        return;
    remember();
    page_ = Page::Runs;
    isInspecting_ = false;
    selection_.set({});
    Q_EMIT changed();
}

void Navigation::back() {
    if (history_.empty())
        return;
    const Place place = history_.back();
    history_.pop_back();
    page_ = place.page;
    mode_ = place.mode;
    selection_.set(place.picks);
    Q_EMIT changed();
}

void Navigation::setMode(TensorMode mode) {
    if (std::exchange(mode_, mode) != mode)
        Q_EMIT changed();
}

void Navigation::setInspecting(bool isInspecting) {
    if (std::exchange(isInspecting_, isInspecting) != isInspecting)
        Q_EMIT changed();
}

void Navigation::showStorage(bool showsTrash) {
    showsTrash_ = showsTrash;
    go(Page::Disk);
    Q_EMIT changed();
}

void Navigation::select(const std::string& path) {
    if (!selection_.select(path) || !selection_.picks().empty())
        return;
    RunQuery query = board_.query();
    query.filter.clear();
    query.folder.clear();
    board_.setQuery(query);
}

void Navigation::reveal(const std::string& path) {
    for (const RunEntry& entry : board_.standings().entries) {
        if (std::ranges::count(entry.run().dumps, path, &Dump::path) > 0)
            return showTensor(std::string(entry.path()), path);
    }
    remember();
    page_ = Page::Runs;
    select(path);
    const std::optional<Pick>& current = selection_.current();
    isInspecting_ = current && !current->checkpoint.empty();
    Q_EMIT changed();
}

void Navigation::showTensor(const std::string& path, const std::string& name, TensorMode mode) {
    remember();
    page_ = Page::Tensors;
    mode_ = mode;
    select(path);
    if (!name.empty()) {
        setTensorFilter({});
        tensors_.choose(name);
    }
    Q_EMIT changed();
}

QString Navigation::filter() const {
    return filtersTensors() ? tensorFilter_ : QString::fromStdString(board_.query().filter);
}

void Navigation::setFilter(const QString& text) {
    followsContents_ = false;
    if (filtersTensors())
        return setTensorFilter(text);
    RunQuery query = board_.query();
    query.filter = text.toStdString();
    board_.setQuery(query);
}

void Navigation::setTensorFilter(const QString& text) {
    if (std::exchange(tensorFilter_, text) != text)
        Q_EMIT tensorFilterChanged(text);
}

} // namespace cairn
