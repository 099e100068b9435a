#include "core/frameworks/trackers/store_search.h"

#include "core/base/limits.h"
#include "core/base/secrets.h"
#include "core/base/text.h"
#include "core/base/threads/parallel.h"
#include "core/frameworks/trackers/run_place.h"
#include "core/runs/scan/folder_files.h"
#include "core/runs/scan/scan_cache.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace cairn {
namespace {

/// Of the records that might be a run's, only so many are read for it.
constexpr std::size_t mostCandidates = 20;
/// Few runs can have one store in their own folder, so more of its records can be tried.
constexpr std::size_t mostOwnCandidates = 200;
constexpr std::uint64_t mostCandidateBytes = 256 * limits::mebibyte;
/// A shorter id could be part of a folder's name by chance.
constexpr std::size_t shortestId = 6;
constexpr std::size_t mostWords = 24;

/// Positions among a store's records.
using Chosen = std::vector<std::size_t>;
using Lookup = std::multimap<std::string, std::size_t, std::less<>>;

struct Listing {
    StorePtr store;
    Lookup byId;
};

/// What is kept of a record's head.
struct Clues {
    std::string project;
    std::vector<std::string> outputs;
    std::int64_t writtenNs = 0;
    std::uint64_t bytes = 0;
    bool isDeleted = false;

    bool mentions(std::string_view folderName) const {
        const auto hasPart = [&](const std::string& output) {
            return std::ranges::count(split(output, '/'), folderName) > 0;
        };
        return project == folderName || std::ranges::any_of(outputs, hasPart);
    }
};

/// Deleted records are in neither look-up.
struct Index {
    std::vector<Clues> clues;
    Lookup byOutput; ///< By the telling part of the folder.
    Lookup byName;
};

void addMatches(const Lookup& lookup, std::string_view key, std::set<std::size_t>& found) {
    for (auto [entry, end] = lookup.equal_range(key); entry != end; ++entry)
        found.insert(entry->second);
}

/// Each stretch of whole words in a name, since an id can have dashes of its own.
std::vector<std::string_view> possibleIdsIn(std::string_view name) {
    std::vector<std::size_t> starts{0};
    std::vector<std::string_view> ids;
    for (std::size_t end = 0; end <= name.size() && starts.size() <= mostWords; ++end) {
        if (end < name.size() && !contains("-_.= ", name.substr(end, 1)))
            continue;
        for (const std::size_t start : starts) {
            if (end - start >= shortestId)
                ids.push_back(name.substr(start, end - start));
        }
        starts.push_back(end + 1);
    }
    return ids;
}

void addToIndex(RecordHead head, Index& index) {
    const std::size_t position = index.clues.size();
    Clues clues{std::move(head.project), outputFoldersIn(head.settings), head.writtenNs, head.bytes, head.isDeleted};
    clues.outputs.insert(clues.outputs.end(), head.linkedFolders.begin(), head.linkedFolders.end());
    if (!head.isDeleted) {
        for (const std::string& output : clues.outputs)
            index.byOutput.emplace(tellingPartOf(output), position);
        for (std::string& name : runNamesIn(head.settings))
            index.byName.emplace(std::move(name), position);
        index.byName.emplace(std::move(head.name), position);
    }
    index.clues.push_back(std::move(clues));
}

/// One store, of which each part is read once a scan, and only when it is needed.
class CachedStore {
public:
    CachedStore(const StoreKind& kind, const std::string& path, ScanCache& cache, const Context& context)
        : key_(fmt::format("{} {}", kind.name, path)), cache_(&cache), context_(&context) {
        listing_ = &cache.once<Listing>(key_, context, [&](const Context& recording) {
            Listing made{kind.open(path, recording)};
            for (std::size_t position = 0; const ListedRecord& record : made.store->records()) {
                if (!record.id.empty())
                    made.byId.emplace(record.id, position);
                ++position;
            }
            return made;
        });
    }

    const Lookup& ids() const { return listing_->byId; }

    const Index& index() const {
        return cache_->once<Index>(key_, *context_, [&](const Context& recording) {
            // Otherwise each run would be read anew whenever any other logged a row.
            FileDependencies unwatched;
            const DependencyRecorder quiet(unwatched, recording);
            Index made;
            for (RecordHead& head : listing_->store->readHeads(quiet.context())) {
                if (!head.unfinishedFile.empty())
                    typeOf(head.unfinishedFile, recording);
                addToIndex(std::move(head), made);
            }
            return made;
        });
    }

