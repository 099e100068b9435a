#include "core/runs/ranking/best_k.h"

#include "core/base/secrets.h"
#include "core/base/text.h"
#include "core/runs/ranking/ranking.h"
#include "core/runs/scan/claim.h"
#include "core/storage/path.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace cairn {
namespace {

std::string nameInRecord(const std::string& path) {
    const std::string_view name = fileName(path);
    const std::string parent = parentPath(path);
    const bool hasFragment =
        contains(name, "=") && !name.starts_with("epoch=") && looksLikeNameFragment(fileName(parent));
    return hasFragment ? joinPath(fileName(parent), name) : std::string(name);
}

} // namespace

RecordedNames::RecordedNames(const Run& run) {
    for (const Checkpoint& checkpoint : run.checkpoints)
        byName_[checkpoint.name] = &checkpoint;
}

const Checkpoint* RecordedNames::resolve(std::string_view recordedPath) const {
    const std::string path = portablePath(recordedPath);
    for (std::string_view tail = path; !tail.empty();
         tail.remove_prefix(std::min(tail.find('/'), tail.size() - 1) + 1)) {
        if (const auto found = byName_.find(tail); found != byName_.end())
            return found->second;
    }
    return nullptr;
}

Checkpoint* BestKRecord::resolve(std::string_view recordedPath) const {
    return const_cast<Checkpoint*>(names_.resolve(recordedPath));
}

void BestKRecord::add(std::string_view recordedPath, const std::string& monitor, std::optional<double> score,
                      std::string_view origin) {
    const Checkpoint* checkpoint = resolve(recordedPath);
    const std::string name =
        checkpoint != nullptr ? checkpoint->name : maskSecrets(nameInRecord(portablePath(recordedPath)));
    const auto [found, isNew] = entryIndex_.try_emplace({name, monitor}, run_.bestK.size());
    if (isNew)
        run_.bestK.push_back({name, checkpoint != nullptr ? checkpoint->path : "", monitor, score,
                              checkpoint != nullptr ? RecordState::Present : RecordState::Missing,
                              std::string(origin)});
    else if (std::string& origins = run_.bestK[found->second].origin; !contains(origins, origin))
        origins.append(", ").append(origin);
}

void BestKRecord::finish() {
    if (run_.bestK.empty())
        return;
    std::set<std::string> tracked;
    for (const BestKEntry& entry : run_.bestK)
        tracked.insert(entry.path);
    const auto rank = [&](const BestKEntry& entry) {
        const auto mode = entry.monitor == run_.monitor && run_.mode ? run_.mode : directionOf(run_, entry.monitor);
        const double score = entry.score.value_or(NAN) * (mode == Mode::Max ? -1 : 1);
        return std::tuple(entry.monitor != run_.monitor, entry.monitor, std::isnan(score) ? HUGE_VAL : score);
    };
    std::ranges::stable_sort(run_.bestK, {}, rank);
    std::set<std::string_view> trackedFormats;
    for (const Checkpoint& checkpoint : run_.checkpoints) {
        if (tracked.contains(checkpoint.path) && !checkpoint.format.empty())
            trackedFormats.insert(checkpoint.format);
    }
    for (const Checkpoint& checkpoint : run_.checkpoints) {
        // The record's writer cannot have saved a file of another format. A damaged file may show none.
        const bool isStranger =
            !trackedFormats.empty() && !checkpoint.format.empty() && !trackedFormats.contains(checkpoint.format);
        if (!isStranger && !tracked.contains(checkpoint.path) && !fileStem(checkpoint.name).starts_with("last"))
            run_.bestK.push_back({checkpoint.name,
                                  checkpoint.path,
                                  run_.monitor,
                                  checkpoint.score(run_.monitor),
                                  RecordState::Untracked,
                                  {}});
    }
}

} // namespace cairn
