#include "model/storage/prune_model.h"

#include "core/base/display.h"
#include "model/shell/advice.h"
#include "model/shell/qt_text.h"
#include "model/shell/roles.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace cairn {
namespace {

using Plan = PruneModel::Plan;
using RunsByRoot = std::map<std::string, std::vector<std::string>>;

/// Up to this much is read without asking, which takes a few seconds.
constexpr std::uint64_t mostReadUnasked = 4'000'000'000;

bool goes(const PlanItem& item) {
    return item.action != Action::Keep;
}

/// Without the remedies for doubts, since the page shows those beside its own controls.
std::string describeReasons(const PlanItem& item) {
    std::vector<std::string_view> texts;
    texts.reserve(item.reasons.size());
    for (const Reason& reason : item.reasons)
        texts.push_back(reason.text);
    const std::string_view fate =
        std::array{"Stays", "Loses its optimizer", "Goes"}.at(static_cast<std::size_t>(item.action));
    return fmt::format("{}: {}", fate, fmt::join(texts, "; "));
}

/// Logs are left out, since a live run writes them all the time and a plan may read gigabytes.
std::size_t hashOfCheckpoints(const std::vector<RunPtr>& runs) {
    std::size_t hash = 0;
    for (const RunPtr& run : runs) {
        for (const Checkpoint& row : run->checkpoints)
            hash = qHashMulti(hash, std::hash<std::string>()(row.path), row.modifiedNs, row.pin.has_value());
    }
    return hash;
}

std::shared_ptr<const Plan> makePlan(PruneRules rules, const RunsByRoot& runsByRoot,
                                     std::map<std::string, LeasePtr>& surveys, const JobLane::Job& job) {
    auto plan = std::make_shared<Plan>(Plan{.isDraft = rules.isDraft});
    for (const auto& [root, runs] : runsByRoot) {
        LeasePtr& survey = surveys[root];
        if (!survey)
            survey = job.lease(job.ask(request::StartSurvey{root}));
        rules.onlyRuns = runs;
        PlannedPrune planned = job.ask(request::PlanPrune{survey->id(), rules});
        if (LeasePtr lease = job.lease(planned.plan); planned.hasChanges)
            plan->changes.push_back(std::move(lease));
        plan->hasTrash = plan->hasTrash && planned.hasTrash;
        plan->decisions.bytesFreed += planned.decisions.bytesFreed;
        std::ranges::move(planned.decisions.warnings, std::back_inserter(plan->decisions.warnings));
        std::ranges::move(planned.decisions.runs, std::back_inserter(plan->decisions.runs));
    }
    for (const RunPlan& run : plan->decisions.runs) {
        const bool isRead = rules.removesDamaged || std::ranges::any_of(run.items, goes);
        for (const PlanItem& item : run.items)
            plan->bytesToRead += isRead && item.action != Action::Remove ? item.checkpoint->bytes : 0;
    }
    return plan;
}

} // namespace

PruneModel::PruneModel(const Session& session)
    : TreeModel({tr("Run, and what to keep"), tr("Checkpoints, oldest first (faint ones go)"), tr("Frees"), tr("Of")}),
      session_(session), lane_(session.scanLane().engine()) {
    connect(&session, &Session::opened, this, [this] {
        lane_.cancel();
        runsByRoot_.clear();
        described_.clear();
        rules_.choices.clear();
        forgetSurveys();
        show(nullptr);
    });
    connect(&lane_, &JobLane::failed, this, [this](const QString& message) {
        problem_ = message;
        show(nullptr);
    });
    connect(&lane_, &JobLane::busyChanged, this, &PruneModel::planChanged);
}

void PruneModel::forgetSurveys() {
    lane_.cancel();
    surveys_ = std::make_shared<Surveys>();
    surveyed_ = 0;
    // What the user has said to keep stays kept, and what they let go has to be let go again.
    std::erase_if(rules_.choices, [](const auto& choice) { return !choice.second; });
    isCurrent_ = false;
    Q_EMIT planChanged();
}

void PruneModel::setRules(PruneRules rules) {
    rules.choices = std::move(rules_.choices);
    rules_ = std::move(rules);
    replan(false);
}

