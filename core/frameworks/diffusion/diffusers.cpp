/// The checkpoints of diffusers' training scripts, and its pipelines.
#include "core/base/text.h"
#include "core/document/json_value.h"
#include "core/frameworks/accelerate.h"
#include "core/frameworks/launch_logs.h"
#include "core/runs/contents/completeness.h"
#include "core/runs/matching/logged_scores.h"
#include "core/runs/scan/by_table.h"
#include "core/runs/scan/folder.h"
#include "core/runs/scan/folder_files.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::string_view pipelineIndex = "model_index.json";
constexpr std::string_view averageSuffix = "_ema";

bool isLoraFile(std::string_view name) {
    return isOneOf(name, {"pytorch_lora_weights.safetensors", "pytorch_lora_weights.bin"});
}

bool holdsComponent(const Folder& folder) {
    const auto isWeights = [](const FolderEntry& file) { return file.name.starts_with("diffusion_pytorch_model"); };
    return std::ranges::any_of(folder.entries(), [&](const FolderEntry& entry) {
        return entry.type == FileType::Folder &&
               std::ranges::any_of(entriesOrNone(folder.pathOf(entry.name), folder.context()), isWeights);
    });
}

bool holdsSave(const Folder& folder) {
    const bool mayBeSave =
        fitsPattern(realName(folder.path(), folder.context()), "checkpoint-#") || folder.hasFile("random_states_0.pkl");
    if (!mayBeSave || folder.hasFile("trainer_state.json"))
        return false;
    return folder.anyFile(isLoraFile) || holdsComponent(folder);
}

/// The index has a library and a class for each component, and two nulls for one that was left out.
std::vector<std::string> componentsIn(const std::string& index, const Context& context) {
    const DocumentPtr document = readJsonFile(index, context);
    std::vector<std::string> names;
    for (const Entry& entry : document->root.entries()) {
        if (entry.value.items().size() == 2 && !entry.value.at(1).string().empty())
            names.emplace_back(entry.key.string());
    }
    return names;
}

bool isComponent(const Folder& parent, std::string_view name) {
    if (name.starts_with("checkpoint") || fileInfo(parent.pathOf(pipelineIndex), parent.context()).size == 0)
        return false;
    try {
        return std::ranges::count(componentsIn(parent.pathOf(pipelineIndex), parent.context()), name) > 0;
    } catch (const Error&) {
        // The check of the pipeline reports its index.
        return fileInfo(joinPath(parent.pathOf(name), "config.json"), parent.context()).type == FileType::Regular;
    }
}

using FileCounts = std::map<std::string, std::size_t>;

void checkComponent(const std::string& folder, const FileCounts& fileCounts, SaveCheck& save) {
    const std::string configuration = joinPath(folder, "config.json");
    const auto isWeights = [&](const CheckpointFile& file) {
        return file.path.starts_with(joinPath(folder, "diffusion_pytorch_model"));
    };
    if (save.has(configuration) && fileCounts.at(folder) == 1)
        save.noteMissing(folder, "its folder has no weights");
    else if (!save.has(configuration) && std::ranges::any_of(save.checkpoint().files, isWeights))
        save.noteMissing(configuration, "the component cannot be loaded without it");
}

/// Whether accelerate has written the model itself, as it does for DeepSpeed and where a script does not stop it.
bool hasOwnCopy(const Checkpoint& checkpoint) {
    return std::ranges::any_of(checkpoint.files, [](const CheckpointFile& file) {
        const bool holdsModel = file.role == FileRole::Weights || file.role == FileRole::Whole;
        return holdsModel && !fileName(file.path).starts_with("diffusion_pytorch_model");
    });
}

/// A script that resumes loads each component, and an average only in addition to its model.
void checkStep(const FileCounts& fileCounts, SaveCheck& save) {
    for (const auto& [folder, count] : fileCounts) {
        if (parentPath(folder) != save.checkpoint().path)
            continue;
        checkComponent(folder, fileCounts, save);
        if (!folder.ends_with(averageSuffix))
            continue;
        const std::string model = folder.substr(0, folder.size() - averageSuffix.size());
        if (!fileCounts.contains(model) && !linkTarget(model) && !hasOwnCopy(save.checkpoint()))
            save.noteMissing(model, "only its average is there");
    }
}

