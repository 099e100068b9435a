#include "core/runs/scan/scan.h"

#include "core/base/threads/disk_pace.h"
#include "core/base/threads/parallel.h"
#include "core/runs/scan/complete_run.h"
#include "core/runs/scan/discover.h"
#include "core/runs/scan/empty_runs.h"
#include "core/runs/scan/read_checkpoint.h"
#include "core/runs/scan/scan_cache.h"
#include "core/runs/scan/scan_memory.h"
#include "core/storage/network.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <utility>

namespace cairn {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto deliveryInterval = std::chrono::milliseconds(100);

/// A run on its way through the scanner. Its rows are the checkpoints, then the dumps.
struct PendingRun {
    FoundRun found;
    std::vector<char> isCheckpoint;
    std::size_t rowsRead = 0;

    std::size_t rowCount() const { return found.run.checkpoints.size() + found.run.dumps.size(); }

    void readRow(std::size_t row, const Frameworks& frameworks, ScanMemory* memory, const Context& context) {
        if (row >= isCheckpoint.size()) {
            Dump& dump = found.run.dumps[row - isCheckpoint.size()];
            return memory != nullptr ? memory->read(dump, context) : readDump(dump, context);
        }
        Checkpoint& checkpoint = found.run.checkpoints[row];
        bool deservesItsRow = true;
        if (checkpoint.linkTarget.empty())
            deservesItsRow = memory != nullptr ? memory->read(checkpoint, frameworks, context)
                                               : readCheckpoint(checkpoint, frameworks, context);
        isCheckpoint[row] = static_cast<char>(deservesItsRow);
    }

    /// The rows read so far, without what logs and records will add.
    Run snapshot() const {
        Run run;
        run.path = found.run.path;
        run.layout = found.run.layout;
        run.labelFillers = found.run.labelFillers;
        for (std::size_t row = 0; row < rowsRead; ++row) {
            if (row >= isCheckpoint.size())
                run.dumps.push_back(found.run.dumps[row - isCheckpoint.size()]);
            else if (isCheckpoint[row] != 0 && found.wanted.empty())
                run.checkpoints.push_back(found.run.checkpoints[row]);
        }
        return run;
    }

    Run complete(const ScanShares& shares, const Context& context) {
        std::vector<Checkpoint> all = std::exchange(found.run.checkpoints, {});
        for (std::size_t row = 0; row < all.size(); ++row) {
            if (isCheckpoint[row] != 0)
                found.run.checkpoints.push_back(std::move(all[row]));
        }
        return completeRun(std::move(found), shares, context);
    }
};

/// Gathers small runs until there is work for every core, and reads large ones in slices.
class Scanner {
public:
    Scanner(const ScanShares& shares, const ScanOptions& options, ParallelLoop forEach, const Context& context)
        : shares_(shares), options_(options), forEach_(forEach), context_(context) {}

    void add(FoundRun found) {
        PendingRun& pending = pending_.emplace_back(PendingRun{std::move(found), {}});
        pending.isCheckpoint.resize(pending.found.run.checkpoints.size());
        total_ += pending.rowCount();
        if (total_ - done_ >= sliceRows() || Clock::now() - lastDelivery_ > deliveryInterval || runs_.empty())
            drain();
    }

    std::vector<RunPtr> finish() {
        drain();
        return std::move(runs_);
    }

private:
    /// A slice ends with its slowest row, so on a slow disk it is long, once the first rows are out.
    std::size_t sliceRows() const {
        if (!isDiskSlow())
            return 64 * workerCount();
        return done_ == 0 ? mostWorkers() : 16 * mostWorkers();
    }

    /// Snapshots cost as much as the rows so far, so they get rarer as a run grows. The first comes at once.
    bool isSnapshotDue() const {
        constexpr std::size_t rowsPerInterval = 2000;
        if (pending_.empty() || !options_.onRun || pending_.front().rowsRead == 0)
            return false;
        const bool isFirst = runs_.empty() && done_ <= sliceRows();
        const std::size_t intervals = pending_.front().rowsRead / rowsPerInterval + (isFirst ? 0 : 1);
        return Clock::now() - lastDelivery_ > deliveryInterval * intervals;
    }

