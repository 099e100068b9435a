/// All that Cairn knows of one trainer, as a table of names and keys with hooks for what a table cannot say.
#pragma once

#include "core/base/context.h"
#include "core/runs/contents/adapter_summary.h"
#include "core/runs/logs/log_columns.h"
#include "core/runs/run.h"

namespace cairn {

class Folder;
class SaveCheck;
class ScanCache;
class SourceCache;
struct FoundLog;
struct Contents;
struct NamedTensor;
struct Tracker;

/// A pattern fits a whole name. In it, `*` stands for any text and `#` for a whole number.
using Patterns = std::vector<std::string_view>;
using Names = std::vector<std::string_view>;

/// What the files of a certain name are to their checkpoint.
struct FileRule {
    std::string_view pattern;
    FileRole role = FileRole::Companion;
    bool isStem = false;       ///< The pattern is only a stem, to which a number and a suffix such as ".pt" are added.
    bool hasCounters = false;  ///< A side file whose top-level numbers are the checkpoint's own.
    bool hasSettings = false;  ///< All that it holds are hyperparameters.
    bool lacksWeights = false; ///< It may hold anything but the model.
    bool isOfOneRank = false;  ///< Each rank writes one, and the weights are joined from them.
    bool isRankShare = false;  ///< Its share of the weights cannot be told from its share of the optimizer.
};

/// Gives the value under a key the name by which Cairn shows it.
struct NamedKey {
    std::string_view key;
    std::string_view name;
};

struct PointerFile {
    std::string_view name;
    MentionRole role;
};

/// For files that hold an average of the weights, which is the model to ship, beside the weights that train on. Where
/// a file of the trainer's has the average alone, that counts as its weights.
struct ShippedAverage {
    std::string_view key;
    std::string_view trainedKey;
    std::string_view bookkeepingKey;
    /// For a trainer that ships its average only under some settings.
    bool (*isShipped)(Value root) = nullptr;
};

/// Weights that are of use only on top of a base model, which their settings name.
struct Adapter {
    Names weightFiles;
    std::string_view settingsFile;
    std::string_view baseKey;
    /// Nothing for a checkpoint that holds no adapter.
    std::optional<AdapterSummary> (*summarize)(const Contents& contents, const Context& context) = nullptr;
};

/// The file that a trainer opens for inference: one of its checkpoints, with one set of weights and no training state.
struct NativeFile {
    std::string_view weightsKey;
    Names trainingKeys;
    bool keepsKeys = false; ///< It looks for those keys all the same, so they stay with None under them.
    /// Changes whatever else tells a finished model from one in training.
    void (*finish)(Value root) = nullptr;
};

/// A folder of downloads that every program on the machine relies on.
struct SharedCache {
    std::string_view name;
    std::string_view whyUntouchable; ///< Follows the name in a refusal.
    bool (*isItsFolder)(const std::string& folder, const Context& context) = nullptr;
};

/// New text for a file that lists checkpoints.
struct RecordEdit {
    std::string path;
    std::string text;
    std::string description;
};

using CheckpointTest = std::function<bool(const Checkpoint&)>;

/// Everything but the name may be left as it is. docs/adding-a-trainer.md has an example, and says when each hook is
/// called. Hooks run on several threads at once, and may throw `Error`.
struct Framework {
    std::string_view name; ///< As listings show it.

    // Recognising a run.

    Patterns runMarkers;         ///< A folder that has a file for each of these is one of its runs.
    Names checkpointFolders;     ///< Below a run's folder, where its checkpoints may lie too.
    bool takesAnyFolder = false; ///< It gets the runs that no other framework does.
    /// Takes a run's entries from a folder, going by names alone, and says whether it did. A run that this hook takes
    /// is the framework's whatever its files hold. The default is `claimByTable`.
    bool (*claim)(const Framework& self, Folder& folder, Run& run) = nullptr;

    // Recognising a checkpoint.

