/// SpeechBrain's `CKPT+…` folders, which hold a file for each object and the recipe's scores.
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/frameworks/shared/other_bests.h"
#include "core/frameworks/shared/recorded_order.h"
#include "core/frameworks/shared/side_files.h"
#include "core/frameworks/speechbrain/recipe_files.h"
#include "core/runs/contents/completeness.h"
#include "core/runs/matching/logged_scores.h"
#include "core/runs/ranking/monitor.h"
#include "core/runs/scan/by_table.h"
#include "core/runs/scan/folder.h"
#include "core/runs/scan/folder_files.h"
#include "core/storage/path.h"
#include "core/storage/text_file.h"

#include <algorithm>

namespace cairn {
namespace {

using Rows = std::vector<Checkpoint*>;

constexpr std::string_view frameworkName = "speechbrain";
constexpr std::string_view metaName = "CKPT.yaml";
constexpr std::string_view logName = "train_log.txt";
constexpr std::string_view settingsName = "hyperparams.yaml";
constexpr std::string_view timeKey = "unixtime";
constexpr std::string_view endOfEpochKey = "end-of-epoch";
constexpr std::size_t mostRecipes = 8;

void readMeta(Checkpoint& checkpoint, const std::string& path, const Context& context) {
    for (const Property& property : readYamlFile(path, context)) {
        const auto number = property.number();
        if (const bool* flag = std::get_if<bool>(&property.value))
            checkpoint.numbers[property.name] = *flag ? 1 : 0;
        else if (number && isOneOf(property.name, {timeKey, "epoch", "step", "steps", "optimizer_step"}))
            checkpoint.numbers[property.name] = *number;
        else if (number)
            checkpoint.offerMetric(property.name, *number, MetricSource::Checkpoint);
    }
    // Its loader needs both, and their names sort after those of most scores.
    if (!checkpoint.number(std::string(timeKey)) || !checkpoint.number(std::string(endOfEpochKey)))
        throw Error(ErrorCode::Truncated, "it lacks unixtime or end-of-epoch", path);
}

/// A scheduler's own counts and best loss are not the checkpoint's.
void readSave(Checkpoint& checkpoint, const Context& context) {
    checkpoint.epoch.reset();
    checkpoint.step.reset();
    checkpoint.numbers.clear();
    if (const std::string meta = checkpoint.fileNamed(metaName); !meta.empty())
        readMeta(checkpoint, meta, context);
    for (const std::string_view name : {"counter.ckpt", "epoch_counter.ckpt"}) {
        const std::string path = checkpoint.fileNamed(name);
        const auto epoch =
            path.empty() ? std::nullopt : parseNumber(trimmed(readTextFile(path, limits::yamlBytes, context)));
        if (epoch && isCount(*epoch))
            checkpoint.epoch = epoch;
    }
    const std::string brain = checkpoint.fileNamed("brain.ckpt");
    for (const Property& property : brain.empty() ? Properties() : readYamlFile(brain, context)) {
        if (const auto step = property.number(); step && property.name == "optimizer_step" && isCount(*step))
            checkpoint.step = wholeNumber(*step);
    }
}

void checkSave(SaveCheck& check) {
    if (std::ranges::count(check.checkpoint().files, FileRole::Whole, &CheckpointFile::role) == 0)
        check.noteMissing(joinPath(check.checkpoint().path, "*.ckpt"), "none of its objects is a model");
}

/// The names within each object's file start afresh, so several are told apart as in a `ModuleDict` of them.
void nameObjects(const Checkpoint& checkpoint, Contents& contents) {
    for (const CheckpointFile& file : checkpoint.files) {
        if (fitsPattern(fileName(file.path), "tokenizer*.ckpt"))
            contents.unread.push_back({std::string(fileName(file.path)),
                                       "it is taken for a tokenizer's vocabulary; name the file to read it"});
    }
    if (std::ranges::count_if(contents.parts, [](const Part& part) { return part.holds(Section::Weights); }) < 2)
        return;
    for (Part& part : contents.parts)
        part.exportPrefix = std::string(fileStem(part.name)) + '.';
}

/// The names of the objects that recovery asks for, each with whether it may hold weights.
std::map<std::string, bool> objectsOf(const Checkpoint& save) {
    std::map<std::string, bool> objects;
    for (const CheckpointFile& file : save.files) {
        const std::string name(relativePath(file.path, save.path));
        if (name.ends_with(".ckpt") && !contains(name, "dataloader"))
            objects[name] = file.role == FileRole::Whole;
    }
    return objects;
}

/// The scores are written first, so only its fellows show that a save broke off or lost a file.
void compareObjects(const Rows& oldestFirst) {
    const Checkpoint* whole = nullptr;
    for (Checkpoint* save : oldestFirst) {
        const auto own = objectsOf(*save);
        auto missing = whole != nullptr ? objectsOf(*whole) : own;
        // One that has an object of its own is of another recipe.
        const bool isSubset = std::ranges::all_of(own, [&](const auto& object) { return missing.erase(object.first); });
        if (!isSubset || missing.empty()) {
            whole = save->problem ? whole : save;
            continue;
        }
        const auto weights = std::ranges::find(missing, true, &std::pair<const std::string, bool>::second);
        if (weights != missing.end() && save->parameters < whole->parameters && !save->problem)
            save->problem = {ProblemKind::Missing, weights->first + " is missing, which the saves before it have"};
        noteCannotResume(*save, missing.begin()->first);
    }
}

/// An experiment's folder has a copy of the script that ran it, which is all that says how it ranks its scores.
std::vector<RecipeKey> keysOfRecipe(Run& run, const Context& context) {
    std::vector<RecipeKey> keys;
    std::size_t count = 0;
    for (const FolderEntry& entry : entriesOrNone(run.home, context)) {
        if (entry.type != FileType::Regular || !entry.name.ends_with(".py") || ++count > mostRecipes)
            continue;
        try {
            const std::string code = readTextFile(joinPath(run.home, entry.name), limits::yamlBytes, context);
            std::ranges::move(findRecipeKeys(code), std::back_inserter(keys));
        } catch (const Error& error) {
            run.warnings.emplace_back(error.what());
        }
    }
    return keys;
}

/// A recipe stores only the validation scores that it ranks by, so even a bare `loss` is one.
void chooseMonitor(Run& run, const Context& context) {
    const std::vector<std::string> stored = run.metricNames();
    for (const RecipeKey& key : keysOfRecipe(run, context)) {
        if (std::ranges::count(stored, key.metric) == 0)
            continue;
        run.recordedModes.emplace(key.metric, key.mode);
        if (run.monitor.empty())
            run.monitor = key.metric;
    }
    for (const std::string& metric : stored) {
        if (isOneOf(metric, {"PER", "SER"}))
            run.recordedModes.emplace(metric, Mode::Min);
    }
    if (run.monitor.empty() && stored.size() == 1)
        run.monitor = stored.front();
    if (!run.monitor.empty())
        return;
    adoptLikeliestMonitor(run);
    if (run.monitorBasis == Basis::Labelled)
        run.monitorBasis = Basis::Stored;
}

void addLog(Run& run, Rows saves, const Context& context) {
    const std::string path = fileIn(run.home, logName, context);
    if (path.empty())
        return;
    History history = parseRecipeLog(readTextFile(path, limits::logBytes, context), context);
    history.source = path;
    if (history.curves.empty())
        return;
    // A save within an epoch has that epoch's number, and not its weights.
    std::erase_if(saves, [](const Checkpoint* save) { return save->number(std::string(endOfEpochKey)) != 1; });
    const LogMatch match{Axis::Epoch};
    takeLoggedScores(saves, history, match, run.logs.size());
    run.logs.push_back({.path = path, .match = match});
    if (const Curve* curve = history.find("valid " + run.monitor))
        history.curves.emplace(run.monitor, *curve);
    run.addHistory(std::move(history));
}

void complete(const Framework& self, Run& run, const Context& context) {
    for (const std::string& folder : {parentPath(run.path), run.path}) {
        if (!fileIn(folder, settingsName, context).empty() || !fileIn(folder, logName, context).empty())
            run.home = folder;
    }
    completeByTable(self, run, context);
    const auto timeOf = [](const Checkpoint* save) { return save->number(std::string(timeKey)); };
    Rows saves;
    for (Checkpoint& row : run.checkpoints) {
        if (row.family == frameworkName && timeOf(&row) > 0)
            saves.push_back(&row);
    }
    std::ranges::stable_sort(saves, {}, timeOf);
    compareObjects(saves);
    adoptRecordedOrder(saves);
    chooseMonitor(run, context);
    for (const auto& [metric, mode] : run.recordedModes) {
        if (metric != run.monitor)
            mentionBestBy(run, metric, mode, "the recipe's");
    }
    addLog(run, saves, context);
}

} // namespace

Framework speechBrainFramework() {
    Framework brain{frameworkName};
    brain.saveMarkers = {metaName};
    brain.files = {{.pattern = metaName},
                   {.pattern = "*counter.ckpt"},
                   {.pattern = "brain.ckpt"},
                   {.pattern = "dataloader*.ckpt"},
                   {.pattern = "tokenizer*.ckpt"},
                   {.pattern = "label_encoder*.ckpt"},
                   {.pattern = "*sched*.ckpt", .role = FileRole::State},
                   {.pattern = "*annealing*.ckpt", .role = FileRole::State},
                   {.pattern = "*opt.ckpt", .role = FileRole::Optimizer},
                   {.pattern = "*optimizer*.ckpt", .role = FileRole::Optimizer}};
    brain.stateFile = metaName;
    brain.savesOnlyModels = true;
    brain.savesAnyFiles = true;
    brain.takesTopLevelScores = false;
    brain.settingsFile = settingsName;
    brain.checkSave = checkSave;
    brain.reviewContents = nameObjects;
    brain.readSave = readSave;
    brain.complete = complete;
    return brain;
}

} // namespace cairn
