#include "core/runs/contents/completeness.h"

#include "core/base/display.h"
#include "core/base/text.h"
#include "core/document/json_value.h"
#include "core/formats/deepspeed/zero_weights.h"
#include "core/formats/distributed/distributed_names.h"
#include "core/runs/scan/folder_files.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <set>
#include <unordered_set>

namespace cairn {
namespace {

constexpr std::int64_t mostRanks = 100'000;
constexpr std::string_view indexSuffix = ".index.json";

class FolderCheck {
public:
    FolderCheck(const Checkpoint& checkpoint, Contents& contents) : checkpoint_(checkpoint), contents_(contents) {
        for (const CheckpointFile& file : checkpoint.files) {
            paths_.insert(file.path);
            if (rankOfMetadata(file.path))
                foldersWithRankMetadata_.insert(parentPath(file.path));
        }
        for (std::size_t i = 0; i < contents.parts.size(); ++i)
            partsByPath_[contents.parts[i].document->path] = i;
    }

    void run() {
        if (checkpoint_.files.empty())
            return contents_.problems.push_back({checkpoint_.path, {ProblemKind::Empty, "the folder is empty"}});
        if (isUnfinishedSaveName(fileName(checkpoint_.name)))
            contents_.problems.push_back(
                {checkpoint_.path,
                 {ProblemKind::Missing, "the save never finished: its folder still has a temporary name"}});
        for (const CheckpointFile& file : checkpoint_.files) {
            if (file.path.ends_with(indexSuffix))
                checkIndex(file.path);
        }
        for (const CheckpointFile& file : checkpoint_.files) {
            if (file.path.ends_with(".distcp"))
                checkChunkFile(file.path);
            else if (file.role == FileRole::Weights)
                checkWeightsFile(file.path);
        }
        checkZeroRanks();
        const auto holdsWeights = [](const CheckpointFile& file) {
            return file.role == FileRole::Weights ||
                   (file.role == FileRole::Whole && !file.path.ends_with("train_state.pkl"));
        };
        if (missing_.empty() && std::ranges::none_of(checkpoint_.files, holdsWeights))
            contents_.problems.push_back({checkpoint_.path, {ProblemKind::Missing, "the model's weights are missing"}});
    }

private:
    void noteMissing(const std::string& path, std::string_view detail) {
        if (missing_.insert(path).second)
            contents_.problems.push_back(
                {checkpoint_.path,
                 {ProblemKind::Missing,
                  fmt::format("{} is missing: {}", shortened(relativePath(path, checkpoint_.path), 200), detail)}});
    }

    Part* partAt(const std::string& path) const {
        const auto found = partsByPath_.find(path);
        return found == partsByPath_.end() ? nullptr : &contents_.parts[found->second];
    }

    void checkChunkFile(const std::string& path) {
        const std::string folder = parentPath(path);
        const auto rank = rankOfChunkFile(path);
        if (paths_.contains(joinPath(folder, ".metadata")))
            return;
        const bool hasOwnMetadata = rank && foldersWithRankMetadata_.contains(folder);
        const std::string metadata = joinPath(folder, hasOwnMetadata ? metadataNameOfRank(*rank) : ".metadata");
        if (!paths_.contains(metadata))
            noteMissing(metadata, "the save never finished");
    }

    void checkWeightsFile(const std::string& path) {
        const std::string adapterConfig = joinPath(parentPath(path), "adapter_config.json");
        if (isAdapterName(fileName(path)) && !paths_.contains(adapterConfig))
            noteMissing(adapterConfig, "an adapter cannot be loaded without it");
        Part* part = partAt(path);
        if (part != nullptr && !part->indexName.empty())
            return;
        if (!indexedNames_.contains(withoutShardNumbers(path)))
            return checkNumberedShard(path);
        // An earlier save with another number of shards left it behind.
        if (part != nullptr && isShardName(fileName(path)))
            markLeftovers(*part, {});
    }

    void checkIndex(const std::string& path) {
        std::map<std::string, std::vector<std::string_view>> tensorsByShard;
        DocumentPtr index;
        try {
            index = readJsonFile(path);
        } catch (const Error& error) {
            return contents_.problems.push_back({path, Problem::from(error)});
        }
        for (const Entry& entry : index->root["weight_map"].entries())
            tensorsByShard[std::string(fileName(portablePath(entry.value.string())))].push_back(entry.key.string());
        const std::string indexedName = path.substr(0, path.size() - indexSuffix.size());
        if (!tensorsByShard.empty())
            indexedNames_.insert(indexedName);
        for (const auto& [shard, names] : tensorsByShard) {
            const std::string shardPath = joinPath(parentPath(path), shard);
            if (!paths_.contains(shardPath)) {
                noteMissing(shardPath, "it is the shard with " + formatCount(names.size(), "tensor"));
            } else if (Part* part = partAt(shardPath)) {
                adoptShard(*part, indexedName);
                markLeftovers(*part, {names.begin(), names.end()});
                if (!part->document->fault)
                    checkShardHolds(*part->document, names);
            }
        }
    }

    /// Whatever an index names is weights, however the file is called.
    void adoptShard(Part& shard, const std::string& indexedName) const {
        shard.indexName = relativePath(indexedName, checkpoint_.path);
        if (shard.role == FileRole::State) {
            shard.role = FileRole::Weights;
            shard.sections = classifyTensors(*shard.document, shard.role);
        }
    }

