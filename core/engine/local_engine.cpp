#include "core/engine/local_engine.h"

#include "core/analysis/spectrum.h"
#include "core/base/display.h"
#include "core/base/limits.h"
#include "core/base/secrets.h"
#include "core/engine/held_objects.h"
#include "core/engine/open_documents.h"
#include "core/engine/part_record.h"
#include "core/engine/plain_results.h"
#include "core/formats/python_snippet.h"
#include "core/frameworks/registry.h"
#include "core/ops/choose/unread.h"
#include "core/ops/export/average.h"
#include "core/ops/leaderboard/folder_use.h"
#include "core/ops/prune/prune.h"
#include "core/ops/remove/pinning.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/network.h"
#include "core/storage/path.h"
#include "core/storage/text_file.h"

#include <utility>

namespace cairn {
namespace {

using namespace request;

/// So that a file with millions of tensors is not copied all at once.
constexpr std::size_t mostTensorsInRow = 4096;

template <class Row>
using Send = const std::function<void(Row)>&;

/// Any plan, as the engine holds it.
using HeldPlan = std::function<Applied(bool isPermanent, const Context&)>;

struct HeldSurvey {
    explicit HeldSurvey(const std::string& path) : folder(path), survey(path) {}

    std::string folder;
    PruneSurvey survey;
};

/// Answers one call, with a function for each request.
class Handlers {
public:
    Handlers(HeldObjects& held, OpenDocuments& documents, const Context& context)
        : held_(held), documents_(documents), context_(context) {}

    ScanResult handle(const Scan& asked, Send<std::string> warn) const {
        const Context context = asked.isOnlyShown ? context_.forBrowsing() : context_;
        ScanResult result = scan(asked.paths, allFrameworks(),
                                 {.ranking = asked.ranking, .listsEmptyRuns = asked.listsEmptyRuns}, context);
        for (const Error& error : result.errors)
            warn(error.what());
        for (const RunPtr& run : result.runs)
            std::ranges::for_each(run->warnings, warn);
        return result;
    }

    Leaderboard handle(const RankRuns& asked) const {
        return selectRuns(buildLeaderboard(asked.runs, context_), asked.selection);
    }

    Leaderboard handle(const InspectRuns& asked) const {
        Leaderboard board;
        for (const RunPtr& run : asked.runs)
            board.rows.push_back({run});
        board.warnings = inspectRuns(board.rows, context_.forBrowsing());
        // The front end has the runs, which are far larger than the rest.
        for (LeaderboardRow& row : board.rows)
            row.run = std::make_shared<Run>(Run{.path = row.run->path});
        return board;
    }

    RunChanges handle(const Poll& asked) const { return held_.find<RunWatch>(asked.watch)->poll(context_.silent()); }

    Watching handle(const Watch& asked, Send<RunPtr> send) const {
        const auto watch = std::make_shared<RunWatch>(asked.paths, allFrameworks());
        std::vector<Error> errors = watch->scan(send, context_).errors;
        return {held_.hold(watch), std::move(errors)};
    }

    Nothing handle(const Follow& asked, Send<RunChanges> send) const {
        held_.find<RunWatch>(asked.watch)->follow(send, context_);
    }

    Choice handle(const Choose& asked, Send<std::string> warn) const {
        if (asked.purpose == Purpose::Read)
            return chooseCheckpoint(asked.path, context_, asked.ranking);
        const ScanResult result = handle(Scan{{asked.path}, asked.ranking}, warn);
        if (asked.purpose == Purpose::Show)
            return chooseToShow(result.runs, asked.path, context_);
        requireListed(result);
        if (asked.purpose == Purpose::Resume)
            return chooseResumable(result.runs, asked.path, context_);
        return chooseBest(result.runs, asked.path);
    }

    std::vector<Subject> handle(const ChooseBestSound& asked, Send<std::string> warn) const {
        const ScanResult result = handle(Scan{asked.paths, asked.ranking}, warn);
        requireListed(result);
        std::vector<Subject> subjects;
        for (const Checkpoint* checkpoint : bestSound(result.runs, asked.count, context_)) {
            const auto holdsIt = [&](const RunPtr& run) { return run->find(checkpoint->path) == checkpoint; };
            subjects.push_back({*std::ranges::find_if(result.runs, holdsIt), checkpoint});
        }
        if (const auto remark = subjects.empty() ? std::nullopt : remarkOnRanking(*subjects.front().run))
            warn(*remark);
        return subjects;
    }

