#include "model/compare/comparables.h"

#include "model/shell/qt_text.h"

namespace cairn {
namespace {

constexpr std::size_t mostOffered = 100;

void offer(Comparables& found, const Standings& standings, const Subject& subject) {
    const bool hasTensors = subject.checkpoint != nullptr || !subject.run->dumps.empty();
    if (!hasTensors || found.subjects.size() == mostOffered ||
        std::ranges::count(found.subjects, subject.path(), &Subject::path) > 0)
        return;
    QStringList parts;
    if (standings.entries.size() > 1 || subject.checkpoint == nullptr)
        parts << toQt(standings.find(subject.run->path)->label);
    if (subject.checkpoint != nullptr)
        parts << toQt(subject.checkpoint->name);
    found.subjects.push_back(subject);
    found.labels << parts.join(" › ");
}

} // namespace

Comparables comparablesOf(const Standings& standings, const Selection& selection) {
    Comparables found;
    const auto add = [&](const Subject& subject) { offer(found, standings, subject); };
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
    return found;
}

} // namespace cairn