    Names documentKeys; ///< It wrote any file that has all of these at its top level.
    /// In place of `documentKeys`.
    bool (*wrote)(const Document& document) = nullptr;
    Patterns saveMarkers; ///< A folder that has a file for any of these is one checkpoint.
    /// In place of `saveMarkers`.
    bool (*holdsSave)(const Folder& folder) = nullptr;
    Patterns saveFolderNames; ///< Such a folder is one checkpoint as soon as its writing has begun.
    /// Whether a folder that has no framework's markers is one checkpoint all the same.
    bool (*holdsSaveBelow)(Folder& folder) = nullptr;
    /// Whether the folder is a finished model without any training state.
    bool (*holdsPublishedModel)(const Folder& folder) = nullptr;
    /// Files that go with a checkpoint file. The `*` of each pattern is that file's name without its suffix.
    std::vector<FileRule> companions;

    // Reading its own checkpoints. A key is a dotted path into one of the files, or into the `stateFile`.

    std::string_view epochKey;
    std::string_view stepKey;
    std::vector<NamedKey> scoreKeys;
    Patterns neededToResume;         ///< A checkpoint that lacks a file for one of these cannot resume.
    bool savesOnlyModels = false;    ///< Its checkpoints hold a model, whatever their tensors are called.
    bool savesAnyFiles = false;      ///< The user fills its folder checkpoints, so none lacks a file of weights.
    bool takesTopLevelScores = true; ///< A top-level number with a name such as `val_acc` is a score.
    SaveTraits traits;
    /// What its other hooks will need of a file that it wrote. It becomes `Checkpoint::frameworkState`.
    std::shared_ptr<const void> (*readState)(Value root, std::string_view ownName, SourceCache& cache) = nullptr;
    /// The hyperparameters in a file that it wrote, where `settingsKeys` cannot reach them.
    Properties (*readSettings)(Value root) = nullptr;
    /// For a framework that saves weights and optimizer state side by side in one flat list.
    Section (*sectionInFlatFile)(const NamedTensor& named) = nullptr;
    std::optional<NativeFile> nativeFile; ///< Without one, its checkpoints only lose their optimizers.
    /// The optimizer and its settings, for a file that does not keep them as PyTorch does.
    std::optional<Properties> (*describeOptimizer)(const Document& document, SourceCache& cache) = nullptr;
    /// Adds what its keys cannot say, from the opened files of a checkpoint.
    void (*readContents)(const Contents& contents, Checkpoint& checkpoint) = nullptr;

    // Reading its own runs. Files are named relative to the run's folder.

    std::vector<std::string> namePatterns; ///< What the numbers in names mean, as in "net_{epoch}.pt".
    std::string_view settingsFile;         ///< The hyperparameters, as YAML or JSON.
    Names logFiles;                        ///< As `readLogs` takes them.
    LogColumns logColumns;
    std::optional<Axis> logMatchedBy; ///< The counter that finds a checkpoint's scores in the log, if one does.
    int logOffset = 0;                ///< What to add to a checkpoint's counter to get the log's.
    std::string_view monitor;
    std::optional<Mode> mode;
    std::vector<PointerFile> pointerFiles; ///< Text files that name a checkpoint, which a prune then keeps.
    Names runFiles;     ///< Written once for a run and never into a checkpoint, but needed to resume from one.
    Names savesThrough; ///< The frameworks that may write its checkpoints for it.
    /// Runs that lie side by side in folders of such names are used together, so none is better than another.
    Patterns ensembleFolders;
    /// Adds what names, logs and records say, once the checkpoints are read. The default is `completeByTable`.
    void (*complete)(const Framework& self, Run& run, const Context& context) = nullptr;
    /// In place of `complete`, for a framework that needs more of the scan. `records` are those of the trackers: it may
    /// make the run's own `Tie::Named`, and remove those of other runs. `cache` reads a file once that concerns many
    /// runs.
    void (*completeInScan)(const Framework& self, Run& run, std::vector<FoundLog>& records, ScanCache& cache,
                           const Context& context) = nullptr;
    /// For a folder that has logs and no checkpoints, which is the run's `path` and `home`. Where the logs are the
    /// trainer's, gives the run its true folder, its curves and its monitor, and says so.
    bool (*completeEmpty)(const Framework& self, Run& run, const Context& context) = nullptr;
    /// Adds what the run's own files say to the training state that is shown for each checkpoint.
    void (*describeRun)(const Run& run, Properties& state, const Context& context) = nullptr;