void checkPipeline(const std::string& index, const FileCounts& fileCounts, SaveCheck& save) {
    const Checkpoint& pipeline = save.checkpoint();
    try {
        for (const std::string& name : componentsIn(index, save.context())) {
            const std::string folder = joinPath(pipeline.path, name);
            // People remove these two, and load the pipeline without them. A link to a shared component is not walked.
            if (isOneOf(name, {"safety_checker", "feature_extractor"}) || linkTarget(folder))
                continue;
            if (!fileCounts.contains(folder))
                save.noteMissing(folder, "model_index.json lists it");
            else
                checkComponent(folder, fileCounts, save);
        }
    } catch (const Error& error) {
        save.contents().problems.push_back({index, Problem::from(error)});
    }
}

void checkSave(SaveCheck& save) {
    FileCounts fileCounts;
    for (const CheckpointFile& file : save.checkpoint().files)
        ++fileCounts[parentPath(file.path)];
    if (const std::string index = save.checkpoint().fileNamed(pipelineIndex); !index.empty())
        checkPipeline(index, fileCounts, save);
    else
        checkStep(fileCounts, save);
}

/// The subfolder that a file lies in, or "".
std::string folderOf(const Part& part) {
    const std::size_t slash = part.name.find('/');
    return slash == std::string::npos ? "" : part.name.substr(0, slash);
}

std::string componentOf(const Part& part) {
    std::string folder = folderOf(part);
    if (folder.ends_with(averageSuffix))
        folder.resize(folder.size() - averageSuffix.size());
    return folder;
}

/// The scripts copy the average into the model before they write the pipeline.
void shipAverages(Contents& contents) {
    std::set<std::string> averaged;
    for (Part& part : contents.parts) {
        if (contains(part.name, ".non_ema."))
            std::ranges::replace(part.sections, Section::Ema, Section::Weights);
        if (folderOf(part).ends_with(averageSuffix) && part.holds(Section::Ema)) {
            part.use = Use::Average;
            averaged.insert(componentOf(part));
        }
    }
    for (Part& part : contents.parts) {
        if (averaged.contains(folderOf(part)))
            part.use = Use::Trained;
    }
}

/// accelerate also writes the whole model where a script does not stop it, frozen weights and all.
void setAsideOwnCopies(Contents& contents) {
    const bool hasLora = std::ranges::any_of(contents.parts, isLoraFile, &Part::name);
    const bool hasComponent = std::ranges::any_of(
        contents.parts, [](const Part& part) { return !folderOf(part).empty() && part.role == FileRole::Weights; });
    for (Part& part : contents.parts) {
        const bool isCopy = hasLora ? !isLoraFile(part.name) : hasComponent && folderOf(part).empty();
        if (isCopy && (part.role == FileRole::Weights || part.role == FileRole::Whole))
            part.use = Use::Aside;
    }
}

/// Two components may well have tensors of the same name.
void nameComponents(Contents& contents) {
    std::set<std::string> components;
    for (const Part& part : contents.parts) {
        if (part.role == FileRole::Weights && part.use != Use::Aside)
            components.insert(componentOf(part));
    }
    for (Part& part : contents.parts) {
        if (components.size() > 1 && !componentOf(part).empty())
            part.exportPrefix = componentOf(part) + '.';
    }
}

void noteFilesToResume(const Checkpoint& checkpoint, Contents& contents) {
    const auto lacks = [&](std::string_view name) { return checkpoint.fileNamed(name).empty(); };
    // DeepSpeed and FSDP keep the optimizer in files of their own.
    const bool hasOptimizer = std::ranges::any_of(contents.parts, [](const Part& part) {
        return part.role == FileRole::Optimizer || part.holds(Section::Optimizer);
    });
    if (!hasOptimizer && lacks(pipelineIndex))
        contents.lackedToResume.emplace_back("optimizer.bin");
    else if (!lacks("optimizer.bin") && lacks("scheduler.bin"))
        contents.lackedToResume.emplace_back("scheduler.bin");
}

void reviewContents(const Checkpoint& checkpoint, Contents& contents) {
    if (!checkpoint.isFolder)
        return;
    shipAverages(contents);
    setAsideOwnCopies(contents);
    nameComponents(contents);
    noteFilesToResume(checkpoint, contents);
}