    std::vector<FoundLog> read(const Chosen& chosen, Tie tie) const {
        std::vector<FoundLog> logs;
        for (const std::size_t position : chosen) {
            const auto readOne = [&](const Context& recording) {
                FoundLog log = listing_->store->read(listing_->store->records()[position], recording);
                log.runName = maskSecrets(log.runName);
                log.history.source = log.path;
                return log;
            };
            logs.push_back(cache_->once<FoundLog>(fmt::format("{} {}", position, key_), *context_, readOne));
            logs.back().tie = tie;
        }
        return logs;
    }

    Chosen living() const {
        const std::vector<Clues>& clues = index().clues;
        Chosen chosen;
        for (std::size_t position = 0; position < clues.size(); ++position) {
            if (!clues[position].isDeleted)
                chosen.push_back(position);
        }
        return chosen;
    }

private:
    std::string key_;
    ScanCache* cache_;
    const Context* context_;
    const Listing* listing_ = nullptr;
};

struct NearStore {
    CachedStore store;
    const Surrounding* project;
};

class Search {
public:
    Search(const StoreKind& kind, const Run& run, ScanCache& cache, const Context& context)
        : kind_(kind), folders_(surroundingsOf(run, cache, context)) {
        if (!run.checkpoints.empty())
            sharedParts_ = possibleIdsIn(run.checkpoints.front().name);
        for (const Checkpoint& checkpoint : run.checkpoints) {
            savedNs_ = std::max(savedNs_, checkpoint.modifiedNs);
            std::erase_if(sharedParts_, [&](std::string_view part) { return !contains(checkpoint.name, part); });
        }
        std::vector<std::vector<std::string>> found(folders_.size());
        overlapWaits(folders_.size(), [&](std::size_t i) {
            const auto find = [&](const Context& recording) { return kind.findIn(folders_[i].path, recording); };
            found[i] =
                cache.once<std::vector<std::string>>(fmt::format("{} {}", kind.name, folders_[i].path), context, find);
        });
        for (std::size_t i = 0; i < folders_.size(); ++i) {
            for (const std::string& path : found[i])
                open(path, folders_[i], cache, context);
        }
    }

    std::vector<FoundLog> records() const {
        for (const auto choose :
             {&Search::withIdInPath, &Search::inEveryFileName, &Search::namingFolder, &Search::calledAsFolder}) {
            for (const NearStore& near : stores_) {
                // A second training into the same folder names it too.
                if (const Chosen chosen = (this->*choose)(near); !chosen.empty())
                    return readLikeliest(near, chosen, chosen.size() == 1 ? Tie::Named : Tie::Beside);
            }
        }
        std::vector<FoundLog> found = unreadable_;
        for (const NearStore& near : stores_) {
            std::vector<FoundLog> untied = kind_.hasHistories ? untiedRecords(near) : std::vector<FoundLog>();
            std::ranges::move(untied, std::back_inserter(found));
            if (!untied.empty())
                break;
        }
        return found;
    }

private:
    void open(const std::string& path, const Surrounding& project, ScanCache& cache, const Context& context) {
        try {
            stores_.push_back({CachedStore(kind_, path, cache, context), &project});
        } catch (const Error& error) {
            FoundLog& failure = unreadable_.emplace_back();
            failure.path = path;
            failure.history.warnings = {error.at(path).what()};
        }
    }

    Chosen withIdInPath(const NearStore& near) const {
        for (const Surrounding& folder : std::span(folders_.data(), near.project + 1)) {
            std::set<std::size_t> found;
            addMatches(near.store.ids(), fileName(folder.realPath), found);
            for (const std::string_view id : possibleIdsIn(fileName(folder.realPath)))
                addMatches(near.store.ids(), id, found);
            if (!found.empty())
                return {found.begin(), found.end()};
        }
        return {};
    }

    Chosen inEveryFileName(const NearStore& near) const {
        std::set<std::size_t> found;
        for (const std::string_view part : sharedParts_) {
            addMatches(near.store.ids(), part, found);
            // A name without a number, such as "resnet", does not tell one training from the next.
            if (fitsPattern(part, "*-#"))
                addMatches(near.store.index().byName, part, found);
        }
        return {found.begin(), found.end()};
    }

    bool namesOwnFolder(const std::string& output, const NearStore& near) const {
        return std::ranges::any_of(folders_, [&](const Surrounding& folder) {
            return folder.isOwn && namesFolder(output, folder.realPath, near.project->realPath);
        });
    }

