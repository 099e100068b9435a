#include "core/runs/scan/scan_memory.h"

#include "core/base/clock.h"
#include "core/runs/scan/read_checkpoint.h"
#include "core/storage/file_system.h"
#include "core/storage/path.h"

namespace cairn {
namespace {

/// How long a writer may be silent before its file counts as abandoned.
constexpr std::int64_t longestSilenceNs = 60 * nanosecondsPerSecond;

void excuseIfBeingWritten(Checkpoint& checkpoint, FileDependencies& seen) {
    std::optional<Problem>& problem = checkpoint.problem;
    if (!problem || problem->kind != ProblemKind::Truncated ||
        std::abs(nowNs() - checkpoint.modifiedNs) >= longestSilenceNs)
        return;
    problem->mayBeGrowing = true;
    problem->message = "it may still be being written: " + problem->message;
    seen.expireAt(checkpoint.modifiedNs + longestSilenceNs);
}

} // namespace

template <class Result, class Read>
Result ScanMemory::recall(std::map<std::string, Known<Result>>& known, const std::string& key, Read read,
                          const Context& context) {
    std::unique_lock lock(mutex_);
    if (const auto found = known.find(key); found != known.end())
        return found->second.result;
    lock.unlock();
    Known<Result> fresh;
    DependencyRecorder recorder(fresh.seen, context);
    fresh.result = read(fresh.seen, recorder.context());
    lock.lock();
    ++readings_[key];
    return known.insert_or_assign(key, std::move(fresh)).first->second.result;
}

bool ScanMemory::read(Checkpoint& checkpoint, const Frameworks& frameworks, const Context& context) {
    std::string claim(checkpoint.family);
    for (const CheckpointFile& file : checkpoint.files)
        claim.append(1, '\0').append(file.path);
    {
        // One that gains a file, or that another framework now claims, is another checkpoint.
        const std::lock_guard lock(mutex_);
        const auto found = checkpoints_.find(checkpoint.path);
        if (found != checkpoints_.end() && found->second.result.claim != claim)
            checkpoints_.erase(found);
    }
    const auto readAnew = [&](FileDependencies& seen, const Context& recording) {
        Row fresh{checkpoint, claim};
        fresh.deservesRow = readCheckpoint(fresh.checkpoint, frameworks, recording);
        excuseIfBeingWritten(fresh.checkpoint, seen);
        return fresh;
    };
    Row row = recall(checkpoints_, checkpoint.path, readAnew, context);
    checkpoint = std::move(row.checkpoint);
    return row.deservesRow;
}

void ScanMemory::read(Dump& dump, const Context& context) {
    const auto readAnew = [&](FileDependencies& /*seen*/, const Context& recording) {
        Dump fresh = dump;
        readDump(fresh, recording);
        return fresh;
    };
    dump = recall(dumps_, dump.path, readAnew, context);
}

RunPtr ScanMemory::complete(const Run& run, const std::function<RunPtr(const Context&)>& complete,
                            const Context& context) {
    // A folder can be both a run and its only checkpoint.
    const std::string key = run.path + '\0';
    std::string rows(run.layout);
    {
        const std::lock_guard lock(mutex_);
        for (const Checkpoint& checkpoint : run.checkpoints)
            rows += '\0' + checkpoint.path + '\0' + checkpoint.linkTarget + std::to_string(readings_[checkpoint.path]);
        for (const std::string& path : run.pointerFiles)
            rows += '\0' + path;
        for (const Dump& dump : run.dumps)
            rows += '\0' + dump.path + std::to_string(readings_[dump.path]);
        if (const auto found = runs_.find(key); found != runs_.end() && found->second.result.rows != rows)
            runs_.erase(found);
    }
    const auto completeAnew = [&](FileDependencies& /*seen*/, const Context& recording) {
        return Completed{rows, complete(recording)};
    };
    return recall(runs_, key, completeAnew, context).run;
}

bool ScanMemory::forgetChanged(const Context& context) {
    const auto isStale = [&](const auto& named) { return !named.second.seen.areCurrent(context); };
    return std::erase_if(checkpoints_, isStale) + std::erase_if(dumps_, isStale) + std::erase_if(runs_, isStale) > 0 ||
           !walk_.areCurrent(context);
}

std::set<std::string> ScanMemory::folders() const {
    std::set<std::string> found;
    const auto add = [&](const FileDependencies& seen) {
        for (const auto& [path, info] : seen.paths())
            found.insert(info.type == FileType::Folder ? path : parentPath(path));
    };
    add(walk_);
    for (const auto& named : runs_)
        add(named.second.seen);
    return found;
}

} // namespace cairn
