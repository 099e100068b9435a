/// The engine's answers, where the core's own structs hold documents or closures and so cannot cross.
#pragma once

#include "core/analysis/histogram.h"
#include "core/engine/tensor_info.h"
#include "core/ops/compare/compare.h"
#include "core/ops/export/output_plan.h"
#include "core/ops/journal/reversal.h"
#include "core/ops/prune/prune_plan.h"
#include "core/ops/remove/removal.h"
#include "core/ops/repair/repair.h"

namespace cairn {

/// Names a plan, a survey or a watch that the engine holds.
using HeldId = std::uint64_t;

/// The result of a call that has none, and the row of one that lists nothing.
struct Nothing {};

/// What was found for the item at this position in the request.
template <class Found>
struct Indexed {
    std::size_t index = 0;
    Found found;
};

struct Watching {
    HeldId watch = 0;
    std::vector<Error> errors; ///< Paths that are not there, and folders that could not be listed.
};

/// One value of a file, with its secrets masked.
struct RawNode {
    std::string name;
    std::string summary;
    std::string type;
    bool hasChildren = false;
    bool isAncestor = false; ///< It refers back to a value above it.
    bool isOpened = false;   ///< `children` lists what is below it.
    std::vector<RawNode> children;
};

struct RawChildren {
    std::vector<RawNode> nodes;
    std::size_t omitted = 0;
};

struct OpenedTensor {
    TensorInfo info;
    Section section = Section::Other;
    std::size_t view = 0; ///< Equal for the tensors of a checkpoint that are tied.
};

struct OpenedFile {
    FileRef file;
    std::vector<OpenedTensor> tensors;
    RawNode root;
    bool isCutShort = false; ///< The tree has more nodes than are listed, down to the depth that was asked for.
};

/// What is shown of one checkpoint beyond its row.
struct CheckpointDetails {
    std::vector<OpenedFile> files;
    bool hasProblems = false;
    Properties trainState;
    Properties hyperparameters;
    std::optional<AdapterSummary> adapter;
    SectionBytes sectionBytes{};
    std::vector<std::string> warnings;
};

struct RecordText {
    std::string path;
    std::string text;
};

struct TensorRow {
    TensorInfo info;
    StatisticsResult result; ///< Empty unless statistics were asked for.
    std::string python;
    std::string whyNoPython;
};

/// Some or all of the tensors of one file.
struct TensorRows {
    std::string path;
    std::vector<UnreadTensor> unread;
    std::vector<TensorRow> tensors;
};

struct TensorSummary {
    Statistics statistics;
    Histogram histogram;
    std::vector<double> quantiles;
};

struct ComparedTensor {
    std::string name;
    Agreement agreement = Agreement::Changed;
    DifferenceResult result;
    std::string remark;
    std::optional<ShownTensor> difference; ///< B - A, where that was asked for and can be worked out.
};

struct ComparisonReport {
    std::vector<ComparedTensor> tensors; ///< The worst first, and those that are the same last.
    std::size_t differing = 0;
    std::vector<SettingChange> hyperparameters;
    std::vector<std::string> notes;
    std::vector<LocatedProblem> problems;
    bool isComplete = false; ///< Every file and tensor could be read.
    std::string summary;
};

struct PlannedPrune {
    HeldId plan = 0;
    PruneDecisions decisions;
    bool hasChanges = false;
    bool hasTrash = false; ///< Without one, the plan can only be applied permanently.
};

struct PlannedRemoval {
    HeldId plan = 0;
    Removals removals;
    bool hasTrash = false;
};

struct PlannedRepair {
    HeldId plan = 0;
    std::vector<Repair> repairs;
    std::vector<std::string> warnings;
};

struct PlannedFile {
    std::string path;
    std::uint64_t bytes = 0;
};

struct PlannedOutput {
    HeldId plan = 0;
    std::vector<PlannedFile> files;
    std::vector<PlanLine> lines;
    std::vector<Note> notes;
    std::size_t tensorCount = 0;
    std::uint64_t bytes = 0;
    std::string summary;
    std::string path;                ///< Of the first file, or of the folder that the files make up.
    std::string trashRoot;           ///< Where the originals go, if the files replace them.
    std::vector<std::string> inputs; ///< The files that it reads.
};

struct TrashedStep {
    StepKind kind = StepKind::Remove;
    std::string path;
};

struct TrashedChange {
    ChangeId id;
    std::string summary;
    std::vector<TrashedStep> steps;
};

/// Changes in the trash, oldest first.
struct Trash {
    std::vector<TrashedChange> changes;
    std::uint64_t bytes = 0;
};

struct StorageUse {
    std::uint64_t bytes = 0; ///< With the trash.
    std::optional<std::uint64_t> freeBytes;
    Trash trash;
    std::vector<std::string> warnings; ///< Why `bytes` is too low.
};

struct PlannedPurge {
    HeldId plan = 0;
    Trash trash;
};

struct Applied {
    OutputReport report; ///< Its `change` is what undoes any kind of plan.
    std::uint64_t bytesPurged = 0;
};

} // namespace cairn
