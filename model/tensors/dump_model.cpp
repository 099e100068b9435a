#include "model/tensors/dump_model.h"

#include "core/base/display.h"
#include "core/base/text.h"
#include "core/storage/path.h"
#include "model/shell/qt_text.h"
#include "model/shell/roles.h"

namespace cairn {
namespace {

constexpr std::size_t rowsAtATime = 5000;

bool holds(std::string_view text, std::string_view word) {
    const auto isSame = [](char a, char b) { return (a >= 'A' && a <= 'Z' ? a - 'A' + 'a' : a) == b; };
    return !std::ranges::search(text, word, isSame).empty();
}

std::vector<const Dump*> matching(const Run& run, const std::vector<std::string>& words) {
    std::vector<const Dump*> rows;
    for (const Dump& dump : run.dumps) {
        const auto fits = [&](const std::string& word) { return holds(dump.name, word) || holds(dump.kind, word); };
        if (std::ranges::all_of(words, fits))
            rows.push_back(&dump);
    }
    return rows;
}

} // namespace

void DumpModel::setRun(RunPtr run) {
    if (run == run_)
        return;
    if (!run || !run_ || run->path != run_->path)
        known_.clear();
    filtering_.cancel();
    std::vector<const Dump*> rows = run ? matching(*run, words_) : std::vector<const Dump*>();
    list(std::move(run), std::move(rows));
}

void DumpModel::setFilter(const QString& text) {
    std::vector<std::string> words;
    for (const QString& word : text.split(' ', Qt::SkipEmptyParts))
        words.push_back(lowercase(word.toStdString()));
    if (std::exchange(words_, words) == words || !run_)
        return;
    filtering_.start([this, run = run_, words](const JobLane::Job& job) {
        job.deliver([this, run, rows = matching(*run, words)] { list(run, rows); });
    });
}

void DumpModel::list(RunPtr run, std::vector<const Dump*> rows) {
    lane_.cancel();
    beginResetModel();
    run_ = std::move(run);
    rows_ = std::move(rows);
    listed_ = std::min(rows_.size(), std::max(listed_, rowsAtATime));
    endResetModel();
}

void DumpModel::listUpTo(std::size_t count) {
    count = std::min(count, rows_.size());
    if (count <= listed_)
        return;
    beginInsertRows({}, static_cast<int>(listed_), static_cast<int>(count) - 1);
    listed_ = count;
    endInsertRows();
}

bool DumpModel::canFetchMore(const QModelIndex& parent) const {
    return !parent.isValid() && listed_ < rows_.size();
}

void DumpModel::fetchMore(const QModelIndex& /*parent*/) {
    listUpTo(listed_ + rowsAtATime);
}

QModelIndex DumpModel::find(std::string_view path) {
    const auto found = std::ranges::find(rows_, path, &Dump::path);
    if (found == rows_.end())
        return {};
    const auto row = static_cast<std::size_t>(found - rows_.begin());
    listUpTo(row + 1);
    return index(static_cast<int>(row), 0);
}

const Glance* DumpModel::glanceOf(const Dump& dump) const {
    const auto found = known_.find(dump.path);
    return found != known_.end() && found->second.modifiedNs == dump.modifiedNs ? &found->second.glance : nullptr;
}

void DumpModel::read(const QModelIndexList& rows) {
    request::ReadGlances reading;
    std::vector<int> places;
    for (const QModelIndex& row : rows) {
        if (glanceOf(dumpAt(row)) == nullptr) {
            reading.dumps.push_back(dumpAt(row).path);
            places.push_back(row.row());
        }
    }
    const auto isAsked = [&](const std::string& path) { return std::ranges::find(asked_, path) != asked_.end(); };
    if (places.empty() || (lane_.isBusy() && std::ranges::all_of(reading.dumps, isAsked)))
        return;
    asked_ = reading.dumps;
    lane_.start([this, reading, places](const JobLane::Job& job) {
        job.ask(reading, [&](const Indexed<Glance>& found) {
            job.deliver([this, row = places.at(found.index), glance = found.found] {
                const Dump& dump = dumpAt(index(row, 0));
                known_[dump.path] = {dump.modifiedNs, glance};
                Q_EMIT dataChanged(index(row, 0), index(row, TensorColumnCount - 1));
            });
        });
    });
}

int DumpModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(listed_);
}

int DumpModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : TensorColumnCount;
}

QVariant DumpModel::cell(const Dump& dump, int column, int role) const {
    if (column == NameColumn)
        return toQt(dump.kind.empty() ? dump.name : dump.kind + '/' + dump.name);
    if (column == FileColumn)
        return toQt(fileName(dump.path));
    if (column == ShapeColumn || column == TypeColumn)
        return !dump.dtype ? QString() : column == TypeColumn ? toQt(info(*dump.dtype).name) : compactShape(dump.shape);
    const Glance* glance = showsStatistics(column) ? glanceOf(dump) : nullptr;
    return glance != nullptr && glance->result.statistics ? statisticsCell(*glance->result.statistics, column, role)
                                                          : QVariant();
}

QVariant DumpModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid())
        return {};
    const Dump& dump = dumpAt(index);
    const Glance* glance = role == BarsRole || role == BadgesRole ? glanceOf(dump) : nullptr;
    switch (role) {
    case Qt::DisplayRole:
    case SortRole:
        return cell(dump, index.column(), role);
    case Qt::ToolTipRole:
        return plainTooltip((toQt(relativePath(dump.path, run_->path)) + '\n' + toQt(dump.explanation())).trimmed());
    case Qt::TextAlignmentRole:
        return alignment(isNumericColumn(index.column()));
    case ToneRole:
        return toVariant(index.column() == NameColumn || showsStatistics(index.column()) ? Tone::Normal : Tone::Faint);
    case BarsRole:
        return index.column() == ValuesColumn && glance != nullptr ? barsOf(glance->histogram) : QVariant();
    case BadgesRole:
        if (index.column() != NameColumn)
            return {};
        if (dump.hasProblem())
            return QStringList{dump.problem ? "damaged" : "misnamed"};
        return glance != nullptr && glance->result.statistics.value_or(Statistics()).nan > 0 ? QStringList{"NaN"}
                                                                                             : QVariant();
    case KeyRole:
        return QByteArray::fromStdString(dump.path);
    default:
        return {};
    }
}

QVariant DumpModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation == Qt::Horizontal && role == Qt::TextAlignmentRole)
        return alignment(isNumericColumn(section));
    return orientation == Qt::Horizontal && role == Qt::DisplayRole ? tensorColumnTitles().value(section) : QVariant();
}

} // namespace cairn
