/// DeepSpeed's checkpoints, whose ZeRO ranks are checked and joined.
#include "core/base/text.h"
#include "core/formats/deepspeed/zero_weights.h"
#include "core/runs/contents/completeness.h"
#include "core/runs/scan/claim.h"
#include "core/storage/path.h"

#include <fmt/format.h>

namespace cairn {
namespace {

constexpr std::int64_t mostRanks = 100'000;
constexpr std::size_t mostMissingFiles = 20;

/// Beside accelerate's random states, its files are only part of accelerate's checkpoint.
bool holdsSave(const Folder& folder) {
    return (folder.hasFileLike("*_model_states.pt") || folder.hasFileLike("*_optim_states.pt")) &&
           !folder.hasFileLike("random_states_*");
}

/// Under Lightning, a ".ckpt" is a folder with the ranks' files a level further down.
bool holdsSaveBelow(Folder& folder) {
    if (fileSuffix(realName(folder.path(), folder.context())) != ".ckpt")
        return false;
    return std::ranges::any_of(folder.entries(), [&](const FolderEntry& entry) {
        const Folder* inner = folder.subfolder(entry.name);
        return inner != nullptr && familyByFiles(*inner);
    });
}

class RankCheck {
public:
    explicit RankCheck(SaveCheck& save) : save_(save), contents_(save.contents()) {}

    void run() {
        for (const Part& part : contents_.parts)
            requireSiblingsOf(part.document);
        if (models_.empty() || !contents_.problems.empty() || models_.front()->root["param_shapes"].isNone())
            return;
        const std::string folder = parentPath(models_.front()->path);
        if (optimizers_.empty() && contains(fileName(models_.front()->path), "zero_pp_rank_"))
            return save_.noteMissing(joinPath(folder, "zero_pp_rank_0_mp_rank_00_optim_states.pt"),
                                     "stage 3 keeps the weights there");
        // How tensor-parallel ranks divide a weight is the model's own secret, so those stay apart.
        if (!optimizers_.empty() && std::ssize(optimizers_) == zeroRankCount(*optimizers_.front()))
            join(folder);
    }

private:
    void requireSiblingsOf(const DocumentPtr& document) {
        const std::string& path = document->path;
        if (path.ends_with("_model_states.pt")) {
            models_.push_back(document);
            requireRanks(path, "zero_pp_rank_", document->root["dp_world_size"].integer().value_or(0), 1);
            requireRanks(path, "mp_rank_", document->root["mp_world_size"].integer().value_or(0), 2);
        } else if (path.ends_with("_optim_states.pt") && zeroRankCount(*document) > 0) {
            optimizers_.push_back(document);
            requireRanks(path, "zero_pp_rank_", zeroRankCount(*document), 1);
        }
    }

    /// Requires the file of each rank, given the name of any one.
    void requireRanks(const std::string& path, std::string_view label, std::int64_t ranks, int width) {
        const std::size_t at = path.rfind(label);
        if (at == std::string::npos || at < path.size() - fileName(path).size())
            return;
        const std::size_t end = std::min(path.find_first_not_of("0123456789", at + label.size()), path.size());
        const std::string before = path.substr(0, at + label.size());
        if (!checkedSets_.insert(before + path.substr(end)).second)
            return;
        for (std::int64_t rank = 0; rank < std::min(ranks, mostRanks) && save_.missingCount() < mostMissingFiles;
             ++rank) {
            const std::string sibling = fmt::format("{}{:0{}}{}", before, rank, width, path.substr(end));
            if (!save_.has(sibling))
                save_.noteMissing(sibling, fmt::format("it is rank {} of {}", rank, ranks));
        }
    }

    void join(const std::string& folder) try {
        Part joined{FileRole::Weights, joinZeroWeights(folder, models_, optimizers_)};
        joined.sections.assign(joined.document->tensors.size(), Section::Weights);
        joined.isJoined = true;
        joined.name = relativePath(folder, save_.checkpoint().path);
        if (const auto problem = Problem::in(*joined.document))
            contents_.problems.push_back({folder, *problem});
        contents_.parts.insert(contents_.parts.begin(), std::move(joined));
    } catch (const Error& error) {
        contents_.problems.push_back({folder, Problem::from(error)});
    }

    SaveCheck& save_;
    Contents& contents_;
    std::vector<DocumentPtr> models_;
    std::vector<DocumentPtr> optimizers_;
    std::set<std::string> checkedSets_;
};

} // namespace

Framework deepSpeedFramework() {
    Framework deepSpeed{"deepspeed"};
    deepSpeed.holdsSave = holdsSave;
    deepSpeed.saveFolderNames = {"global_step#"};
    deepSpeed.holdsSaveBelow = holdsSaveBelow;
    deepSpeed.savesOnlyModels = true;

    deepSpeed.isBorrowedFrom = true;
    deepSpeed.files = {
        {.pattern = "*_model_states.pt", .role = FileRole::Whole, .isOfOneRank = true},
        {.pattern = "*_optim_states.pt", .role = FileRole::Optimizer, .isOfOneRank = true, .isRankShare = true}};
    deepSpeed.modelParallelFiles = {"*mp_rank_*", "shard-*"};
    deepSpeed.spareKeys = {"frozen_param_fragments"};
    deepSpeed.settingsKeys = {"ds_config"};
    deepSpeed.partitionKey = "ds_version";
    deepSpeed.versionKeys = {{"ds_version", "deepspeed_version"}};
    deepSpeed.checkSave = [](SaveCheck& save) { RankCheck(save).run(); };
    return deepSpeed;
}

} // namespace cairn
