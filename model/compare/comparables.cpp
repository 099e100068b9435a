#include "model/compare/comparables.h"

#include "model/shell/qt_text.h"

namespace cairn {
namespace {

constexpr std::size_t mostOffered = 100;

void offer(Comparables& found, const Subject& subject) {
    const bool hasTensors = subject.checkpoint != nullptr || !subject.run->dumps.empty();
    if (!hasTensors || found.subjects.size() == mostOffered ||
        std::ranges::count(found.subjects, subject.path(), &Subject::path) > 0)
        return;
    found.subjects.push_back(subject);
}

/// Where both sides are of one run, its checkpoints go by their own names, which would otherwise be cut off.
void label(Comparables& found, const Standings& standings) {
    const bool isWithinRun = found.subjects.size() > 1 && found.subjects[0].run == found.subjects[1].run;
    for (const Subject& subject : found.subjects) {
        QStringList parts;
        if (!isWithinRun || subject.run != found.subjects[0].run)
            parts << toQt(standings.find(subject.run->path)->label);
        if (subject.checkpoint != nullptr)
            parts << toQt(subject.checkpoint->name);
        found.labels << parts.join(" › ");
    }
}

} // namespace

Comparables comparablesOf(const Standings& standings, const Selection& selection) {
    Comparables found;
    const auto add = [&](const Subject& subject) { offer(found, subject); };
    const std::vector<Subject> chosen = selection.subjects();
    if (chosen.empty())
        return found;
    const Subject& first = chosen.front();
    const bool isCheckpoint = !selection.picks().empty() && !selection.picks().front().checkpoint.empty();
    std::vector<const RunEntry*> peers = standings.shown;
    std::erase_if(peers, [&](const RunEntry* entry) {
        return entry->run().checkpoints.empty() != first.run->checkpoints.empty();
    });
    if (chosen.size() == 1 && first.checkpoint != nullptr && (isCheckpoint || peers.size() == 1)) {
        if (const auto before = predecessorOf(first))
            add(*before);
    } else if (chosen.size() == 1 && !peers.empty()) {
        add(subjectOf(*peers.front()));
    }
    std::ranges::for_each(chosen, add);
    const auto addOwn = [&] {
        for (const Checkpoint& checkpoint : first.run->checkpoints) {
            if (checkpoint.isWholeModel())
                add({first.run, &checkpoint});
        }
    };
    if (isCheckpoint)
        addOwn();
    for (const RunEntry* entry : std::span(peers).first(std::min(peers.size(), mostOffered)))
        add(subjectOf(*entry));
    addOwn();
    label(found, standings);
    return found;
}

} // namespace cairn