    void drain() {
        while (!pending_.empty()) {
            readSlice();
            deliverFinished();
            if (isSnapshotDue())
                deliver(std::make_shared<Run>(pending_.front().snapshot()));
        }
    }

    void readSlice() {
        std::vector<std::pair<PendingRun*, std::size_t>> rows;
        const std::size_t most = sliceRows();
        for (PendingRun& pending : pending_) {
            while (pending.rowsRead < pending.rowCount() && rows.size() < most)
                rows.emplace_back(&pending, pending.rowsRead++);
        }
        forEach_(rows.size(), [&](std::size_t index, std::size_t) {
            context_.throwIfStopped();
            rows[index].first->readRow(rows[index].second, shares_.frameworks, options_.memory, context_.silent());
            context_.report(++done_, total_);
        });
    }

    void deliverFinished() {
        const auto unfinished =
            std::ranges::find_if(pending_, [](const PendingRun& p) { return p.rowsRead < p.rowCount(); });
        std::vector<RunPtr> finished(static_cast<std::size_t>(unfinished - pending_.begin()));
        forEach_(finished.size(), [&](std::size_t index, std::size_t) {
            PendingRun& pending = pending_[index];
            const auto complete = [&](const Context& context) {
                return std::make_shared<Run>(pending.complete(shares_, context));
            };
            finished[index] = options_.memory != nullptr
                                  ? options_.memory->complete(pending.found.run, complete, context_.silent())
                                  : complete(context_.silent());
        });
        pending_.erase(pending_.begin(), unfinished);
        for (const RunPtr& run : finished) {
            if (!run->checkpoints.empty() || !run->dumps.empty()) {
                runs_.push_back(run);
                deliver(run);
            }
        }
    }

    void deliver(const RunPtr& run) {
        if (options_.onRun && (!run->checkpoints.empty() || !run->dumps.empty()))
            options_.onRun(run);
        lastDelivery_ = Clock::now();
    }

    const ScanShares& shares_;
    const ScanOptions& options_;
    ParallelLoop forEach_;
    const Context& context_;
    std::vector<PendingRun> pending_;
    std::vector<RunPtr> runs_;
    std::size_t total_ = 0;
    std::atomic<std::size_t> done_ = 0;
    Clock::time_point lastDelivery_ = Clock::now();
};

} // namespace

ScanResult scan(std::span<const std::string> paths, const Frameworks& frameworks, const ScanOptions& options,
                const Context& context) {
    const Context listing = context.forListing();
    ScanCache cache;
    const ScanShares shares{frameworks, options.ranking, cache,
                            readNamedLogs(options.ranking.log, frameworks, cache, listing), options.recallsChecks};
    Scanner scanner(shares, options, loopForReading(paths, listing), listing);
    std::optional<DependencyRecorder> walk;
    if (options.memory != nullptr)
        walk.emplace(options.memory->startWalk(), listing);
    const auto add = [&](FoundRun found) { scanner.add(std::move(found)); };
    EmptyRunFinder emptyRuns(frameworks, options.ranking);
    const auto notice = [&](const Folder& folder) {
        if (options.listsEmptyRuns)
            emptyRuns.notice(folder);
    };
    const Context& walking = walk ? walk->context() : listing;
    std::vector<Error> errors = discoverRuns(paths, frameworks, walking, add, notice);
    ScanResult result{scanner.finish(), std::move(errors)};
    if (options.listsEmptyRuns) {
        for (const RunPtr& run : emptyRuns.finish(result.runs, cache, result.errors, walking)) {
            result.runs.push_back(run);
            if (options.onRun)
                options.onRun(run);
        }
    }
    RankOptions toFit = options.ranking;
    // Where runs count without any checkpoint, so does a metric that only their logs have.
    const auto hasCurve = [&](const RunPtr& run) { return run->history->find(toFit.metric) != nullptr; };
    if (options.listsEmptyRuns && std::ranges::any_of(result.runs, hasCurve))
        toFit.metric.clear();
    requireOptionsFit(result.runs, toFit);
    return result;
}

ScanResult scan(const std::string& path, const Frameworks& frameworks, const ScanOptions& options,
                const Context& context) {
    return scan(std::span(&path, 1), frameworks, options, context);
}

} // namespace cairn
