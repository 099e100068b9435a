#include "model/tensor_model.h"

#include "core/io/display.h"
#include "core/io/path.h"
#include "model/qt_text.h"
#include "model/roles.h"

#include <chrono>

namespace cairn {

void TensorModel::setDetails(const std::shared_ptr<const Details>& details) {
    lane_.cancel();
    beginResetModel();
    rows_.clear();
    for (const Part& part : details ? std::span(details->contents.parts) : std::span<const Part>()) {
        for (std::size_t i = 0; i < part.sections.size(); ++i)
            rows_.push_back({{part.document, part.document->tensors[i]}, part.sections[i], {}});
    }
    std::ranges::stable_sort(rows_, {}, &Row::section);
    endResetModel();
}

void TensorModel::computeStatistics() {
    std::vector<std::pair<int, TensorHandle>> wanted;
    for (int row = 0; row < rowCount(); ++row) {
        if (!rows_[row].result.statistics && rows_[row].result.problem.empty())
            wanted.emplace_back(row, rows_[row].handle);
    }
    if (wanted.empty() || lane_.isBusy())
        return;
    lane_.start([this, wanted](const JobLane::Job& job) {
        using Clock = std::chrono::steady_clock;
        std::vector<std::pair<int, StatisticsResult>> batch;
        auto due = Clock::now();
        const auto flush = [&] {
            job.deliver([this, results = std::exchange(batch, {})] {
                for (const auto& [row, result] : results)
                    rows_[row].result = result;
                const auto [first, last] = std::ranges::minmax(results, {}, &std::pair<int, StatisticsResult>::first);
                Q_EMIT dataChanged(index(first.first, 0), index(last.first, ColumnCount - 1));
            });
            due = Clock::now() + std::chrono::milliseconds(100);
        };
        std::vector<const Tensor*> tensors(wanted.size());
        std::ranges::transform(wanted, tensors.begin(), [](const auto& item) { return item.second.named.tensor; });
        cairn::computeStatistics(tensors, job.task, [&](std::size_t i, StatisticsResult result) {
            batch.emplace_back(wanted[i].first, std::move(result));
            if (Clock::now() >= due)
                flush();
        });
        if (!batch.empty())
            flush();
    });
}

int TensorModel::rowOf(std::string_view name) const {
    const auto found = std::ranges::find_if(rows_, [&](const Row& row) { return row.handle.named.name == name; });
    return found == rows_.end() ? -1 : static_cast<int>(found - rows_.begin());
}

int TensorModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(rows_.size());
}

int TensorModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : ColumnCount;
}

std::optional<double> TensorModel::numberAt(const Row& row, int column) {
    if (column == ShapeColumn)
        return static_cast<double>((*row.handle).elementCount);
    const auto& statistics = row.result.statistics;
    if (statistics && column >= NanColumn)
        return static_cast<double>(
            std::array{statistics->nan, statistics->inf, statistics->zeros}.at(column - NanColumn));
    if (!statistics || !statistics->finite)
        return std::nullopt;
    const Statistics::Finite& finite = *statistics->finite;
    return std::array{finite.min, finite.max, finite.mean, finite.std}.at(column - MinColumn);
}

QString TensorModel::textAt(const Row& row, int column) {
    switch (column) {
    case NameColumn:
        return toQt(row.handle.named.name);
    case ShapeColumn:
        return toQt(formatShape((*row.handle).shape));
    case TypeColumn:
        return toQt(info((*row.handle).dtype).name);
    case FileColumn:
        return toQt(fileName(row.handle.document->path));
    default:
        const auto number = numberAt(row, column);
        return number ? toQt(formatNumber(*number, 3)) : QString();
    }
}

QVariant TensorModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid())
        return {};
    const Row& row = rows_[index.row()];
    const int column = index.column();
    const auto& statistics = row.result.statistics;
    switch (role) {
    case Qt::DisplayRole:
        return textAt(row, column);
    case Qt::ToolTipRole:
        return plainTooltip(
            (textAt(row, NameColumn) + "\n" + toQt(nameOf(row.section)) + "\n" + toQt(row.result.problem)).trimmed());
    case Qt::TextAlignmentRole:
        return alignment(column >= MinColumn);
    case SortRole:
        if (column != ShapeColumn && column < MinColumn)
            return textAt(row, column);
        if (const auto number = numberAt(row, column))
            return *number;
        return {};
    case ToneRole:
        if (!(*row.handle).isIntact() ||
            (statistics && statistics->nan + statistics->inf > 0 && row.section != Section::Other))
            return toVariant(Tone::Bad);
        return toVariant(row.section == Section::Weights ? Tone::Normal : Tone::Faint);
    default:
        return {};
    }
}

QVariant TensorModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation == Qt::Horizontal && role == Qt::TextAlignmentRole)
        return alignment(section >= MinColumn);
    if (orientation != Qt::Horizontal || role != Qt::DisplayRole)
        return {};
    return QStringList{tr("Tensor"), tr("Shape"), tr("Type"), tr("File"), tr("Min"),  tr("Max"),
                       tr("Mean"),   tr("Std"),   tr("NaN"),  tr("Inf"),  tr("Zeros")}
        .value(section);
}

} // namespace cairn
