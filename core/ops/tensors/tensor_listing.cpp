#include "core/ops/tensors/tensor_listing.h"

#include "core/base/text.h"
#include "core/base/threads/disk_pace.h"
#include "core/base/threads/parallel.h"
#include "core/base/threads/turns.h"
#include "core/document/packing.h"
#include "core/formats/gguf/gguf.h"
#include "core/formats/read_document.h"
#include "core/frameworks/registry.h"
#include "core/runs/contents/models.h"
#include "core/runs/contents/unpacked_weights.h"
#include "core/runs/scan/discover.h"
#include "core/runs/scan/rank_rows.h"
#include "core/runs/scan/read_checkpoint.h"
#include "core/storage/network.h"

namespace cairn {
namespace {

constexpr std::size_t mostDumpsInBatch = 16;

ListedFile listingOf(DocumentPtr document) {
    ListedFile file{std::move(document), {}};
    file.tensors.reserve(file.document->tensors.size());
    for (const NamedTensor& named : file.document->tensors)
        file.tensors.push_back({named, {}});
    return file;
}

/// The parts of a weight can lie in different shards of its model. It is listed in the one that has its codes.
void unpackShards(std::span<ListedFile* const> shards, std::vector<LocatedProblem>& problems, const Context& context) {
    const auto owner = std::make_shared<Document>();
    WeightList stored;
    std::map<const Document*, ListedFile*> files;
    for (ListedFile* shard : shards) {
        for (const NamedTensor& named : shard->document->tensors)
            stored.push_back({std::string(named.name), {}, named.tensor, shard->document.get()});
        files[shard->document.get()] = shard;
        owner->borrowed.push_back(shard->document);
        shard->unpacked = owner;
        shard->tensors.clear();
    }
    const UnpackedWeights found = unpacked(stored, owner->arena, context);
    std::set<const Tensor*> asStored;
    for (const Weight& weight : stored)
        asStored.insert(weight.tensor);
    for (const Weight& weight : found.weights)
        files[weight.file]->tensors.push_back(
            {{owner->arena.copy(weight.name), weight.tensor}, {}, !asStored.contains(weight.tensor)});
    for (const std::string& problem : found.problems)
        problems.push_back({shards.front()->document->path, {ProblemKind::Corrupt, problem}});
}

/// `files` has the listing of each of the parts.
void unpackModels(const Contents& contents, std::span<ListedFile> files, std::vector<LocatedProblem>& problems,
                  const Context& context) {
    for (const StoredModel& model : groupParts(contents)) {
        std::vector<ListedFile*> shards;
        shards.reserve(model.parts.size());
        for (const Part* part : model.parts)
            shards.push_back(&files[static_cast<std::size_t>(part - contents.parts.data())]);
        unpackShards(shards, problems, context);
    }
}

void select(ListedFile& file, const ListingOptions& options) {
    if (!options.match.empty())
        std::erase_if(file.tensors,
                      [&](const ListedTensor& listed) { return !matchesGlob(options.match, listed.named.name); });
    for (ListedTensor& listed : file.tensors) {
        if (isUndecoded(*listed.named.tensor))
            listed.result.problem = whyNoData(*listed.named.tensor);
    }
}

/// For a file that is read on its own, and not as a part of a checkpoint.
ListedFile listFile(const std::string& path, const ListingOptions& options, SourceCache& cache,
                    std::vector<LocatedProblem>& problems) {
    ListedFile file = listingOf(readDocument(path, cache));
    if (const auto problem = Problem::in(*file.document))
        problems.push_back({path, *problem});
    if (options.unpacks)
        unpackShards(std::array{&file}, problems, cache.context());
    select(file, options);
    return file;
}

void announceStatistics(const ListedFile& file, const Context& context) {
    std::uint64_t bytes = 0;
    for (const ListedTensor& listed : file.tensors)
        bytes += storedBytes(*listed.named.tensor);
    // Only splits reach past their file.
    const bool isSplit = SplitName::of(file.document->path).has_value();
    FullRead(context).add(file.document->path, isSplit ? bytes : std::min(bytes, file.document->file.size)).announce();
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
            listCheckpoints(run.checkpoints);
            listDumps(run.dumps);
        }
        return std::move(problems_);
    }

private:
    struct Opened {
        std::vector<ListedFile> files;
        std::vector<LocatedProblem> problems;
        bool needsStatistics = false;
    };

    /// The statistics of a large one wait until they can have all the cores.
    Opened open(const Checkpoint& checkpoint) const {
        SourceCache cache(context_);
        Contents contents = openContents(checkpoint, allFrameworks(), cache, silent_);
        if (!deservesRow(checkpoint, contents))
            return {};
        Opened opened{{}, std::move(contents.problems), false};
        opened.files.reserve(contents.parts.size());
        for (const Part& part : contents.parts)
            opened.files.push_back(listingOf(part.document));
        if (options_.unpacks)
            unpackModels(contents, opened.files, opened.problems, silent_);
        for (ListedFile& file : opened.files) {
            select(file, options_);
            opened.needsStatistics = options_.withStatistics && (checkpoint.isFolder || checkpoint.files.size() > 1 ||
                                                                 file.document->file.size > smallItemBytes);
            if (options_.withStatistics && !opened.needsStatistics)
                addStatistics(file, silent_, &cache);
        }
        return opened;
    }

    Opened open(const Dump& dump) const {
        Opened opened;
        try {
            SourceCache cache(silent_);
            ListedFile& file = opened.files.emplace_back(listFile(dump.path, options_, cache, opened.problems));
            if (options_.withStatistics)
                addStatistics(file, silent_, &cache);
        } catch (const Error& error) {
            opened.problems.push_back({dump.path, Problem::from(error)});
        }
        return opened;
    }

    void handOver(std::vector<Opened> batch) {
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

    /// Checkpoints can have huge indexes, so only a few are open at once.
    void listCheckpoints(std::span<const Checkpoint> checkpoints) {
        const std::size_t few = std::max<std::size_t>(2 * workerCount(), isDiskSlow() ? 16 : 0);
        for (std::size_t first = 0; first < checkpoints.size(); first += few) {
            std::vector<Opened> batch(std::min(few, checkpoints.size() - first));
            forEach_(batch.size(), [&](std::size_t i, std::size_t) { batch[i] = open(checkpoints[first + i]); });
            handOver(std::move(batch));
        }
    }

    /// Each thread hands over and frees what it has opened, while the others read on.
    void listDumps(std::span<const Dump> dumps) {
        const std::size_t size =
            std::clamp<std::size_t>(dumps.size() / (8 * mostSmallFileWorkers()), 1, mostDumpsInBatch);
        Turns turns;
        const ParallelLoop loop = forEach_ == parallelFor ? smallFilesFor : forEach_;
        loop((dumps.size() + size - 1) / size, [&](std::size_t index, std::size_t) {
            std::vector<Opened> batch;
            const auto openAll = [&] {
                batch.reserve(size);
                for (const Dump& dump : dumps.subspan(index * size, std::min(size, dumps.size() - index * size)))
                    batch.push_back(open(dump));
            };
            turns.take(index, openAll, [&] { handOver(std::move(batch)); });
        });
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
    std::vector<LocatedProblem> problems;
    ListedFile file = listFile(path, options, cache, problems);
    if (options.withStatistics) {
        announceStatistics(file, context);
        addStatistics(file, context, &cache);
    }
    onFile(file);
    return problems;
}

} // namespace cairn
