/// Listing the tensors of a file or a folder, with their statistics if asked.
#pragma once

#include "core/analysis/statistics.h"
#include "core/runs/contents/contents.h"

namespace cairn {

struct ListedTensor {
    NamedTensor named;
    /// Empty unless statistics were asked for, or the tensor is of a type that Cairn does not decode.
    StatisticsResult result;
    bool isUnpacked = false; ///< Its file has no tensor like it, but several that stand for it.
};

struct ListedFile {
    DocumentPtr document;
    std::vector<ListedTensor> tensors;
    std::shared_ptr<const Document> unpacked; ///< Owns the unpacked tensors, and keeps the other shards alive.
};

struct ListingOptions {
    bool withStatistics = false;
    std::string match;    ///< A glob on tensor names; empty for all.
    bool unpacks = false; ///< Packed weights are listed as the tensors that they stand for.
};

/// Lists the tensors of a file, or of every checkpoint and dump below a folder. Files arrive in order on the calling
/// thread, and are not kept. Throws where `path` is one file and cannot be read; other problems are returned.
std::vector<LocatedProblem> listTensors(const std::string& path, const ListingOptions& options, const Context& context,
                                        const std::function<void(const ListedFile&)>& onFile);

} // namespace cairn