    // Repairing its own runs, after a move or a deletion by hand. Each gives nothing where all is well.

    std::optional<RecordEdit> (*repairRecord)(const std::string& path, const Run& run,
                                              const Context& context) = nullptr;
    /// For a run that has none of the `recordFiles`.
    std::optional<RecordEdit> (*createRecord)(const Run& run, const Context& context) = nullptr;
    bool (*embedsRecord)(const Checkpoint& checkpoint) = nullptr;
    /// Corrects the record within the document of such a checkpoint, and describes the change.
    std::optional<std::string> (*repairEmbeddedRecord)(Document& document, const Checkpoint& checkpoint, const Run& run,
                                                       const Context& context) = nullptr;

    // Its conventions.

    /// Other programs use its files and keys too, so its conventions hold for every checkpoint and not only its own.
    bool isBorrowedFrom = false;
    std::vector<FileRule> files; ///< Those of a folder checkpoint, beyond usual names such as "optimizer.pt".
    std::string_view stateFile;  ///< The JSON or YAML file that a folder checkpoint has once, at its top.
    Patterns modelParallelFiles; ///< Each has one rank's slices of the weights, which only the model can join.
    std::optional<ShippedAverage> shippedAverage;
    std::string_view callbacksKey; ///< Holds the states of callbacks, which are not part of the model.
    Names spareKeys;               ///< These hold further copies of weights.
    Names settingsKeys;            ///< These hold hyperparameters.
    Names classKeys;               ///< The trainer calls the value of each as a class.
    std::string_view partitionKey; ///< In a file that has it, weights are empty by design.
    std::vector<NamedKey> versionKeys;
    std::string_view recordName;   ///< Of a file that lists checkpoints, which is therefore no pointer.
    bool needsAllOnRecord = false; ///< It cannot resume once any checkpoint that this file lists is gone.
    /// Whether a subfolder is part of the model whose files lie in `parent`.
    bool (*isPartOfModel)(const Folder& parent, std::string_view subfolder) = nullptr;
    /// Notes the files that a folder checkpoint lacks.
    void (*checkSave)(SaveCheck& check) = nullptr;
    /// Corrects what the general rules made of a checkpoint's opened files: their sections, uses and problems.
    void (*reviewContents)(const Checkpoint& checkpoint, Contents& contents) = nullptr;
    /// Adds what a checkpoint's side files say, once the rest of it is read.
    void (*readSave)(Checkpoint& checkpoint, const Context& context) = nullptr;
    /// The paths of a run's files that list its checkpoints.
    std::vector<std::string> (*recordFiles)(const Run& run, const Context& context) = nullptr;
    /// The text of such a file after a prune. Nothing where it stays as it is.
    std::optional<std::string> (*recordWithout)(const std::string& path, const Run& run,
                                                const CheckpointTest& isRemoved, const Context& context) = nullptr;

    // What holds anywhere on the disk.

    const Tracker* tracker = nullptr;
    std::optional<Adapter> adapter;
    std::optional<SharedCache> sharedCache;
    Names logFolders;   ///< Such a folder is no part of a model that lies beside it.
    Names labelFillers; ///< As `Run::labelFillers`.
    /// Whether the trainer would fail on an entry that it did not put in the folder, so that no trash may lie there.
    bool (*allowsNoStrayEntry)(const std::string& folder, const Context& context) = nullptr;
};

} // namespace cairn
