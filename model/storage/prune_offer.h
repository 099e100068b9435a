/// What the Storage page says of its plan, and what its button does next.
#pragma once

#include "model/storage/proposal.h"
#include "model/storage/prune_model.h"

namespace cairn {

struct PruneOffer {
    enum class Step : std::uint8_t { None, Verify, Apply, ApplyForGood };

    QString figure;
    QString summary;
    QString verb;
    Step step = Step::None;
    QStringList warnings;
};

PruneOffer offerOf(const PruneModel& model, bool isPermanent);
/// The present plan with all that it removes, for a last look before what cannot be undone.
Proposal permanentProposalOf(const PruneModel& model);

} // namespace cairn
