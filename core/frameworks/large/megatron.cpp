/// Megatron-LM's checkpoints, as a file for each rank or as `torch_dist`, which NeMo and verl write too.
#include "core/base/text.h"
#include "core/formats/distributed/distributed.h"
#include "core/formats/registry.h"
#include "core/frameworks/large/iteration_pointer.h"
#include "core/frameworks/launch_logs.h"
#include "core/runs/contents/completeness.h"
#include "core/runs/matching/logged_scores.h"
#include "core/runs/ranking/monitor.h"
#include "core/runs/scan/by_table.h"
#include "core/runs/scan/folder.h"
#include "core/runs/scan/folder_files.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

namespace cairn {
namespace {

constexpr std::string_view rankFile = "model_optim_rng.pt";
constexpr std::string_view shardedOptimizerFile = "distrib_optim.pt";
constexpr std::string_view commonKey = "common_state/shard_0_1";
constexpr std::int64_t mostRanksOfAKind = 1024;

bool isIterationName(std::string_view name) {
    return name.size() == std::string_view("iter_0000000").size() && fitsPattern(name, "iter_#");
}

bool holdsSave(const Folder& folder) {
    const bool isMegatrons = isIterationName(realName(folder.path(), folder.context())) ||
                             (folder.hasFile("metadata.json") && folder.hasFile("common.pt"));
    return isMegatrons && (folder.hasFile(".metadata") || folder.hasFileLike("*.distcp"));
}

bool holdsRankFolders(Folder& folder) {
    const std::string name = realName(folder.path(), folder.context());
    if (!name.starts_with("iter_") && name != "release")
        return false;
    return std::ranges::any_of(folder.entries(), [&](const FolderEntry& entry) {
        const Folder* rank = entry.name.starts_with("mp_rank_") ? folder.subfolder(entry.name) : nullptr;
        return rank != nullptr && (rank->hasFile(rankFile) || rank->hasFile(shardedOptimizerFile));
    });
}

bool isRankFile(const Part& part) {
    return fileName(part.document->path) == rankFile;
}

std::string siblingOf(const Part& part, std::string_view name) {
    return joinPath(parentPath(part.document->path), name);
}

bool hasFile(const Checkpoint& checkpoint, const std::string& path) {
    return std::ranges::find(checkpoint.files, path, &CheckpointFile::path) != checkpoint.files.end();
}

/// What is no tensor was once in a file of its own, and is now one of the saved objects.
bool isTorchDist(const Part& part, const Checkpoint& checkpoint) {
    return part.document->format == distributedFormat.name &&
           (hasFile(checkpoint, siblingOf(part, "common.pt")) || !part.document->root[commonKey].isNone());
}

/// How many ranks of each kind divide the model.
struct Parallelism {
    std::int64_t tensor;
    std::int64_t pipeline;
    std::int64_t expert;

    explicit Parallelism(Value arguments)
        : tensor(sizeIn(arguments["tensor_model_parallel_size"].isNone() ? arguments["model_parallel_size"]
                                                                         : arguments["tensor_model_parallel_size"])),
          pipeline(sizeIn(arguments["pipeline_model_parallel_size"])),
          expert(sizeIn(arguments["expert_model_parallel_size"])) {}

    std::int64_t count() const { return tensor * pipeline * expert; }