    Subject handle(const FindSubject& asked) const { return findSubject(asked.path, context_, asked.ranking); }

    RunPtr handle(const FindDumps& asked) const { return findDumpRun(asked.path, context_); }

    CheckpointDetails handle(const ReadDetails& asked) const {
        const Details details = readDetails(*asked.subject.run, checkpointOf(asked.subject), allFrameworks(), context_);
        documents_.remember(checkpointOf(asked.subject), details.contents);
        return plainDetails(details, asked);
    }

    std::vector<RecordText> handle(const ReadRecords& asked) const {
        constexpr std::size_t longestShown = 100'000;
        const Run& run = *asked.subject.run;
        std::vector<RecordText> records;
        for (const Framework* framework : allFrameworks().conventionsFor(run.layout)) {
            if (framework->recordFiles == nullptr)
                continue;
            for (const std::string& path : framework->recordFiles(run, context_))
                records.push_back(
                    {path, shortened(maskSecrets(readTextFile(path, limits::jsonBytes, context_)), longestShown)});
        }
        return records;
    }

    RawChildren handle(const ReadChildren& asked) const {
        return plainChildren(*documents_.open(asked.file, context_), asked.route);
    }

    std::vector<LocatedProblem> handle(const ListTensors& asked, Send<TensorRows> send) const {
        const Context context = asked.withStatistics ? context_ : context_.forBrowsing();
        return listTensors(asked.path, {asked.withStatistics, asked.match, asked.unpacks}, context,
                           [&](const ListedFile& file) {
                               TensorRows rows{file.document->path, file.document->unread};
                               for (const ListedTensor& listed : file.tensors) {
                                   if (rows.tensors.size() == mostTensorsInRow)
                                       send(std::exchange(rows, {file.document->path}));
                                   rows.tensors.push_back(plainRow(file.document, listed, asked.withPython, context_));
                               }
                               send(std::move(rows));
                           });
    }

    Nothing handle(const ReadGlances& asked, Send<Indexed<Glance>> send) const {
        std::vector<TensorHandle> tensors;
        FullRead read(context_);
        for (const TensorRef& ref : asked.tensors) {
            context_.throwIfStopped();
            const Tensor& tensor = *tensors.emplace_back(documents_.open(ref, context_));
            read.add(ref.file.path, bytesFor(tensor.dtype, tensor.elementCount));
        }
        for (const std::string& path : asked.dumps)
            read.add(path, fileInfo(path, context_).size);
        read.announce();
        const std::size_t count = tensors.size() + asked.dumps.size();
        for (std::size_t i = 0; i < count; ++i) {
            context_.throwIfStopped();
            send({i, i < tensors.size() ? glanceAt(*tensors[i], context_.silent())
                                        : glanceAtDump(asked.dumps[i - tensors.size()], context_.silent())});
            context_.report(i + 1, count);
        }
        return {};
    }

    Nothing handle(const Summarize& asked, Send<TensorSummary> send) const {
        const TensorHandle tensor = documents_.open(asked.source, context_);
        TensorSummary summary{computeStatistics(*tensor, context_)};
        send(summary);
        summary.histogram = computeHistogram(*tensor, summary.statistics, asked.bins, context_);
        send(summary);
        summary.quantiles = computeQuantiles(*tensor, asked.fractions, context_);
        send(summary);
        return {};
    }

    Tile handle(const ReadTile& asked) const {
        const TensorHandle matrix = documents_.open(asked.source, asked.plane, context_);
        return readTile(*matrix, asked.region, asked.size.rows, asked.size.columns, context_);
    }

    std::vector<double> handle(const ReadProfile& asked) const {
        const TensorHandle matrix = documents_.open(asked.source, asked.plane, context_);
        if (asked.profile == Profile::SingularValues)
            return singularValues(*matrix, context_);
        return channelMaxima(*matrix, asked.profile == Profile::RowMaxima ? Along::Rows : Along::Columns, context_);
    }

    std::string handle(const WritePython& asked) const {
        return pythonToLoad(documents_.open(asked.tensor, context_), context_);
    }

    ComparisonReport handle(const Compare& asked) const {
        return plainComparison(compare(asked.a, asked.b, asked.options, context_, asked.namesDifferences), asked);
    }

