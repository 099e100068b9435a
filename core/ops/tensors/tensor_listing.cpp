#include "core/ops/tensors/tensor_listing.h"

#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/formats/read_document.h"
#include "core/frameworks/registry.h"
#include "core/runs/contents/details.h"
#include "core/runs/scan/discover.h"
#include "core/runs/scan/rank_rows.h"
#include "core/runs/scan/read_checkpoint.h"
#include "core/storage/network.h"

namespace cairn {
namespace {

/// Below this, one thread per file beats all threads on one file.
constexpr std::uint64_t smallFileBytes = 16 * limits::mebibyte;
constexpr std::size_t dumpsPerBatch = 512;

ListedFile select(DocumentPtr document, const ListingOptions& options) {
    ListedFile file{std::move(document), {}};
    for (const NamedTensor& named : file.document->tensors) {
        if (options.match.empty() || matchesGlob(options.match, named.name))
            file.tensors.push_back({named, {}});
    }
    return file;
}

void announceStatistics(const ListedFile& file, const Context& context) {
    std::uint64_t bytes = 0;
    for (const ListedTensor& listed : file.tensors)
        bytes += bytesFor(listed.named.tensor->dtype, listed.named.tensor->elementCount);
    FullRead(context).add(file.document->path, std::min(bytes, file.document->file.size)).announce();
}

void announceStatistics(const std::string& folder, std::span<const Run> runs, const Context& context) {
    std::uint64_t bytes = 0;
    for (const Run& run : runs) {
        for (const Checkpoint& checkpoint : run.checkpoints) {
            for (const CheckpointFile& file : checkpoint.files)
                bytes += fileInfo(file.path, context).size;
        }
        for (const Dump& dump : run.dumps)
            bytes += fileInfo(dump.path, context).size;
    }
    FullRead(context).add(folder, bytes).announce();
}

void addStatistics(ListedFile& file, const Context& context, SourceCache* warm) {
    std::vector<const Tensor*> tensors(file.tensors.size());
    std::ranges::transform(file.tensors, tensors.begin(),
                           [](const ListedTensor& listed) { return listed.named.tensor; });
    computeStatistics(
        tensors, context, [&](std::size_t i, StatisticsResult result) { file.tensors[i].result = std::move(result); },
        warm);
}

class FolderLister {
public:
    FolderLister(const ListingOptions& options, const Context& context,
                 const std::function<void(const ListedFile&)>& onFile)
        : options_(options), context_(context), onFile_(onFile) {}

    std::vector<LocatedProblem> run(const std::string& path) {
        std::vector<Run> runs;
        const auto errors = discoverRuns({&path, 1}, allFrameworks(), context_, [&](FoundRun found) {
            std::erase_if(found.run.checkpoints, [&](const Checkpoint& checkpoint) {
                return !checkpoint.linkTarget.empty() ||
                       (!found.wanted.empty() && !found.wanted.contains(checkpoint.path));
            });
            found.run.checkpoints = groupedByRank(found.run.checkpoints);
            total_ += found.run.checkpoints.size() + found.run.dumps.size();
            runs.push_back(std::move(found.run));
        });
        for (const Error& error : errors)
            problems_.push_back({error.path(), Problem::from(error)});
        // Adding up the sizes costs a look at every file.
        if (options_.withStatistics && capabilitiesOf(path, context_).isSlow)
            announceStatistics(path, runs, context_);
        forEach_ = loopForReading({&path, 1}, context_);
        for (const Run& run : runs) {
            // Checkpoints can have huge indexes, so only a few are open at once.
            listAll(run.checkpoints.size(), 2 * workerCount(), [&](std::size_t i) { return run.checkpoints[i]; });
            listAll(run.dumps.size(), dumpsPerBatch, [&](std::size_t i) { return asCheckpoint(run.dumps[i]); });
        }
        return std::move(problems_);
    }

private:
    struct Opened {
        std::vector<ListedFile> files;
        std::vector<LocatedProblem> problems;
        bool needsStatistics = false;
    };

    Opened open(const Checkpoint& checkpoint) const {
        SourceCache cache(context_);
        Contents contents = openContents(checkpoint, allFrameworks(), cache, silent_);
        if (!deservesRow(checkpoint, contents))
            return {};
        Opened opened{{}, std::move(contents.problems), false};
        for (const Part& part : contents.parts) {
            opened.files.push_back(select(part.document, options_));
            opened.needsStatistics = options_.withStatistics && (checkpoint.isFolder || checkpoint.files.size() > 1 ||
                                                                 part.document->file.size > smallFileBytes);
            if (options_.withStatistics && !opened.needsStatistics)
                addStatistics(opened.files.back(), silent_, &cache);
        }
        return opened;
    }

    void listAll(std::size_t count, std::size_t batchSize, const std::function<Checkpoint(std::size_t)>& checkpointAt) {
        for (std::size_t first = 0; first < count; first += batchSize) {
            std::vector<Opened> batch(std::min(batchSize, count - first));
            forEach_(batch.size(), [&](std::size_t i, std::size_t) { batch[i] = open(checkpointAt(first + i)); });
            for (Opened& opened : batch) {
                for (ListedFile& file : opened.files) {
                    if (opened.needsStatistics)
                        addStatistics(file, total_ == 1 ? context_ : silent_, nullptr);
                    onFile_(file);
                }
                problems_.insert(problems_.end(), opened.problems.begin(), opened.problems.end());
                context_.report(++done_, total_);
            }
        }
    }

    const ListingOptions& options_;
    const Context& context_;
    const Context silent_ = context_.silent(); ///< Made once, since there can be a great many small files.
    const std::function<void(const ListedFile&)>& onFile_;
    std::vector<LocatedProblem> problems_;
    ParallelLoop forEach_ = parallelFor;
    std::size_t total_ = 0;
    std::size_t done_ = 0;
};

} // namespace

std::vector<LocatedProblem> listTensors(const std::string& path, const ListingOptions& options, const Context& context,
                                        const std::function<void(const ListedFile&)>& onFile) {
    if (fileInfo(path, context).type == FileType::Folder || standsForFolder(path))
        return FolderLister(options, context, onFile).run(path);
    SourceCache cache(context);
    ListedFile file = select(readDocument(path, cache), options);
    if (options.withStatistics) {
        announceStatistics(file, context);
        addStatistics(file, context, &cache);
    }
    onFile(file);
    if (const auto problem = Problem::in(*file.document))
        return {{path, *problem}};
    return {};
}

} // namespace cairn
