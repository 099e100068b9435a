#include "model/storage/prune_model.h"

#include "core/base/display.h"
#include "core/runs/summary.h"
#include "model/shell/qt_text.h"
#include "model/shell/roles.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace cairn {
namespace {

QVariant alignmentOf(int column) {
    if (column == PruneModel::ActionColumn)
        return static_cast<int>(Qt::AlignCenter);
    return alignment(column >= PruneModel::StepColumn && column <= PruneModel::FreesColumn);
}

/// Without the remedies for doubts, since the dialog shows those beside its own controls.
std::string describeReasons(const PlanItem& item) {
    std::vector<std::string_view> texts;
    texts.reserve(item.reasons.size());
    for (const Reason& reason : item.reasons)
        texts.push_back(reason.text);
    return fmt::format("{}", fmt::join(texts, "; "));
}

} // namespace

PruneModel::PruneModel(Engine& engine, std::string folder) : folder_(std::move(folder)), lane_(engine) {}

void PruneModel::setRules(PruneRules rules) {
    rules.choices = std::move(rules_.choices);
    rules_ = std::move(rules);
    replan();
}

void PruneModel::replan() {
    isCurrent_ = false;
    if (!rules_.hasRule()) {
        lane_.cancel();
        return show(nullptr, nullptr);
    }
    lane_.start([this, rules = rules_](const JobLane::Job& job) {
        if (!survey_)
            survey_ = job.lease(job.ask(request::StartSurvey{folder_}));
        const auto plan = std::make_shared<const PlannedPrune>(job.ask(request::PlanPrune{survey_->id(), rules}));
        job.deliver([this, plan, lease = job.lease(plan->plan)] { show(plan, lease); });
    });
    Q_EMIT planChanged();
}

void PruneModel::show(std::shared_ptr<const PlannedPrune> plan, LeasePtr lease) {
    std::vector<Row> rows;
    if (plan) {
        for (const RunPlan& run : plan->decisions.runs) {
            for (const PlanItem& item : run.items)
                rows.push_back({run.run.get(), &item});
        }
    }
    // Every plan of one survey has the same rows, so the view keeps its place.
    const bool resets = rows.size() != rows_.size();
    if (resets)
        beginResetModel();
    rows_ = std::move(rows);
    plan_ = std::move(plan);
    lease_ = std::move(lease);
    isCurrent_ = true;
    if (resets)
        endResetModel();
    else if (!rows_.empty())
        Q_EMIT dataChanged(index(0, 0), index(rowCount() - 1, ColumnCount - 1));
    Q_EMIT planChanged();
}

Changes::Work PruneModel::work(bool isPermanent) const {
    return [planned = plan_, lease = lease_, isPermanent](const JobLane::Job& job) -> ChangeOutcome {
        const auto change = job.ask(request::Apply{lease->id(), isPermanent}).report.change;
        const PruneDecisions& plan = planned->decisions;
        const std::string done =
            fmt::format("{} {}", plan.count(Action::Slim) > 0 ? "Slimmed" : "Removed",
                        formatCount(plan.count(Action::Slim) + plan.count(Action::Remove), "checkpoint"));
        if (!change)
            return {fmt::format("{}, which freed {}.", done, formatBytes(plan.bytesFreed))};
        return {fmt::format("{}. No space is free until the trash is emptied, which frees {}.", done,
                            formatBytes(plan.bytesFreed)),
                {*change}};
    };
}

int PruneModel::rowOf(const std::string& path) const {
    const auto found = std::ranges::find(rows_, path, [](const Row& row) { return row.item->checkpoint->path; });
    return found == rows_.end() ? -1 : static_cast<int>(found - rows_.begin());
}

int PruneModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(rows_.size());
}

int PruneModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : ColumnCount;
}

std::string PruneModel::textAt(const Row& row, int column) const {
    const Checkpoint& checkpoint = *row.item->checkpoint;
    const auto score = checkpoint.score(row.run->monitor);
    switch (column) {
    case NameColumn:
        return checkpoint.name;
    case RunColumn:
        return shortLabel(*row.run, folder_);
    case ActionColumn:
        return std::string(nameOf(row.item->action));
    case StepColumn:
        return checkpoint.step ? std::to_string(*checkpoint.step) : "";
    case ScoreColumn:
        return score ? formatNumber(*score, 4) : "";
    case FreesColumn:
        return row.item->action == Action::Keep ? "" : formatBytes(row.item->bytesFreed);
    default:
        return describeReasons(*row.item);
    }
}

QVariant PruneModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid())
        return {};
    const Row& row = rows_.at(static_cast<std::size_t>(index.row()));
    const bool stays = row.item->action == Action::Keep;
    switch (role) {
    case Qt::DisplayRole:
        return toQt(textAt(row, index.column()));
    case Qt::ToolTipRole:
        return plainTooltip(toQt(textAt(row, index.column())));
    case Qt::CheckStateRole:
        return index.column() == NameColumn ? QVariant(stays ? Qt::Checked : Qt::Unchecked) : QVariant();
    case Qt::TextAlignmentRole:
        return alignmentOf(index.column());
    case ToneRole:
        if (index.column() == ActionColumn && !stays)
            return toVariant(Tone::Bad);
        return toVariant(index.column() == RunColumn ? Tone::Faint : Tone::Normal);
    case KeyRole:
        return QByteArray::fromStdString(row.item->checkpoint->path);
    default:
        return {};
    }
}

bool PruneModel::setData(const QModelIndex& index, const QVariant& value, int role) {
    if (role != Qt::CheckStateRole || !flags(index).testFlag(Qt::ItemIsUserCheckable))
        return false;
    // A second click hands the row back to the rules.
    const std::string& path = rows_.at(static_cast<std::size_t>(index.row())).item->checkpoint->path;
    if (rules_.choices.erase(path) == 0)
        rules_.choices[path] = value.toInt() == Qt::Checked;
    replan();
    return true;
}

Qt::ItemFlags PruneModel::flags(const QModelIndex& index) const {
    const bool isFree = index.isValid() && index.column() == NameColumn &&
                        !rows_.at(static_cast<std::size_t>(index.row())).item->isProtected();
    return QAbstractTableModel::flags(index).setFlag(Qt::ItemIsUserCheckable, isFree);
}

QVariant PruneModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation == Qt::Horizontal && role == Qt::TextAlignmentRole)
        return alignmentOf(section);
    if (orientation != Qt::Horizontal || role != Qt::DisplayRole)
        return {};
    return QStringList{tr("Keep"), tr("Run"), tr("Step"), tr("Score"), tr("Frees"), tr("Action"), tr("Why")}.value(
        section);
}

} // namespace cairn