    static void markLeftovers(Part& shard, const std::unordered_set<std::string_view>& assigned) {
        for (std::size_t i = 0; i < shard.sections.size(); ++i) {
            const std::string_view name = shard.document->tensors[i].name;
            // The tensors of a module's extra state lie below the one name that the index has for it.
            if (!assigned.contains(name) && !contains(name, "_extra_state.")) {
                shard.sections[i] = Section::Other;
                shard.leftovers.insert(i);
            }
        }
    }

    void checkShardHolds(const Document& shard, const std::vector<std::string_view>& names) {
        std::unordered_set<std::string_view> held;
        for (const Entry& entry : shard.root.entries())
            held.insert(entry.key.string());
        const auto absent = std::ranges::find_if(names, [&](std::string_view name) { return !held.contains(name); });
        if (absent != names.end())
            contents_.problems.push_back(
                {shard.path,
                 {ProblemKind::Missing, "it lacks " + shortened(*absent, 200) + ", which the index places in it"}});
    }

    /// "model-00001-of-00003" tells of its siblings even where the index is gone.
    void checkNumberedShard(const std::string& path) {
        constexpr std::size_t digits = 5;
        const std::size_t of = path.rfind("-of-");
        if (of == std::string::npos || of < digits || contains(std::string_view(path).substr(of), "/") ||
            !parseInteger(path.substr(of - digits, digits)) ||
            !shardSets_.insert(path.substr(0, of - digits) + path.substr(of)).second)
            return;
        const std::string prefix = path.substr(0, of - digits);
        const std::int64_t total = parseInteger(path.substr(of + 4, digits)).value_or(0);
        for (std::int64_t shard = 1; shard <= total; ++shard) {
            const std::string sibling = fmt::format("{}{:05}{}", prefix, shard, path.substr(of));
            if (!paths_.contains(sibling))
                return noteMissing(sibling, fmt::format("it is shard {} of {}", shard, total));
        }
    }

    /// Requires the file of each rank, given the name of any one.
    void requireRanks(const std::string& path, std::string_view label, std::int64_t ranks, int width) {
        const std::size_t at = path.rfind(label);
        if (at == std::string::npos || at < path.size() - fileName(path).size())
            return;
        const std::size_t end = std::min(path.find_first_not_of("0123456789", at + label.size()), path.size());
        const std::string before = path.substr(0, at + label.size());
        if (!shardSets_.insert(before + path.substr(end)).second)
            return;
        for (std::int64_t rank = 0; rank < std::min(ranks, mostRanks) && missing_.size() < 20; ++rank) {
            const std::string sibling = fmt::format("{}{:0{}}{}", before, rank, width, path.substr(end));
            if (!paths_.contains(sibling))
                noteMissing(sibling, fmt::format("it is rank {} of {}", rank, ranks));
        }
    }

    void checkZeroRanks() {
        std::vector<DocumentPtr> models;
        std::vector<DocumentPtr> optimizers;
        for (const Part& part : contents_.parts) {
            const Document& document = *part.document;
            if (document.path.ends_with("_model_states.pt")) {
                models.push_back(part.document);
                requireRanks(document.path, "zero_pp_rank_", document.root["dp_world_size"].integer().value_or(0), 1);
                requireRanks(document.path, "mp_rank_", document.root["mp_world_size"].integer().value_or(0), 2);
            } else if (document.path.ends_with("_optim_states.pt") && zeroRankCount(document) > 0) {
                optimizers.push_back(part.document);
                requireRanks(document.path, "zero_pp_rank_", zeroRankCount(document), 1);
            }
        }
        if (models.empty() || !contents_.problems.empty() || models.front()->root["param_shapes"].isNone())
            return;
        const std::string folder = parentPath(models.front()->path);
        if (optimizers.empty() && contains(fileName(models.front()->path), "zero_pp_rank_"))
            return noteMissing(joinPath(folder, "zero_pp_rank_0_mp_rank_00_optim_states.pt"),
                               "stage 3 keeps the weights there");
        // How tensor-parallel ranks divide a weight is the model's own secret, so those stay apart.
        if (optimizers.empty() || std::ssize(optimizers) != zeroRankCount(*optimizers.front()))
            return;
        try {
            const DocumentPtr joined = joinZeroWeights(folder, models, optimizers);
            contents_.parts.insert(contents_.parts.begin(),
                                   {FileRole::Weights, joined, std::vector(joined->tensors.size(), Section::Weights),
                                    true, std::string(relativePath(folder, checkpoint_.path))});
            if (const auto problem = Problem::in(*joined))
                contents_.problems.push_back({folder, *problem});
        } catch (const Error& error) {
            contents_.problems.push_back({folder, Problem::from(error)});
        }
    }

    const Checkpoint& checkpoint_;
    Contents& contents_;
    std::set<std::string> paths_;
    std::map<std::string, std::size_t> partsByPath_; ///< Out of date once ZeRO's weights are joined.
    std::set<std::string> foldersWithRankMetadata_;
    std::set<std::string> indexedNames_; ///< The paths of the indexes, without their suffix.
    std::set<std::string> missing_;
    std::set<std::string> shardSets_;
};

} // namespace

void completeFolder(const Checkpoint& checkpoint, Contents& contents) {
    FolderCheck(checkpoint, contents).run();
}

} // namespace cairn