void PruneModel::setRuns(const std::vector<const RunEntry*>& runs) {
    const RunsByRoot before = std::exchange(runsByRoot_, {});
    const std::set<std::string> bestsBefore = std::exchange(shownBests_, {});
    for (const RunEntry* entry : runs) {
        if (entry->run().checkpoints.empty())
            continue;
        runsByRoot_[session_.rootOf(entry->run())].push_back(entry->path());
        if (entry->run().isMonitorChosen && !entry->row.best.empty())
            shownBests_.insert(entry->row.best);
        Described& described = described_[entry->path()] = {toQt(entry->label), entry->row.bytes};
        for (const Checkpoint& checkpoint : entry->run().checkpoints) {
            if (faultOf(checkpoint))
                described.damaged.insert(checkpoint.path);
        }
    }
    const std::size_t contents = hashOfCheckpoints(session_.runs());
    const bool hasChanged = std::exchange(surveyed_, contents) != contents;
    if (hasChanged)
        surveys_ = std::make_shared<Surveys>();
    const bool wasStopped = !isCurrent_ && !lane_.isBusy();
    if (hasChanged || wasStopped || runsByRoot_ != before || shownBests_ != bestsBefore)
        replan(false);
}

void PruneModel::verify() {
    replan(true);
}

void PruneModel::replan(bool readsAnyAmount) {
    isCurrent_ = false;
    problem_.clear();
    if (!rules_.hasRule() || runsByRoot_.empty()) {
        lane_.cancel();
        problem_ = rules_.hasRule() ? tr("There are no checkpoints to prune.") : tr("Tick at least one rule.");
        return show(nullptr);
    }
    PruneRules asked = rules_;
    for (const std::string& best : shownBests_)
        asked.choices.try_emplace(best, true);
    lane_.start(
        [this, rules = asked, runs = runsByRoot_, surveys = surveys_, readsAnyAmount](const JobLane::Job& job) mutable {
            rules.isDraft = true;
            const auto draft = makePlan(rules, runs, *surveys, job);
            job.deliver([this, draft] { show(draft); });
            if (!readsAnyAmount && draft->bytesToRead > (draft->hasTrash ? mostReadUnasked : 0))
                return;
            rules.isDraft = false;
            job.deliver([this, plan = makePlan(rules, runs, *surveys, job)] { show(plan); });
        });
    Q_EMIT planChanged();
}

void PruneModel::show(std::shared_ptr<const Plan> plan) {
    std::vector<PlanRow> runs;
    for (const RunPlan& run : plan ? std::span(plan->decisions.runs) : std::span<const RunPlan>()) {
        PlanRow& row = runs.emplace_back(PlanRow{&run});
        for (const PlanItem& item : run.items)
            row.bytesFreed += item.bytesFreed;
    }
    std::ranges::stable_sort(runs, std::greater(), &PlanRow::bytesFreed);
    rebuild([&](Node& root) {
        plan_ = std::move(plan);
        for (const PlanRow& run : runs) {
            Node& node = root.add(run);
            for (const PlanItem& item : run.run->items)
                node.add({run.run, &item, item.bytesFreed});
        }
    });
    isCurrent_ = true;
    Q_EMIT planChanged();
}

bool PruneModel::canApply() const {
    return plan_ && isCurrent_ && !plan_->changes.empty();
}

Changes::Work PruneModel::work(bool isPermanent) const {
    return [planned = plan_, isPermanent](const JobLane::Job& job) {
        ChangeOutcome outcome;
        for (const LeasePtr& lease : planned->changes) {
            try {
                if (const auto change = job.ask(request::Apply{lease->id(), isPermanent}).report.change)
                    outcome.undoable.push_back(*change);
            } catch (const std::exception& failure) {
                const auto done = static_cast<std::size_t>(&lease - planned->changes.data());
                if (done == 0)
                    throw;
                outcome.message = fmt::format("Pruned {} of {}, and then stopped: {}", done,
                                              formatCount(planned->changes.size(), "folder"), worded(failure));
                return outcome;
            }
        }
        const PruneDecisions& plan = planned->decisions;
        const std::string done =
            fmt::format("{} {}", plan.count(Action::Slim) > 0 ? "Slimmed" : "Removed",
                        formatCount(plan.count(Action::Slim) + plan.count(Action::Remove), "checkpoint"));
        outcome.fillsTrash = !isPermanent;
        outcome.message = isPermanent
                              ? fmt::format("{}, which freed {}.", done, formatBytes(plan.bytesFreed))
                              : fmt::format("{}. Emptying the trash frees {}.", done, formatBytes(plan.bytesFreed));
        return outcome;
    };
}

