/// Listing the tensors of a file or a folder, with their statistics if asked.
#pragma once

#include "core/analysis/statistics.h"
#include "core/runs/contents/contents.h"

namespace cairn {

struct ListedTensor {
    NamedTensor named;
    StatisticsResult result; ///< Empty unless statistics were asked for.
};

struct ListedFile {
    DocumentPtr document;
    std::vector<ListedTensor> tensors;
};

struct ListingOptions {
    bool withStatistics = false;
    std::string match; ///< A glob on tensor names; empty for all.
    bool unpacks = false;
};

/// Lists the tensors of a file, or of every checkpoint and dump below a folder. Files arrive in order on the calling
/// thread, and are not kept. Throws where `path` is one file and cannot be read; other problems are returned.
std::vector<LocatedProblem> listTensors(const std::string& path, const ListingOptions& options, const Context& context,
                                        const std::function<void(const ListedFile&)>& onFile);

} // namespace cairn