/// accelerate logs into a folder that is named after the project. With two of them, either may be this run's.
std::string findLogFolder(const std::string& output, const Context& context) {
    std::vector<std::string> projects = subfoldersOf(joinPath(output, "logs"), context);
    std::erase_if(projects, [&](const std::string& folder) { return eventFilesIn(folder, context).empty(); });
    return projects.size() == 1 ? projects.front() : "";
}

/// Each launch leaves its arguments in a folder that is named after its time.
std::string findSettings(const std::string& logFolder, const Context& context) {
    std::vector<std::string> launches = subfoldersOf(logFolder, context);
    std::ranges::reverse(launches);
    for (const std::string& launch : launches) {
        if (std::string path = joinPath(launch, "hparams.yml"); fileInfo(path, context).type == FileType::Regular)
            return path;
    }
    return {};
}

/// The last step, where the log shows that training reached it. Only then is the final model known to be of that step.
std::optional<std::int64_t> finalStepOf(const History& history, const std::string& settingsFile,
                                        const Context& context) {
    if (settingsFile.empty())
        return std::nullopt;
    const Properties settings = readSettingsFile(settingsFile, context);
    const auto planned = std::ranges::find(settings, "max_train_steps", &Property::name);
    for (const auto& [name, curve] : history.curves) {
        if (planned != settings.end() && planned->number() == static_cast<double>(curve.back().step))
            return curve.back().step;
    }
    return std::nullopt;
}

void readLog(const std::string& output, Run& run, const Context& context) {
    const std::string folder = findLogFolder(output, context);
    if (folder.empty())
        return;
    History history = readLaunches(eventFilesIn(folder, context), context);
    run.hyperparameterFile = findSettings(folder, context);
    try {
        const auto finalStep = finalStepOf(history, run.hyperparameterFile, context);
        for (Checkpoint& row : run.checkpoints) {
            if (row.step || !finalStep || (row.path != output && !isLoraFile(row.name)))
                continue;
            row.step = finalStep;
            // A pipeline has more tensors than the saves before it, but is no model from elsewhere.
            row.isVouchedFor = row.isFolder;
        }
    } catch (const Error& error) {
        run.warnings.emplace_back(error.what());
    }
    const std::string source = history.source;
    addLogByRule(run, source, std::move(history), Axis::Step, 0);
}

/// The scripts take the text between the first two dashes of every such name for a number.
void noteStrayNames(const std::string& output, Run& run, const Context& context) {
    for (const FolderEntry& entry : entriesOrNone(output, context)) {
        const std::vector<std::string_view> parts = split(entry.name, '-');
        if (entry.name.starts_with("checkpoint") && (parts.size() < 2 || !parseInteger(parts[1])))
            run.notes.push_back("The script fails on the name " + entry.name + " when it looks for its latest save.");
    }
}

void complete(const Framework& self, Run& run, const Context& context) {
    completeByTable(self, run, context);
    takeStepsFromFolderNames(run);
    const auto step = std::ranges::find_if(run.checkpoints, [&](const Checkpoint& row) {
        return row.isFolder && row.path != run.path && row.name.starts_with("checkpoint-");
    });
    const bool hasSteps = step != run.checkpoints.end();
    const std::string output = hasSteps ? parentPath(step->path) : run.path;
    readLog(output, run, context);
    if (hasSteps)
        noteStrayNames(output, run, context);
}

} // namespace

Framework diffusersFramework() {
    Framework diffusers{"diffusers"};
    diffusers.holdsSave = holdsSave;
    diffusers.holdsPublishedModel = [](const Folder& folder) { return folder.hasFile(pipelineIndex); };
    diffusers.savesOnlyModels = true;
    diffusers.complete = complete;
    diffusers.files = {{.pattern = pipelineIndex},
                       {.pattern = "pytorch_lora_weights", .role = FileRole::Weights, .isStem = true},
                       {.pattern = "model.*16.safetensors", .role = FileRole::Weights},
                       {.pattern = "pytorch_model.*16.bin", .role = FileRole::Weights}};
    diffusers.isPartOfModel = isComponent;
    diffusers.checkSave = checkSave;
    diffusers.reviewContents = reviewContents;
    return diffusers;
}

} // namespace cairn
