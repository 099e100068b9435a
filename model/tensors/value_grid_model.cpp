#include "model/tensors/value_grid_model.h"

#include "core/base/display.h"
#include "model/shell/qt_text.h"
#include "model/shell/roles.h"

#include <cmath>

namespace cairn {
namespace {

constexpr int pageSize = 64;
constexpr std::size_t pagesKept = 256;
constexpr std::size_t pagesWanted = 12;
/// Qt's headers keep a record for every row and column.
constexpr std::int64_t mostSections = 2'000'000;

} // namespace

void ValueGridModel::setMatrix(TensorHandle tensor, CellNamer nameCell) {
    lane_.cancel();
    beginResetModel();
    tensor_ = std::move(tensor);
    shape_ = tensor_ ? matrixShape(*tensor_) : MatrixShape();
    nameCell_ = std::move(nameCell);
    pages_.clear();
    wanted_.clear();
    endResetModel();
}

int ValueGridModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() || !tensor_ ? 0 : static_cast<int>(std::min(shape_.rows, mostSections));
}

int ValueGridModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() || !tensor_ ? 0 : static_cast<int>(std::min(shape_.columns, mostSections));
}

void ValueGridModel::request(Page page) const {
    if (std::ranges::find(wanted_, page) != wanted_.end())
        return;
    // Pages that were scrolled past before they came are forgotten.
    if (wanted_.size() == pagesWanted)
        wanted_.erase(wanted_.begin());
    wanted_.push_back(page);
    QMetaObject::invokeMethod(const_cast<ValueGridModel*>(this), &ValueGridModel::fetch, Qt::QueuedConnection);
}

void ValueGridModel::fetch() {
    if (wanted_.empty())
        return;
    lane_.start([this, pages = wanted_, tensor = tensor_, shape = shape_](const JobLane::Job& job) {
        for (const Page& page : pages) {
            const int top = page.first * pageSize;
            const int left = page.second * pageSize;
            const Region region{top, left, std::min<std::int64_t>(pageSize, shape.rows - top),
                                std::min<std::int64_t>(pageSize, shape.columns - left)};
            job.deliver([this, page, top, left, tile = readTile(*tensor, region, pageSize, pageSize, job.context)] {
                if (pages_.size() == pagesKept)
                    pages_.clear();
                pages_[page] = tile;
                std::erase(wanted_, page);
                Q_EMIT dataChanged(index(top, left), index(std::min(top + pageSize, rowCount()) - 1,
                                                           std::min(left + pageSize, columnCount()) - 1));
            });
        }
    });
}

QVariant ValueGridModel::data(const QModelIndex& index, int role) const {
    if (index.isValid() && role == Qt::TextAlignmentRole)
        return alignment(true);
    if (!index.isValid() || (role != Qt::DisplayRole && role != Qt::ToolTipRole && role != ToneRole))
        return {};
    const Page page{index.row() / pageSize, index.column() / pageSize};
    const auto found = pages_.find(page);
    if (found == pages_.end()) {
        request(page);
        return {};
    }
    const double value = found->second.at(index.row() % pageSize, index.column() % pageSize);
    if (role == ToneRole)
        return toVariant(!std::isfinite(value) ? Tone::Bad : value == 0 ? Tone::Faint : Tone::Normal);
    if (role == Qt::DisplayRole)
        return toQt(formatNumber(value));
    return plainTooltip(toQt(nameCell_(index.row(), index.column()) + " = " + formatNumber(value, 9)));
}

QVariant ValueGridModel::headerData(int section, Qt::Orientation /*orientation*/, int role) const {
    return role == Qt::DisplayRole ? section : QVariant();
}

} // namespace cairn
