/// NeMo, which adds averages, markers and folder checkpoints to what Lightning saves.
#include "core/base/text.h"
#include "core/frameworks/large/nemo_archives.h"
#include "core/frameworks/launch_logs.h"
#include "core/frameworks/lightning/embedded_record.h"
#include "core/frameworks/lightning/lightning_state.h"
#include "core/frameworks/own_checkpoints.h"
#include "core/frameworks/registry.h"
#include "core/runs/contents/contents.h"
#include "core/runs/scan/by_table.h"
#include "core/runs/scan/claim.h"
#include "core/runs/scan/folder_files.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::string_view errorLog = "nemo_error_log.txt";
constexpr std::string_view averageEnding = "-EMA.ckpt";
constexpr std::string_view markerEnding = "-unfinished";
constexpr std::string_view samplesLabel = "-consumed_samples=";

/// A name that only NeMo gives to something in a folder of checkpoints.
bool isNemosName(std::string_view name) {
    if (name.ends_with(averageEnding) || name.ends_with(markerEnding))
        return contains(name, "=") || contains(name, "last-");
    if (contains(name, samplesLabel))
        return true;
    return (name.ends_with("-last.ckpt") || name.ends_with("-last")) && fitsPattern(name, "*--*=*");
}

bool holdsNemosName(const Folder& folder) {
    return std::ranges::any_of(folder.entries(), isNemosName, &FolderEntry::name);
}

std::string stemOf(const Checkpoint& row) {
    constexpr std::string_view suffix = ".ckpt";
    return row.path.ends_with(suffix) ? row.path.substr(0, row.path.size() - suffix.size()) : row.path;
}

void attachCompanions(Run& run) {
    std::set<std::string> paths;
    for (const Checkpoint& row : run.checkpoints)
        paths.insert(row.path);
    std::set<std::string> attached;
    for (Checkpoint& row : run.checkpoints) {
        for (const auto& [ending, role] :
             {std::pair(averageEnding, FileRole::Whole), {markerEnding, FileRole::Companion}}) {
            std::string path = stemOf(row) + std::string(ending);
            if (!paths.contains(path) || !row.linkTarget.empty() || (row.isFolder && role == FileRole::Whole))
                continue;
            row.files.push_back({path, role});
            attached.insert(std::move(path));
        }
    }
    std::erase_if(run.checkpoints, [&](const Checkpoint& row) { return attached.contains(row.path); });
}

bool claim(const Framework& /*self*/, Folder& folder, Run& run) {
    Folder* inner = folder.subfolder("checkpoints");
    const bool liesBelow = inner != nullptr && (folder.hasFile(errorLog) || holdsNemosName(*inner));
    if (!liesBelow && !holdsNemosName(folder))
        return false;
    if (liesBelow)
        claimCheckpoints(*inner, run);
    claimUsualRun(folder, run);
    attachCompanions(run);
    return !run.checkpoints.empty();
}

/// NeMo 2 saves a folder with the weights and what is needed to build the model.
bool holdsSaveBelow(Folder& folder) {
    const Folder* weights = folder.subfolder("weights");
    return weights != nullptr && (weights->hasFile("common.pt") || weights->hasFileLike("*.distcp")) &&
           (folder.subfolder("context") != nullptr || contains(realName(folder.path(), folder.context()), "="));
}

void reviewContents(const Checkpoint& checkpoint, Contents& contents) {
    reviewArchives(contents);
    if (checkpoint.files.size() > 1 && checkpoint.files.back().path == stemOf(checkpoint) + std::string(markerEnding))
        contents.problems.push_back(
            {checkpoint.path, {ProblemKind::Missing, "the save is marked as unfinished, so NeMo will delete it"}});
    if (checkpoint.isFolder || contents.parts.empty() || !checkpoint.path.ends_with(".ckpt"))
        return;
    const std::string folder = parentPath(checkpoint.path);
    // It makes such folders only for a model that several ranks divide.
    if (fitsPattern(fileName(folder), "mp_rank_#") || fitsPattern(fileName(folder), "tp_rank_#_pp_rank_#")) {
        for (Part& part : contents.parts)
            part.isSlice = true;
    }
    if (checkpoint.path.ends_with(averageEnding))
        return;
    Part& trained = contents.parts.front();
    if (Part& last = contents.parts.back(); last.name.ends_with(averageEnding)) {
        std::ranges::replace(last.sections, Section::Weights, Section::Ema);
        last.use = Use::Average;
        trained.use = Use::Trained;
    } else if (const Value optimizer = trained.document->root["optimizer_states"].at(0);
               !optimizer["ema"].isNone() && !optimizer["every_n_steps"].isNone()) {
        contents.lackedToResume.push_back(std::string(fileName(stemOf(checkpoint))) + std::string(averageEnding));
    }
}

