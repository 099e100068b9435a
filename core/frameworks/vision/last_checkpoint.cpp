#include "core/frameworks/vision/last_checkpoint.h"

#include "core/base/text.h"
#include "core/runs/order.h"
#include "core/runs/scan/folder.h"
#include "core/storage/path.h"
#include "core/storage/text_file.h"

namespace cairn {
namespace {

constexpr std::uint64_t largestPointer = 65536;

const Checkpoint* newestToResume(const Run& run, const std::string& pointerPath) {
    const std::vector<const Checkpoint*> candidates = resumeCandidates(run);
    if (candidates.empty() || doubtOfLatest(run, candidates))
        throw Error(ErrorCode::NotFound, "its checkpoint is gone, and no other is known to take its place",
                    pointerPath);
    return candidates.front();
}

} // namespace

std::vector<std::string> lastCheckpointFiles(const Run& run, const Context& context) {
    std::string path = joinPath(run.path, "last_checkpoint");
    if (fileInfo(path, context).type != FileType::Regular)
        return {};
    return {std::move(path)};
}

std::optional<RecordEdit> repairLastCheckpoint(const std::string& path, PointerSpelling spelling, const Run& run,
                                               const Context& context) {
    const std::string recorded = portablePath(trimmed(readTextFile(path, largestPointer, context)));
    const std::string reached = recorded.starts_with('/') ? recorded : joinPath(run.path, recorded);
    const bool isThere = !recorded.empty() && fileInfo(reached, context).type != FileType::Missing;
    const Checkpoint* target = run.find(joinPath(run.path, fileName(recorded)));
    // A trainer can be told to save outside its run's folder.
    if (isThere && (target == nullptr || canonicalPath(reached, context) == canonicalPath(target->path, context)))
        return std::nullopt;
    if (target == nullptr)
        target = newestToResume(run, path);
    const std::string text = spelling == PointerSpelling::Name ? target->name : absolutePath(target->path, context);
    return RecordEdit{path, text, "name " + text + " in place of " + recorded};
}

} // namespace cairn