QVariant PruneModel::runData(const PlanRow& row, int column, int role) const {
    const auto described = described_.find(row.run->run->path);
    if (described == described_.end())
        return {};
    if (role == BlocksRole && column == WhyColumn) {
        QList<int> blocks;
        for (const PlanItem& item : row.run->items) {
            const bool isDamaged = described->second.damaged.contains(item.checkpoint->path) ||
                                   std::ranges::count(item.reasons, Why::Damaged, &Reason::why) > 0;
            blocks << static_cast<int>(goes(item) ? Block::Goes : isDamaged ? Block::Damaged : Block::Stays);
        }
        return QVariant::fromValue(blocks);
    }
    if (role == ToneRole)
        return toVariant(column == SizeColumn ? Tone::Faint : column == FreesColumn ? Tone::Heading : Tone::Normal);
    if (role == BadgesRole && column == NameColumn && !described->second.damaged.empty())
        return QStringList{"damaged"};
    if (role == Qt::DisplayRole && column == SizeColumn)
        return toQt(formatBytes(described->second.bytes));
    return role == Qt::DisplayRole && column == NameColumn ? described->second.label : QVariant();
}

QVariant PruneModel::itemData(const PlanRow& row, int column, int role) const {
    const PlanItem& item = *row.item;
    switch (role) {
    case Qt::DisplayRole:
        if (column == SizeColumn)
            return toQt(formatBytes(item.checkpoint->bytes));
        return toQt(column == NameColumn ? item.checkpoint->name : describeReasons(item));
    case Qt::ToolTipRole:
        return plainTooltip(toQt(item.checkpoint->name) + '\n' + toQt(describeReasons(item)));
    case Qt::CheckStateRole:
        return column == NameColumn && !item.isProtected() ? QVariant(goes(item) ? Qt::Unchecked : Qt::Checked)
                                                           : QVariant();
    case IconRole:
        return column == NameColumn && item.isProtected() ? QVariant("lock") : QVariant();
    case ToneRole:
        return toVariant(column == NameColumn && !goes(item) ? Tone::Normal : Tone::Faint);
    default:
        return {};
    }
}

QVariant PruneModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid())
        return {};
    const PlanRow& row = nodeAt(index).item;
    if (role == Qt::TextAlignmentRole)
        return alignment(index.column() >= FreesColumn);
    if (role == KeyRole)
        return QByteArray::fromStdString(row.item != nullptr ? row.item->checkpoint->path : row.run->run->path);
    if (role == Qt::DisplayRole && index.column() == FreesColumn)
        return row.bytesFreed > 0 ? toQt(formatBytes(row.bytesFreed)) : QString();
    return row.item != nullptr ? itemData(row, index.column(), role) : runData(row, index.column(), role);
}

QVariant PruneModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation == Qt::Horizontal && role == Qt::TextAlignmentRole)
        return alignment(section >= FreesColumn);
    return TreeModel::headerData(section, orientation, role);
}

bool PruneModel::setData(const QModelIndex& index, const QVariant& value, int role) {
    if (role != Qt::CheckStateRole || !flags(index).testFlag(Qt::ItemIsUserCheckable))
        return false;
    // A second click hands the row back to the rules.
    const std::string& path = nodeAt(index).item.item->checkpoint->path;
    if (rules_.choices.erase(path) == 0)
        rules_.choices[path] = value.toInt() == Qt::Checked;
    replan(false);
    return true;
}

Qt::ItemFlags PruneModel::flags(const QModelIndex& index) const {
    const PlanItem* item = nodeAt(index).item.item;
    const bool isFree = index.column() == NameColumn && item != nullptr && !item->isProtected();
    return QAbstractItemModel::flags(index).setFlag(Qt::ItemIsUserCheckable, isFree);
}

} // namespace cairn
