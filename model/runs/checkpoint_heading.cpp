#include "model/runs/checkpoint_heading.h"

#include "core/base/display.h"
#include "core/runs/summary.h"
#include "core/storage/path.h"
#include "model/runs/leaderboard_cells.h"
#include "model/shell/qt_text.h"

namespace cairn {
namespace {

QString tr(const char* text) {
    return QObject::tr(text);
}

std::pair<QString, Tone> verdictOf(const Checkpoint& checkpoint) {
    if (const std::optional<Problem> fault = faultOf(checkpoint)) {
        const QString message = toQt(shortened(fault->message, 300));
        if (fault->mayBeGrowing || fault->status() == Status::Unsupported)
            return {message, Tone::Normal};
        return {(holdsNan(checkpoint) ? tr("Diverged: %1") : tr("Damaged: %1")).arg(message), Tone::Bad};
    }
    if (checkpoint.checked)
        return {tr("Sound: every byte has been checked"), Tone::Good};
    return {tr("Its structure is whole; its values are not checked"), Tone::Normal};
}

} // namespace

CheckpointHeading headingOf(const Selection& selection) {
    const RunEntry* entry = selection.focusRun();
    const Checkpoint* checkpoint = selection.focusCheckpoint();
    const Pick pick = selection.current().value_or(Pick());
    CheckpointHeading heading{.run = toQt(entry != nullptr ? std::string_view(entry->label) : fileName(pick.run))};
    if (checkpoint == nullptr) {
        const bool hasGone = !pick.checkpoint.empty() || (entry == nullptr && !pick.run.empty());
        heading.name = toQt(fileName(pick.checkpoint));
        heading.verdict = hasGone ? tr("It is no longer on disk.") : tr("There is no checkpoint to inspect.");
        return heading;
    }
    heading.name = toQt(checkpoint->name);
    if (const auto score = checkpoint->score(entry->run().monitor)) {
        const bool isBest = checkpoint == entry->best;
        heading.score =
            toQt(shortened(entry->run().monitor, 60) + ' ' + formatBrief(*score)) + (isBest ? tr(" · best") : "");
        heading.scoreTone = isBest ? Tone::Best : Tone::Normal;
    }
    std::tie(heading.verdict, heading.verdictTone) = verdictOf(*checkpoint);
    QStringList facts{describeMoment(*checkpoint), toQt(summarize(*checkpoint))};
    if (checkpoint->pin)
        facts << (checkpoint->pin->empty() ? tr("Pinned")
                                           : tr("Pinned: %1").arg(toQt(shortened(*checkpoint->pin, 200))));
    facts.removeAll({});
    heading.facts = facts.join('\n');
    return heading;
}

} // namespace cairn