    std::string folderOf(std::int64_t rank) const {
        std::string name = fmt::format("mp_rank_{:02}", rank % tensor);
        if (pipeline > 1)
            name += fmt::format("_{:03}", rank / tensor % pipeline);
        if (expert > 1)
            name += fmt::format("_{:03}", rank / tensor / pipeline);
        return name;
    }

private:
    static std::int64_t sizeIn(Value size) {
        return std::clamp<std::int64_t>(size.integer().value_or(1), 1, mostRanksOfAKind);
    }
};

void checkRanks(const Part& anyRank, SaveCheck& save) {
    const Parallelism ranks(anyRank.document->root["args"]);
    const std::string step = parentPath(parentPath(anyRank.document->path));
    // A converter may keep the arguments of the training, and divide the model in another way.
    if (ranks.folderOf(0).size() != fileName(parentPath(anyRank.document->path)).size())
        return;
    for (std::int64_t rank = 0; rank < ranks.count(); ++rank) {
        if (const std::string path = joinPath(joinPath(step, ranks.folderOf(rank)), rankFile); !save.has(path))
            return save.noteMissing(path, fmt::format("it is rank {} of {}", rank, ranks.count()));
    }
}

void checkSave(SaveCheck& save) {
    const std::vector<Part>& parts = save.contents().parts;
    if (const auto rank = std::ranges::find_if(parts, isRankFile); rank != parts.end())
        checkRanks(*rank, save);
    for (const Part& part : parts) {
        if (isTorchDist(part, save.checkpoint()) && !save.has(siblingOf(part, "metadata.json")))
            save.noteMissing(siblingOf(part, "metadata.json"), "it is written last, so the save never finished");
    }
}

/// The keys are flat, and those of the model have no prefix.
void sortFlatKeys(Part& part) {
    for (std::size_t i = 0; i < part.sections.size(); ++i) {
        const std::string_view name = part.document->tensors[i].name;
        if (name.starts_with("optimizer.") || name.starts_with("chained_"))
            part.sections[i] = Section::Optimizer;
        else if (contains(name, "/shard_"))
            part.sections[i] = Section::Other;
    }
}

/// Makes a part of the embedded state, so that it is shown as `common.pt` is.
Part embeddedStateOf(const Part& index) {
    auto state = std::make_shared<Document>();
    state->path = index.document->path;
    state->format = index.document->format;
    state->file = index.document->file;
    state->root = index.document->root[commonKey].at(0);
    state->borrowed = {index.document};
    return {.role = FileRole::State, .document = std::move(state), .isJoined = true, .name = "common_state"};
}

void reviewRank(Part& part, bool hasSiblings, const Checkpoint& checkpoint, Contents& contents) {
    const Value root = part.document->root;
    part.isSlice = hasSiblings || Parallelism(root["args"]).count() > 1 || !root["model1"].isNone();
    const std::string optimizer = siblingOf(part, shardedOptimizerFile);
    if (root["args"]["use_distributed_optimizer"].integer() == 1 && !root["optimizer"].isNone() &&
        checkpoint.isFolder && !hasFile(checkpoint, optimizer) && contents.lackedToResume.empty())
        contents.lackedToResume.emplace_back(relativePath(optimizer, checkpoint.path));
}

void reviewContents(const Checkpoint& checkpoint, Contents& contents) {
    const bool hasSeveralRanks = std::ranges::count_if(contents.parts, isRankFile) > 1;
    std::vector<Part> embedded;
    for (Part& part : contents.parts) {
        if (isRankFile(part))
            reviewRank(part, hasSeveralRanks, checkpoint, contents);
        if (!isTorchDist(part, checkpoint))
            continue;
        sortFlatKeys(part);
        if (!part.document->root[commonKey].at(0).entries().empty())
            embedded.push_back(embeddedStateOf(part));
    }
    std::ranges::move(embedded, std::back_inserter(contents.parts));
}

/// The way from the folder of steps to the log, which still holds after both have moved.
std::string wayToLog(Value arguments) {
    const std::filesystem::path log(arguments["tensorboard_dir"].string());
    const std::filesystem::path steps(arguments["save"].string());
    if (log.empty() || steps.empty())
        return {};
    return log.lexically_normal().lexically_relative(steps.lexically_normal()).string();
}

void readContents(const Contents& contents, Checkpoint& checkpoint) {
    // Which tensors the ranks divide and which they repeat is the model's own secret.
    if (std::ranges::any_of(contents.parts, &Part::isSlice))
        checkpoint.parameters.reset();
    for (const Part& part : contents.parts) {
        if (std::string way = wayToLog(part.document->root["args"]); !way.empty() && !checkpoint.frameworkState)
            checkpoint.frameworkState = std::make_shared<std::string>(std::move(way));
    }
}

std::vector<std::string> findEventFiles(const Framework& self, const Run& run, const Context& context) {
    const std::string steps = folderOfSteps(run);
    std::vector<std::string> folders;
    for (const Checkpoint& row : run.checkpoints) {
        if (row.family == self.name && row.frameworkState)
            folders = {joinPath(steps, *static_cast<const std::string*>(row.frameworkState.get()))};
    }
    const bool liesInItsRun = isOneOf(realName(steps, context), {"checkpoints", "checkpoint", "ckpt", "ckpts"});
    for (const std::string_view name : {"tensorboard", "tensorboard_logs", "tb_logs", "tb"}) {
        folders.push_back(joinPath(steps, name));
        if (liesInItsRun)
            folders.push_back(joinPath(parentPath(steps), name));
    }
    for (const std::string& folder : folders) {
        if (std::vector<std::string> files = eventFilesIn(folder, context); !files.empty())
            return files;
    }
    return {};
}

void complete(const Framework& self, Run& run, const Context& context) {
    completeByTable(self, run, context);
    checkIterationPointer(run, context);
    History history = readLaunches(findEventFiles(self, run, context), context);
    // These repeat the other curves, over another axis.
    std::erase_if(history.curves, [](const auto& named) { return contains(named.first, " vs "); });
    const std::string source = history.source;
    addLogByRule(run, source, std::move(history), Axis::Step, 0);
    if (std::ranges::count(run.metricNames(), "lm loss validation") > 0)
        adoptMonitor(run, "lm loss validation");
}

} // namespace

Framework megatronFramework() {
    Framework megatron{"megatron"};
    megatron.holdsSave = holdsSave;
    megatron.holdsSaveBelow = holdsRankFolders;
    megatron.savesOnlyModels = true;
    megatron.readContents = readContents;
    megatron.complete = complete;
    megatron.repairRecord = repairIterationPointer;
    megatron.recordFiles = iterationPointersOf;

    megatron.isBorrowedFrom = true;
    megatron.files = {{.pattern = rankFile, .role = FileRole::Whole},
                      {.pattern = shardedOptimizerFile, .role = FileRole::Optimizer},
                      {.pattern = "run_config.yaml", .hasSettings = true}};
    megatron.checkSave = checkSave;
    megatron.reviewContents = reviewContents;
    return megatron;
}

} // namespace cairn
