#include "core/runs/scan/listings_ahead.h"

#include "core/base/threads/parallel.h"
#include "core/storage/path.h"

#include <atomic>
#include <utility>

namespace cairn {
namespace {

/// Few enough for the first rows not to wait for the rest.
constexpr std::size_t mostSiblings = 64;
constexpr std::size_t mostFolders = 512;
/// The folders of a data set can each have a million.
constexpr std::size_t mostEntries = 50'000;

struct Wanted {
    std::string path;
    ListingAhead* result;
};

} // namespace

ListingsAhead listAhead(const std::string& folder, std::span<const FolderEntry> entries,
                        bool (*isPassedOver)(std::string_view), bool descends, const Context& context) {
    std::vector<Wanted> next;
    std::size_t folderCount = 0;
    const auto want = [&](const std::string& parent, std::span<const FolderEntry> inner, ListingsAhead& results) {
        for (const FolderEntry& entry : inner) {
            if (folderCount == mostFolders || results.size() == mostSiblings)
                return;
            if (entry.type != FileType::Folder || entry.isLink || isPassedOver(entry.name))
                continue;
            ++folderCount;
            next.push_back(
                {joinPath(parent, entry.name), (results[entry.name] = std::make_unique<ListingAhead>()).get()});
        }
    };
    ListingsAhead top;
    want(folder, entries, top);
    std::atomic<std::size_t> entryCount = 0;
    while (!next.empty()) {
        const std::vector<Wanted> level = std::exchange(next, {});
        parallelFor(level.size(), [&](std::size_t i, std::size_t) {
            context.throwIfStopped();
            ListingAhead& result = *level[i].result;
            const DependencyRecorder recorder(result.seen, context);
            try {
                if (entryCount < mostEntries)
                    entryCount += result.listing.emplace(listFolder(level[i].path, recorder.context())).entries.size();
            } catch (const Error&) {
                result.listing.reset();
            }
        });
        for (const Wanted& listed : level) {
            if (const auto& listing = listed.result->listing; listing && descends)
                want(listed.path, listing->entries, listed.result->below);
        }
    }
    return top;
}

} // namespace cairn