/// Older releases move the events of each earlier launch into a folder such as "run_0".
void addEarlierLaunches(Run& run, const Context& context) {
    std::vector<std::string> files;
    for (const std::string& folder : subfoldersOf(run.home, context)) {
        if (fitsPattern(fileName(folder), "run_#"))
            std::ranges::move(eventFilesIn(folder, context), std::back_inserter(files));
    }
    if (files.empty())
        return;
    std::ranges::move(eventFilesIn(run.home, context), std::back_inserter(files));
    History history = readLaunches(files, context);
    history.curves.insert(run.history->curves.begin(), run.history->curves.end());
    run.setHistory(std::move(history));
}

void mentionLast(Run& run) {
    std::vector<std::string> paths;
    for (const Checkpoint& row : run.checkpoints) {
        if (stemOf(row).ends_with("last") && row.isWholeModel())
            paths.push_back(row.path);
    }
    for (const std::string& path : paths)
        run.mentions.push_back({path, "NeMo's resume", paths.size() == 1 ? MentionRole::Latest : MentionRole::Other});
    if (paths.size() > 1)
        run.notes.emplace_back("NeMo refuses to resume while more than one name ends in \"last\".");
}

/// The count of samples in a name has a decimal point, but is a counter, and tells no models apart.
void joinCountsOfSamples(Run& run) {
    for (Checkpoint& row : run.checkpoints) {
        if (row.isVouchedFor || !row.step || !contains(row.name, samplesLabel))
            continue;
        row.isVouchedFor = true;
        row.training += row.name.substr(0, row.name.find('='));
    }
}

/// Whether the run is NeMo's only for an archive that lies in its folder, which may have been downloaded there.
bool hasOnlyArchives(const Run& run) {
    const auto isOfTraining = [](const Checkpoint& row) {
        return row.family == lightningName || row.isFolder || isNemosName(row.name);
    };
    return std::ranges::any_of(run.checkpoints, isArchive) && std::ranges::none_of(run.checkpoints, isOfTraining);
}

void complete(const Framework& self, Run& run, std::vector<FoundLog>& records, ScanCache& cache,
              const Context& context) {
    mentionArchives(run);
    if (hasOnlyArchives(run)) {
        if (!findOwnCheckpoints(self, run, isArchive, context).empty())
            completeByTable(self, run, context);
        return;
    }
    const Framework& lightning = allFrameworks().named(lightningName);
    lightning.completeInScan(lightning, run, records, cache, context);
    joinCountsOfSamples(run);
    if (realName(run.path, context) == "checkpoints")
        run.home = parentPath(run.path);
    addEarlierLaunches(run, context);
    mentionLast(run);
}

/// Where it finds any folder among its checkpoints, it takes the folders for them, and forgets the files.
bool allowsNoStrayEntry(const std::string& folder, const Context& context) {
    if (std::ranges::any_of(entriesOrNone(folder, context), isNemosName, &FolderEntry::name))
        return true;
    return realName(folder, context) == "checkpoints" && entryInfo(joinPath(parentPath(folder), errorLog), context);
}

} // namespace

Framework nemoFramework() {
    Framework nemo{"nemo"};
    nemo.claim = claim;
    nemo.holdsSaveBelow = holdsSaveBelow;
    nemo.savesOnlyModels = true;
    nemo.completeInScan = complete;
    readArchivesFor(nemo);
    nemo.embedsRecord = embedsRecord;
    nemo.repairEmbeddedRecord = repairEmbeddedRecord;

    // Its files are Lightning's, so its conventions have to hold for those.
    nemo.isBorrowedFrom = true;
    nemo.reviewContents = reviewContents;
    nemo.allowsNoStrayEntry = allowsNoStrayEntry;
    return nemo;
}

} // namespace cairn
