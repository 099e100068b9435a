/// Listing the folders that a walk will come to, many at once, where each listing waits for the disk.
#pragma once

#include "core/storage/watch/file_dependencies.h"

#include <span>

namespace cairn {

struct ListingAhead;
/// By the folders' names.
using ListingsAhead = std::map<std::string, std::unique_ptr<ListingAhead>>;

struct ListingAhead {
    std::optional<FolderListing> listing; ///< Empty where it failed, so that the walk meets the error itself.
    FileDependencies seen;                ///< They count only once the walk has come here.
    ListingsAhead below;
};

/// Lists the first of these folders, and with `descends` what lies below them, level by level, up to a bound.
ListingsAhead listAhead(const std::string& folder, std::span<const FolderEntry> entries,
                        bool (*isPassedOver)(std::string_view name), bool descends, const Context& context);

} // namespace cairn