    Nothing handle(const TakeSnapshots& asked, Send<Indexed<Snapshot>> send) const {
        FullRead read(context_);
        for (const Checkpoint& checkpoint : asked.checkpoints)
            read.add(checkpoint.path, checkpoint.sectionBytes[static_cast<std::size_t>(Section::Weights)]);
        read.announce();
        for (std::size_t i = 0; i < asked.checkpoints.size(); ++i) {
            send({i, takeSnapshot(asked.checkpoints[i], context_.silent())});
            context_.report(i + 1, asked.checkpoints.size());
        }
        return {};
    }

    std::vector<LayerReport> handle(const ReportQuantization& asked) const {
        return reportQuantization(*asked.run, context_);
    }

    std::vector<RunCheck> handle(const Check& asked) const { return checkRuns(asked.runs, context_); }

    std::vector<RunCheck> handle(const CheckShare& asked) const {
        return checkPartOf(asked.runs, asked.part, context_);
    }

    PartialCheck handle(const JoinShares& asked) const {
        std::vector<PartialCheck> parts;
        parts.reserve(asked.paths.size());
        for (const std::string& path : asked.paths)
            parts.push_back(readPart(path, context_));
        if (parts.empty())
            throw Error(ErrorCode::Usage, "there are no parts to join");
        return joinParts(std::move(parts), asked.paths);
    }

    UnpackReport handle(const Unpack& asked, Send<Nothing> sayWaiting) const {
        return unpack(asked.archive, {asked.folder, asked.isDryRun, [&] { sayWaiting({}); }}, context_);
    }

    std::optional<UnpackReport> handle(const UnpackToBrowse& asked) const {
        if (!isRunArchive(asked.path, context_))
            return std::nullopt;
        return unpackToBrowse(asked.path, context_);
    }

    HeldId handle(const StartSurvey& asked) const { return held_.hold(std::make_shared<HeldSurvey>(asked.folder)); }

    PlannedPrune handle(const PlanPrune& asked) const {
        const auto held = held_.find<HeldSurvey>(asked.survey);
        PrunePlan plan = held->survey.plan(asked.rules, context_);
        const bool hasChanges = !plan.transaction.changes.empty();
        const bool hasTrash = capabilitiesOf(held->folder, context_).hasTrash;
        const HeldId id = hold(std::move(plan.transaction));
        return {id, std::move(static_cast<PruneDecisions&>(plan)), hasChanges, hasTrash};
    }

    PlannedRemoval handle(const PlanRemoval& asked) const {
        RemovalPlan plan = planRemoval(asked.paths, context_);
        const bool hasTrash = capabilitiesOf(plan.folder, context_).hasTrash;
        const HeldId id = hold(std::move(plan.transaction));
        return {id, std::move(static_cast<Removals&>(plan)), hasTrash};
    }

    Nothing handle(const Pin& asked) const {
        pin(asked.paths, asked.note, context_);
        return {};
    }

    std::vector<std::string> handle(const Unpin& asked) const { return unpin(asked.paths, context_); }

    StorageUse handle(const MeasureStorage& asked) const {
        StorageUse use{.trash = plainTrash(trashUnder(asked.paths))};
        for (const std::string& path : asked.paths) {
            const FolderUse own = measureFolder(path, context_.forBrowsing());
            use.bytes += own.bytes;
            if (!own.warning.empty())
                use.warnings.push_back(own.warning);
        }
        if (!asked.paths.empty() && capabilitiesOf(asked.paths.front(), context_).writesInPlace)
            use.freeBytes = freeBytes(asked.paths.front());
        return use;
    }

    PlannedRepair handle(const PlanRepair& asked) const {
        RepairPlan plan = planRepair(asked.folder, context_, asked.ranking);
        return {hold(std::move(plan.transaction)), std::move(plan.repairs), std::move(plan.warnings)};
    }

    ExportOffer handle(const OfferExport& asked) const { return offerExport(checkpointOf(asked.subject), context_); }

    PlannedOutput handle(const PlanExport& asked) const {
        return hold(planExport(checkpointOf(asked.subject), asked.options, context_), asked.overwrites);
    }

    PlannedOutput handle(const PlanResave& asked) const {
        return hold(planResave(checkpointOf(asked.subject), asked.options, context_), asked.overwrites);
    }

    PlannedOutput handle(const PlanAverage& asked) const {
        std::vector<const Checkpoint*> checkpoints;
        checkpoints.reserve(asked.subjects.size());
        for (const Subject& subject : asked.subjects)
            checkpoints.push_back(&checkpointOf(subject));
        return hold(planAverage(checkpoints, asked.options, context_), asked.overwrites);
    }

