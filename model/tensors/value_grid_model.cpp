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

Tone toneOf(double value) {
    if (!std::isfinite(value))
        return Tone::Bad;
    return value == 0 ? Tone::Faint : Tone::Normal;
}

} // namespace

void ValueGridModel::setMatrix(std::optional<ShownTensor> tensor, Plane plane) {
    lane_.cancel();
    beginResetModel();
    tensor_ = std::move(tensor);
    plane_ = std::move(plane);
    shape_ = tensor_ ? tensor_->info.shapeOf(plane_) : MatrixShape();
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

void ValueGridModel::want(Page page) const {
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
    lane_.start(
        [this, pages = wanted_, source = tensor_->source, plane = plane_, shape = shape_](const JobLane::Job& job) {
            for (const Page& page : pages) {
                const int top = page.first * pageSize;
                const int left = page.second * pageSize;
                const Region region{top, left, std::min<std::int64_t>(pageSize, shape.rows - top),
                                    std::min<std::int64_t>(pageSize, shape.columns - left)};
                const request::ReadTile reading{source, plane, region, {pageSize, pageSize}};
                job.deliver([this, page, top, left, tile = job.ask(reading)] {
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
        want(page);
        return {};
    }
    const double value = found->second.at(index.row() % pageSize, index.column() % pageSize);
    if (role == ToneRole)
        return toVariant(toneOf(value));
    if (role == Qt::DisplayRole)
        return toQt(formatNumber(value));
    return plainTooltip(
        toQt(tensor_->info.cellIndexText(plane_, index.row(), index.column()) + " = " + formatNumber(value, 9)));
}

QVariant ValueGridModel::headerData(int section, Qt::Orientation /*orientation*/, int role) const {
    return role == Qt::DisplayRole ? section : QVariant();
}

} // namespace cairn
