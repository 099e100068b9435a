/// verl, whose steps have a folder for each role, and in it three files for each rank.
#include "core/base/text.h"
#include "core/frameworks/large/iteration_pointer.h"
#include "core/frameworks/large/verl_log.h"
#include "core/frameworks/registry.h"
#include "core/runs/contents/completeness.h"
#include "core/runs/scan/by_table.h"
#include "core/runs/scan/folder.h"
#include "core/runs/scan/folder_files.h"
#include "core/runs/scan/run_home.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <algorithm>

namespace cairn {
namespace {

constexpr std::string_view modelFiles = "model_world_size_#_rank_#.pt";
constexpr std::string_view criticFolder = "critic/";

bool holdsSave(const Folder& folder) {
    if (!fitsPattern(realName(folder.path(), folder.context()), "global_step_#"))
        return folder.hasFileLike(modelFiles);
    const auto isRole = [](const FolderEntry& entry) {
        return entry.type == FileType::Folder && isOneOf(entry.name, {"actor", "critic", "dist_ckpt"});
    };
    return folder.hasFile("data.pt") || folder.hasFileLike("*_world_size_#_rank_#.pt") ||
           std::ranges::any_of(folder.entries(), isRole);
}

/// Its rotation removes only the roles' folders, each by a limit of its own.
bool isHusk(const Checkpoint& checkpoint) {
    return !checkpoint.fileNamed("data.pt").empty() &&
           std::ranges::all_of(checkpoint.files, [&](const CheckpointFile& file) {
               const std::string_view name = relativePath(file.path, checkpoint.path);
               return name == "data.pt" || name.starts_with(criticFolder);
           });
}

/// Of a name such as "optim_world_size_8_rank_3.pt", and else 0.
std::int64_t worldSizeIn(std::string_view name) {
    constexpr std::string_view label = "_world_size_";
    if (!fitsPattern(name, "*_world_size_#_rank_#.pt"))
        return 0;
    const std::string_view rest = name.substr(name.rfind(label) + label.size());
    return parseInteger(rest.substr(0, rest.find('_'))).value_or(0);
}

/// The files that the ranks of one role saved.
struct Ranks {
    std::string folder;
    std::int64_t count;

    /// The path of the first rank's file of that kind which is not there, or "".
    std::string firstMissing(std::string_view kind, const SaveCheck& save) const {
        for (std::int64_t rank = 0; rank < count; ++rank) {
            std::string path = joinPath(folder, fmt::format("{}_world_size_{}_rank_{}.pt", kind, count, rank));
            if (!save.has(path))
                return path;
        }
        return {};
    }
    auto operator<=>(const Ranks&) const = default;
};

void checkRanks(SaveCheck& save) {
    const Checkpoint& checkpoint = save.checkpoint();
    if (isHusk(checkpoint))
        return;
    // Each kind of file can be switched off, so only a kind that is there in part shows a loss.
    std::map<Ranks, bool> hasModel;
    for (const CheckpointFile& file : checkpoint.files) {
        if (const std::int64_t count = worldSizeIn(fileName(file.path)); count > 0)
            hasModel[{parentPath(file.path), count}] |= fitsPattern(fileName(file.path), modelFiles);
    }
    for (const auto& [ranks, isModelSaved] : hasModel) {
        const std::string model = ranks.firstMissing("model", save);
        if (isModelSaved && !model.empty())
            save.noteMissing(model, fmt::format("the weights are split among {} ranks", ranks.count));
        for (const std::string& path :
             {model, ranks.firstMissing("optim", save), ranks.firstMissing("extra_state", save)}) {
            if (!path.empty())
                save.contents().lackedToResume.emplace_back(relativePath(path, checkpoint.path));
        }
    }
}

/// A role can hold its model in several forms. The one that loads anywhere comes first.
enum class Form : std::uint8_t { Hub, Adapter, Ranks, NotTheActor };

Form formOf(const Part& part) {
    if (part.name.starts_with(criticFolder))
        return Form::NotTheActor;
    const std::string folder = parentPath(part.name);
    if (fileName(folder) == "huggingface")
        return Form::Hub;
    return fileName(folder) == "lora_adapter" ? Form::Adapter : Form::Ranks;
}

void reviewContents(const Checkpoint& checkpoint, Contents& contents) {
    if (isHusk(checkpoint))
        contents.problems.clear();
    std::erase_if(contents.problems, [](const LocatedProblem& found) {
        return found.problem.kind == ProblemKind::Ungathered && worldSizeIn(fileName(found.path)) > 1;
    });
    Form shipped = Form::Ranks;
    for (const Part& part : contents.parts) {
        if (part.holds(Section::Weights))
            shipped = std::min(shipped, formOf(part));
    }
    for (Part& part : contents.parts) {
        part.isSlice = part.isSlice || worldSizeIn(fileName(part.name)) > 1;
        if (formOf(part) != shipped)
            part.use = Use::Aside;
    }
}

void readContents(const Contents& contents, Checkpoint& checkpoint) {
    if (isHusk(checkpoint)) {
        checkpoint.holds = Holding::Data;
        checkpoint.parameters.reset();
        checkpoint.resumable = false;
        return;
    }
    const auto isSliceOfModel = [](const Part& part) {
        return part.isSlice && part.use == Use::Model && part.role == FileRole::Weights;
    };
    if (std::ranges::any_of(contents.parts, isSliceOfModel))
        checkpoint.parameters.reset();
}

/// Only the other steps tell that the training has a critic.
void requireCritics(Run& run) {
    const auto hasCritic = [](const Checkpoint& row) {
        return std::ranges::any_of(row.files, [&](const CheckpointFile& file) {
            return relativePath(file.path, row.path).starts_with(criticFolder);
        });
    };
    if (std::ranges::none_of(run.checkpoints, hasCritic))
        return;
    for (Checkpoint& row : run.checkpoints) {
        if (row.resumable && row.isFolder && !hasCritic(row)) {
            row.resumable = false;
            row.notes.emplace_back("critic is missing, so it cannot resume training.");
        }
    }
}

void complete(const Framework& self, Run& run, const Context& context) {
    completeByTable(self, run, context);
    requireCritics(run);
    if (std::ranges::any_of(run.checkpoints, isHusk))
        run.notes.emplace_back("The steps that hold no model are what verl's own rotation leaves behind.");
    checkIterationPointer(run, context);
    addVerlLog(folderOfSteps(run), run, context);
    findSettingsFile(run, allFrameworks(), context);
}

} // namespace

Framework verlFramework() {
    Framework verl{"verl"};
    verl.holdsSave = holdsSave;
    verl.savesOnlyModels = true;
    verl.readContents = readContents;
    verl.complete = complete;
    verl.repairRecord = repairIterationPointer;
    verl.recordFiles = iterationPointersOf;
    verl.files = {{.pattern = modelFiles, .role = FileRole::Weights},
                  {.pattern = "optim_world_size_#_rank_#.pt", .role = FileRole::Optimizer},
                  {.pattern = "extra_state_world_size_#_rank_#.pt", .role = FileRole::State},
                  {.pattern = "data", .role = FileRole::State, .isStem = true}};
    verl.checkSave = checkRanks;
    verl.reviewContents = reviewContents;
    return verl;
}

} // namespace cairn