    PlannedPurge handle(const PlanPurge& asked) const {
        const std::vector<TrashEntry> entries = trashUnder(asked.paths);
        const HeldId id = held_.hold(std::make_shared<HeldPlan>([entries](bool, const Context& context) {
            return Applied{.bytesPurged = bytesIn(purgeOnly(entries, context))};
        }));
        return {id, plainTrash(entries)};
    }

    Applied handle(const Apply& asked) const {
        return (*held_.take<HeldPlan>(asked.plan))(asked.isPermanent, context_);
    }

    Trash handle(const Purge& asked) const {
        return plainTrash(asked.isDryRun ? listTrash(asked.folder, context_) : purge(asked.folder, context_));
    }

    std::optional<UndoReport> handle(const Undo& asked) const {
        return asked.isDryRun ? previewUndo(asked.folder, context_) : undo(asked.folder, context_);
    }

    std::optional<TrashedChange> handle(const FindNextUndo& asked) const {
        const std::vector<TrashEntry> entries = trashUnder(asked.paths);
        const TrashEntry* next = nextToUndo(entries);
        return next != nullptr ? std::optional(plainChange(*next)) : std::nullopt;
    }

    std::optional<UndoReport> handle(const UndoChange& asked) const { return undoOnly(asked.change, context_); }

    std::string handle(const FindTrashAbove& asked) const {
        const std::vector<ChangeFolder> above = changesAbove(asked.folder, context_);
        return above.empty() ? "" : above.front().root;
    }

private:
    static const Checkpoint& checkpointOf(const Subject& subject) {
        if (subject.checkpoint == nullptr)
            throw Error(ErrorCode::Usage, "this needs a checkpoint, and not a dump folder", subject.path());
        return *subject.checkpoint;
    }

    HeldId hold(Transaction transaction) const {
        return held_.hold(
            std::make_shared<HeldPlan>([changes = std::move(transaction)](bool isPermanent, const Context& context) {
                return Applied{
                    {.change = isPermanent ? carryOutPermanently(changes, context) : carryOut(changes, context)}};
            }));
    }

    PlannedOutput hold(OutputPlan plan, bool overwrites) const {
        requireWritable(plan, overwrites, context_);
        PlannedOutput planned = plainOutput(plan);
        planned.plan =
            held_.hold(std::make_shared<HeldPlan>([output = std::move(plan), overwrites](bool, const Context& context) {
                return Applied{writeOutput(output, overwrites, context)};
            }));
        return planned;
    }

    /// Oldest first, and each change once.
    std::vector<TrashEntry> trashUnder(const std::vector<std::string>& paths) const {
        std::vector<TrashEntry> entries;
        std::set<std::string> seen;
        for (const std::string& path : paths) {
            const std::string folder = fileInfo(path, context_).type == FileType::Folder ? path : parentPath(path);
            for (TrashEntry& entry : listTrash(folder, context_)) {
                if (seen.insert(entry.folder.path()).second)
                    entries.push_back(std::move(entry));
            }
        }
        std::ranges::stable_sort(entries, {}, [](const TrashEntry& entry) { return entry.journal.timeNs; });
        return entries;
    }

    HeldObjects& held_;
    OpenDocuments& documents_;
    const Context& context_;
};

template <class Request>
void dispatch(const Handlers& handlers, Call<Request>& call) {
    if constexpr (requires { handlers.handle(call.request); }) {
        call.result = handlers.handle(call.request);
    } else {
        std::mutex oneAtATime;
        call.result = handlers.handle(call.request, [&](typename Call<Request>::Row row) {
            const std::lock_guard lock(oneAtATime);
            if (call.onRow)
                call.onRow(std::move(row));
        });
    }
}

} // namespace

LocalEngine::LocalEngine()
    : remotes_(makeRemotes()), held_(std::make_unique<HeldObjects>()), documents_(std::make_unique<OpenDocuments>()) {}

LocalEngine::~LocalEngine() = default;

void LocalEngine::drop(HeldId id) noexcept {
    held_->release(id);
}

void LocalEngine::answer(AnyCall call, const Context& context) {
    const Context job = withRemotes(context, remotes_);
    const Handlers handlers(*held_, *documents_, job);
    std::visit([&](auto* typed) { dispatch(handlers, *typed); }, call);
}

} // namespace cairn
