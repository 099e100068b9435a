#include "model/storage/prune_offer.h"

#include "core/base/display.h"
#include "model/shell/qt_text.h"

namespace cairn {
namespace {

QString tr(const char* text) {
    return QObject::tr(text);
}

QString describeShare(const PruneDecisions& plan) {
    const std::size_t kept = plan.count(Action::Keep);
    const std::size_t changed = plan.count(Action::Remove) + plan.count(Action::Slim);
    const auto runs = std::ranges::count_if(plan.runs, [](const RunPlan& run) {
        return std::ranges::any_of(run.items, [](const PlanItem& item) { return item.action != Action::Keep; });
    });
    return tr("%1 of %2, in %3.")
        .arg(toQt(formatCount(static_cast<std::int64_t>(changed))), toQt(formatCount(kept + changed, "checkpoint")),
             toQt(formatCount(runs, "run")));
}

} // namespace

PruneOffer offerOf(const PruneModel& model, bool isPermanent) {
    const PruneModel::Plan* plan = model.current();
    PruneOffer offer{.verb = tr("Prune")};
    if (plan == nullptr) {
        offer.summary = model.lane().isBusy() ? tr("Planning…") : model.problem();
        return offer;
    }
    const PruneDecisions& decisions = plan->decisions;
    for (const std::string& warning : decisions.allWarnings())
        offer.warnings << toQt(shortened(warning, 300));
    const bool slims = decisions.count(Action::Slim) > 0;
    const std::size_t changed = decisions.count(Action::Remove) + decisions.count(Action::Slim);
    if (changed == 0) {
        offer.figure = tr("Nothing to free");
        offer.summary = tr("These rules keep every checkpoint. Open a run to see why.");
        return offer;
    }
    const QString count = toQt(formatCount(changed, "checkpoint"));
    offer.figure = tr("Free %1").arg(toQt(formatBytes(decisions.bytesFreed)));
    offer.verb = (slims ? tr("Slim %1") : isPermanent ? tr("Delete %1…") : tr("Move %1 to the trash")).arg(count);
    QString next = isPermanent ? tr("This cannot be undone.") : tr("Undo brings them back.");
    if (model.lane().isBusy()) {
        next = tr("Making sure that what stays is sound…");
    } else if (plan->isDraft || !model.canApply()) {
        next = tr("Before anything goes, what stays is read in full.");
        offer.verb = tr("Check the %1 that stay").arg(toQt(formatBytes(plan->bytesToRead)));
        offer.step = PruneOffer::Step::Verify;
    } else if (!plan->hasTrash && !isPermanent) {
        next = tr("A remote has no trash. Tick “Permanently” to go on.");
    } else {
        offer.step = isPermanent ? PruneOffer::Step::ApplyForGood : PruneOffer::Step::Apply;
    }
    offer.summary = describeShare(decisions) + '\n' + next;
    return offer;
}

Proposal permanentProposalOf(const PruneModel& model) {
    const PruneDecisions& plan = model.current()->decisions;
    Proposal proposal{{}, tr("%1. This cannot be undone.").arg(toQt(plan.summary())), model.work(true)};
    for (const RunPlan& run : plan.runs) {
        OutlineRow row = textRow({run.run->path}, Tone::Heading, run.run->path);
        for (const PlanItem& item : run.items) {
            if (item.action != Action::Keep)
                row.children.push_back(textRow({item.checkpoint->name, formatBytes(item.bytesFreed)}, Tone::Normal,
                                               item.checkpoint->path));
        }
        if (!row.children.empty())
            proposal.outline.push_back(std::move(row));
    }
    return proposal;
}

} // namespace cairn
