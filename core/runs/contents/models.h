/// Which files of a checkpoint hold its weights. A folder can hold several models, and one model several times over.
#pragma once

#include "core/runs/contents/contents.h"

namespace cairn {

/// One set of weights in one form: a file, or the shards that belong together.
struct StoredModel {
    std::string name; ///< Of its file within the checkpoint, without shard numbers.
    std::vector<const Part*> parts;
    bool isSideFile = false; ///< It has no standard name, and lies beside the model's own files.
};

/// Every file and set of shards, whatever it holds.
std::vector<StoredModel> groupParts(const Contents& contents);
/// Those that hold weights, with each model once, in the form that loaders prefer.
std::vector<StoredModel> findModels(const Contents& contents);
/// The same, with each average that ships in the place of the weights that it is the average of.
std::vector<StoredModel> findShippedModels(const Contents& contents);
std::int64_t countParameters(std::span<const StoredModel> models);

} // namespace cairn
