/// Everything that can be asked of an engine. Each request names its `Result`, and its `Row` if it lists any.
#pragma once

#include "core/engine/results.h"
#include "core/ops/check/check_parts.h"
#include "core/ops/choose/choose.h"
#include "core/ops/compare/timeline.h"
#include "core/ops/export/export.h"
#include "core/ops/export/resave.h"
#include "core/ops/leaderboard/selection.h"
#include "core/ops/quant/quant_report.h"
#include "core/ops/ship/export_offer.h"
#include "core/ops/tensors/glance.h"
#include "core/ops/unpack/unpack.h"
#include "core/runs/scan/watch.h"

namespace cairn::request {

/// Finds and reads the runs below the paths. The rows say what could not be read.
struct Scan {
    using Result = ScanResult;
    using Row = std::string;
    std::vector<std::string> paths;
    RankOptions ranking;
    bool isOnlyShown = false;    ///< Nothing is decided by the result, so a remote's index may answer.
    bool listsEmptyRuns = false; ///< Those that have a log, and no checkpoint.
};

/// The leaderboard of the runs that a scan has found.
struct RankRuns {
    using Result = Leaderboard;
    std::vector<RunPtr> runs;
    RunSelection selection;
};

/// The rows of `inspectRuns`, for a front end that arranges the leaderboard itself.
struct InspectRuns {
    using Result = Leaderboard;
    std::vector<RunPtr> runs;
};

/// Scans for showing. A large run comes several times, with `isComplete` set on the last.
struct Watch {
    using Result = Watching;
    using Row = RunPtr;
    std::vector<std::string> paths;
};

/// Reports what changes after a `Watch`, until the call is stopped.
struct Follow {
    using Result = Nothing;
    using Row = RunChanges;
    HeldId watch = 0;
};

/// Looks for changes once, and at once. It must not overlap a `Follow` of the same watch.
struct Poll {
    using Result = RunChanges;
    HeldId watch = 0;
};

enum class Purpose : std::uint8_t { Best, Resume, Show, Read };

/// Picks one checkpoint at or below a path. The rows are those of `Scan`.
struct Choose {
    using Result = Choice;
    using Row = std::string;
    std::string path;
    RankOptions ranking;
    Purpose purpose = Purpose::Read;
};

/// The best of one run that prove sound when read in full. The rows are those of `Scan`.
struct ChooseBestSound {
    using Result = std::vector<Subject>;
    using Row = std::string;
    std::vector<std::string> paths;
    RankOptions ranking;
    std::size_t count = 0;
};

/// One side of a comparison: a checkpoint, or a dump folder.
struct FindSubject {
    using Result = Subject;
    std::string path;
    RankOptions ranking;
};

struct FindDumps {
    using Result = RunPtr;
    std::string path;
};

struct ReadDetails {
    using Result = CheckpointDetails;
    Subject subject;
    bool listsTensors = true;
    std::size_t treeDepth = 0; ///< How many levels below each file's root to open.
};

/// The text of the files in which a run lists its best checkpoints, with secrets masked.
struct ReadRecords {
    using Result = std::vector<RecordText>;
    Subject subject;
};

/// One level of a file's tree.
struct ReadChildren {
    using Result = RawChildren;
    FileRef file;
    std::vector<std::size_t> route; ///< The position of the child to take at each level, from the root down.
};

/// Lists the tensors of a file, or of all that lies below a folder. The result is what could not be read.
struct ListTensors {
    using Result = std::vector<LocatedProblem>;
    using Row = TensorRows;
    std::string path;
    std::string match; ///< A glob on their names, or empty for all.
    bool withStatistics = false;
    bool withPython = false;
    bool unpacks = false; ///< Packed weights are listed as the tensors that they stand for.
};

/// The rows' indices run through the tensors, and then through the dumps.
struct ReadGlances {
    using Result = Nothing;
    using Row = Indexed<Glance>;
    std::vector<TensorRef> tensors;
    std::vector<std::string> dumps;
};

/// Each row has one more part of the summary filled in, since each part takes a pass of its own.
struct Summarize {
    using Result = Nothing;
    using Row = TensorSummary;
    TensorSource source;
    std::size_t bins = 0;
    std::vector<double> fractions; ///< Of the quantiles.
};

/// The values of a region, shrunk to at most this size. A region that fits comes value for value.
struct ReadTile {
    using Result = Tile;
    TensorSource source;
    Plane plane;
    Region region;
    MatrixShape size;
};

enum class Profile : std::uint8_t { RowMaxima, ColumnMaxima, SingularValues };

struct ReadProfile {
    using Result = std::vector<double>;
    TensorSource source;
    Plane plane;
    Profile profile = Profile::RowMaxima;
};

/// The Python that loads one tensor.
struct WritePython {
    using Result = std::string;
    TensorRef tensor;
};

struct Compare {
    using Result = ComparisonReport;
    Subject a;
    Subject b;
    CompareOptions options;
    bool namesDifferences = false;
};

/// The statistics of each checkpoint's layers, for a timeline.
struct TakeSnapshots {
    using Result = Nothing;
    using Row = Indexed<Snapshot>;
    std::vector<Checkpoint> checkpoints;
};

struct ReportQuantization {
    using Result = std::vector<LayerReport>;
    RunPtr run;
};

struct Check {
    using Result = std::vector<RunCheck>;
    std::vector<RunPtr> runs;
};

/// One task's share of a check. Every run is listed, with the verdicts of that share.
struct CheckShare {
    using Result = std::vector<RunCheck>;
    std::vector<RunPtr> runs;
    CheckPart part;
};

/// Joins the shares that the tasks printed into these files.
struct JoinShares {
    using Result = PartialCheck;
    std::vector<std::string> paths;
};

/// A row says that another process is extracting the archive, and that this call waits for it.
struct Unpack {
    using Result = UnpackReport;
    std::string archive;
    std::string folder;
    bool isDryRun = false;
};

/// Extracts a run's archive to wherever it can be browsed. Nothing for any other path.
struct UnpackToBrowse {
    using Result = std::optional<UnpackReport>;
    std::string path;
};

/// A survey remembers what it has read, so that a second plan from it is quick. It is for one call at a time.
struct StartSurvey {
    using Result = HeldId;
    std::string folder;
};

struct PlanPrune {
    using Result = PlannedPrune;
    HeldId survey = 0;
    PruneRules rules;
};

struct PlanRemoval {
    using Result = PlannedRemoval;
    std::vector<std::string> paths;
};

struct Pin {
    using Result = Nothing;
    std::vector<std::string> paths;
    std::string note;
};

/// The result is the paths that had a pin.
struct Unpin {
    using Result = std::vector<std::string>;
    std::vector<std::string> paths;
};

/// All that lies at and below the paths.
struct MeasureStorage {
    using Result = StorageUse;
    std::vector<std::string> paths;
};

struct PlanRepair {
    using Result = PlannedRepair;
    std::string folder;
    RankOptions ranking;
};

struct OfferExport {
    using Result = ExportOffer;
    Subject subject;
};

struct PlanExport {
    using Result = PlannedOutput;
    Subject subject;
    ExportOptions options;
    bool overwrites = false;
};

struct PlanResave {
    using Result = PlannedOutput;
    Subject subject;
    ResaveOptions options;
    bool overwrites = false;
};

struct PlanAverage {
    using Result = PlannedOutput;
    std::vector<Subject> subjects;
    ExportOptions options;
    bool overwrites = false;
};

/// Plans to delete what is in the trash now, and nothing that joins it later. A file stands for its folder.
struct PlanPurge {
    using Result = PlannedPurge;
    std::vector<std::string> paths;
};

/// Carries out a plan, which the engine then no longer holds.
struct Apply {
    using Result = Applied;
    HeldId plan = 0;
    bool isPermanent = false; ///< A prune or a removal then uses no trash.
};

/// Empties the trash under a folder.
struct Purge {
    using Result = Trash;
    std::string folder;
    bool isDryRun = false;
};

/// Reverses the next change under a folder, if there is one.
struct Undo {
    using Result = std::optional<UndoReport>;
    std::string folder;
    bool isDryRun = false;
};

/// The change that is next to be undone under any of the paths. A file stands for its folder.
struct FindNextUndo {
    using Result = std::optional<TrashedChange>;
    std::vector<std::string> paths;
};

/// Reverses this change and no other. Nothing where it has left the trash.
struct UndoChange {
    using Result = std::optional<UndoReport>;
    ChangeId change;
};

/// The nearest folder above this one that has a trash, or "".
struct FindTrashAbove {
    using Result = std::string;
    std::string folder;
};

/// `Into` with every request as its arguments.
template <template <class...> class Into>
using All =
    Into<Scan, RankRuns, InspectRuns, Watch, Follow, Poll, PlanRemoval, Pin, Unpin, MeasureStorage, Choose,
         ChooseBestSound, FindSubject, FindDumps, ReadDetails, ReadRecords, ReadChildren, ListTensors, ReadGlances,
         Summarize, ReadTile, ReadProfile, WritePython, Compare, TakeSnapshots, ReportQuantization, Check, CheckShare,
         JoinShares, Unpack, UnpackToBrowse, StartSurvey, PlanPrune, PlanRepair, OfferExport, PlanExport, PlanResave,
         PlanAverage, PlanPurge, Apply, Purge, Undo, FindNextUndo, UndoChange, FindTrashAbove>;

} // namespace cairn::request