    Chosen namingFolder(const NearStore& near) const {
        const Index& index = near.store.index();
        std::set<std::size_t> found;
        addMatches(index.byOutput, tellingPartOf(folders_.front().realPath), found);
        addMatches(index.byOutput, "", found);
        std::erase_if(found, [&](std::size_t position) {
            return std::ranges::none_of(index.clues[position].outputs,
                                        [&](const std::string& output) { return namesOwnFolder(output, near); });
        });
        return {found.begin(), found.end()};
    }

    /// Whether all that a record says of its output points away from this run.
    bool isOfAnotherFolder(const Clues& clues) const {
        const std::vector<std::string_view> parts = split(folders_.front().realPath, '/');
        return !clues.outputs.empty() && std::ranges::none_of(clues.outputs, [&](const std::string& output) {
            const std::string_view telling = tellingPartOf(output);
            return telling.empty() || std::ranges::count(parts, telling) > 0;
        });
    }

    Chosen calledAsFolder(const NearStore& near) const {
        const std::string& folder = folders_.front().realPath;
        if (folder == near.project->realPath)
            return {};
        std::vector<std::string_view> parts = split(relativePath(folder, near.project->realPath), '/');
        std::erase_if(parts, isCommonFolderName);
        if (parts.empty())
            return {};
        std::set<std::size_t> found;
        const Index& index = near.store.index();
        addMatches(index.byName, parts.back(), found);
        parts.pop_back();
        // Both "cifar/baseline" and "mnist/baseline" would fit the name alone.
        std::erase_if(found, [&](std::size_t position) {
            const Clues& clues = index.clues[position];
            const auto isKnown = [&](std::string_view part) { return clues.mentions(part); };
            return isOfAnotherFolder(clues) || !std::ranges::all_of(parts, isKnown);
        });
        return {found.begin(), found.end()};
    }

    std::vector<FoundLog> untiedRecords(const NearStore& near) const {
        Chosen chosen = near.store.living();
        if (near.project->isOwn) {
            const Index& index = near.store.index();
            Chosen beside = chosen;
            std::erase_if(beside, [&](std::size_t position) { return isOfAnotherFolder(index.clues[position]); });
            if (!beside.empty())
                return readLikeliest(near, beside, Tie::Beside);
        }
        return readLikeliest(near, std::move(chosen), Tie::Nearby);
    }

    /// A record is last written to soon after its run's last save.
    std::vector<FoundLog> readLikeliest(const NearStore& near, Chosen chosen, Tie tie) const {
        if (tie == Tie::Named)
            return near.store.read(chosen, tie);
        const std::vector<Clues>& clues = near.store.index().clues;
        std::ranges::stable_sort(chosen, {}, [&](std::size_t position) {
            return std::abs(static_cast<double>(clues[position].writtenNs) - static_cast<double>(savedNs_));
        });
        const std::size_t most = near.project->isOwn ? mostOwnCandidates : mostCandidates;
        std::size_t count = 0;
        for (std::uint64_t bytes = 0; count < std::min(chosen.size(), most); ++count) {
            bytes += clues[chosen[count]].bytes;
            if (bytes > mostCandidateBytes && (count > 0 || tie == Tie::Nearby))
                break;
        }
        // Among so many, or with some left unread, only a score that both hold can pick one.
        const bool areFew = count == chosen.size() && count <= mostCandidates;
        chosen.resize(count);
        return near.store.read(chosen, areFew ? tie : Tie::Nearby);
    }

    const StoreKind& kind_;
    const std::vector<Surrounding>& folders_;
    std::int64_t savedNs_ = 0;
    std::vector<std::string_view> sharedParts_; ///< Of the checkpoints' names.
    std::vector<NearStore> stores_;             ///< The nearest first.
    std::vector<FoundLog> unreadable_;
};

} // namespace

std::vector<FoundLog> findRecords(const StoreKind& kind, const Run& run, ScanCache& cache, const Context& context) {
    return Search(kind, run, cache, context).records();
}

std::vector<FoundLog> allRecords(const StoreKind& kind, const std::string& store, ScanCache& cache,
                                 const Context& context) {
    const CachedStore cached(kind, store, cache, context);
    return cached.read(cached.living(), Tie::Nearby);
}

std::vector<FoundLog> recordsCalled(const StoreKind& kind, const std::string& store, std::string_view idOrName,
                                    ScanCache& cache, const Context& context) {
    const CachedStore cached(kind, store, cache, context);
    std::set<std::size_t> found;
    addMatches(cached.ids(), idOrName, found);
    if (found.empty())
        addMatches(cached.index().byName, idOrName, found);
    return cached.read({found.begin(), found.end()}, found.size() == 1 ? Tie::Named : Tie::Beside);
}

} // namespace cairn
