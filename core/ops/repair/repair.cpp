#include "core/ops/repair/repair.h"

#include "core/base/display.h"
#include "core/base/text.h"
#include "core/frameworks/lightning/lightning_state.h"
#include "core/ops/export/editing.h"
#include "core/ops/journal/change_folder.h"
#include "core/ops/prune/links.h"
#include "core/ops/repair/best_k_file.h"
#include "core/ops/repair/embedded_record.h"
#include "core/runs/ranking/best_k.h"
#include "core/runs/scan/scan.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/path.h"
#include "core/storage/rclone/address.h"

#include <cmath>
#include <filesystem>

namespace cairn {
namespace {

std::string describe(std::size_t ghosts, bool hasMoved) {
    const std::string dropped = ghosts > 0 ? "drop " + formatCount(ghosts, "missing file") : "";
    return dropped + (!hasMoved ? "" : ghosts > 0 ? ", and point the rest here" : "point its paths here");
}

class RepairPlanner {
public:
    RepairPlanner(const std::string& folder, const Context& context) : context_(context) {
        plan.transaction = {folder, "repair", {}, {}};
    }

    void add(const RunPtr& run) {
        for (const Checkpoint& checkpoint : run->checkpoints)
            tolerate([&] { repairLink(checkpoint, *run); });
        if (run->layout != "lightning")
            return;
        const std::vector<std::string> files = bestKFilesOf(*run);
        for (const std::string& path : files)
            tolerate([&] { repairYaml(path, *run); });
        if (files.empty())
            tolerate([&] { createYaml(*run); });
        repairEmbeddedRecords(run);
    }

    RepairPlan plan;

private:
    void tolerate(const std::function<void()>& action) {
        context_.throwIfStopped();
        try {
            action();
        } catch (const Error& error) {
            plan.warnings.push_back(std::string(error.what()) + "; it is left as it is");
        }
    }

    void addChange(Change change, std::string description) {
        const std::string& root = plan.transaction.root;
        const std::string path = change.target.path();
        if (!path.starts_with(joinPath(root, "")))
            throw Error(ErrorCode::Denied, "it lies outside " + root, path);
        requireInside(root, std::string(relativePath(path, root)));
        plan.repairs.push_back({path, std::move(description)});
        plan.transaction.changes.push_back(std::move(change));
    }

    /// A link whose file is gone stands for what its name says.
    std::string intendedTarget(const Checkpoint& link, const Run& run, bool dangles) const {
        if (!link.linkTarget.empty())
            return absolutePath(link.linkTarget);
        const std::string& root = plan.transaction.root;
        if (!dangles)
            return canonicalPath(link.path).starts_with(joinPath(canonicalPath(root), "")) ? canonicalPath(link.path)
                                                                                           : "";
        if (std::string relocated = relocatedTarget(link.path, root); !relocated.empty())
            return relocated;
        // A folder that is not there may only be unmounted.
        const std::string text = linkTarget(link.path).value_or("");
        if (text.starts_with('/') && fileInfo(parentPath(text)).type == FileType::Missing)
            throw Error(ErrorCode::DanglingLink, "it leads to a folder that is not there", link.path);
        const std::string_view stem = fileStem(link.name);
        const Checkpoint* meant = stem == "best" && !doubtOfRanking(run) ? bestOf(run)
                                  : isOneOf(stem, {"last", "latest"})    ? latestOf(run)
                                                                         : nullptr;
        if (meant == nullptr)
            throw Error(ErrorCode::DanglingLink, "nothing in the run is what this link stood for", link.path);
        return absolutePath(meant->path);
    }

    void repairLink(const Checkpoint& link, const Run& run) {
        const std::string text = linkTarget(link.path).value_or("");
        const bool dangles = !text.empty() && fileInfo(link.path).type == FileType::Missing;
        const std::string target = dangles || text.starts_with('/') ? intendedTarget(link, run, dangles) : "";
        if (target.empty())
            return;
        const std::string relative =
            std::filesystem::path(target).lexically_relative(canonicalPath(parentPath(link.path))).string();
        addChange(
            {Stamp(link.path), [relative](const std::string& staged, const Context&) { createLink(relative, staged); }},
            "link to " + relative + " in place of " + text);
    }

    void repairYaml(const std::string& path, const Run& run) {
        Stamp stamp(path);
        const RecordedNames names(run);
        const BestKScores recorded = readBestKFile(path);
        BestKScores scores;
        bool hasMoved = false;
        for (const auto& [name, score] : recorded) {
            if (const Checkpoint* checkpoint = names.resolve(name)) {
                scores.emplace_back(absolutePath(checkpoint->path), score);
                hasMoved = hasMoved || scores.back().first != name;
            }
        }
        if (hasMoved || scores.size() < recorded.size())
            addChange(writeBestKFile(std::move(stamp), scores), describe(recorded.size() - scores.size(), hasMoved));
    }

    /// Of what the checkpoints' record lists, or else of everything that has a score.
    void createYaml(const Run& run) {
        if (run.monitorBasis == Basis::Guessed)
            return;
        BestKScores scores;
        std::string folder;
        for (const Checkpoint& checkpoint : run.checkpoints) {
            const auto score = checkpoint.score(run.monitor);
            const bool isListed = std::ranges::any_of(run.bestK, [&](const BestKEntry& entry) {
                return entry.path == checkpoint.path && entry.state == RecordState::Present &&
                       entry.monitor == run.monitor;
            });
            if (!score || checkpoint.status() != Status::Ok ||
                (run.bestK.empty() ? isRollingName(checkpoint.name) : !isListed))
                continue;
            scores.emplace_back(absolutePath(checkpoint.path), *score);
            folder = checkpoint.path.substr(0, checkpoint.path.size() - checkpoint.name.size());
        }
        if (!scores.empty())
            addChange(writeBestKFile(Stamp(joinPath(folder, "best_k_models.yaml")), scores),
                      "write it, with " + formatCount(scores.size(), "score") + " of " + run.monitor);
    }

    /// Older checkpoints of a healthy run also list files that were rotated out since. So nothing is rewritten unless
    /// the newest record is wrong.
    void repairEmbeddedRecords(const RunPtr& run) {
        std::vector<const Checkpoint*> rows;
        for (const Checkpoint& row : run->checkpoints) {
            if (row.status() == Status::Ok && row.lightning && !row.lightning->callbacks.empty() && !row.isFolder &&
                !linkTarget(row.path))
                rows.push_back(&row);
        }
        // The first of two callbacks to save at a step records a file that the second then rotates out.
        const auto isNewestAndRight = [&](const Checkpoint* row) {
            bool isRight = true;
            const bool isNewest = row->step == rows.back()->step && row->generation == rows.back()->generation;
            if (isNewest)
                tolerate([&] { isRight = !correctEmbeddedRecord(*readEditableDocument(row->path), *row, *run); });
            return isNewest && isRight;
        };
        if (std::ranges::any_of(rows, isNewestAndRight))
            return;
        for (const Checkpoint* row : rows)
            tolerate([&] { repairEmbeddedRecord(*row, run); });
    }

    void repairEmbeddedRecord(const Checkpoint& checkpoint, const RunPtr& run) {
        Stamp stamp(checkpoint.path);
        const auto document = openForRewriting(checkpoint.path);
        const RecordCorrections corrections = correctEmbeddedRecord(*document, checkpoint, *run);
        if (!corrections)
            return;
        requireChecksums(*document, context_);
        const auto stage = [run, &checkpoint](const std::string& staged, const Context& context) {
            const auto fresh = openForRewriting(checkpoint.path);
            correctEmbeddedRecord(*fresh, checkpoint, *run);
            blueprintOf(*fresh).write(staged, context);
            readDocument(staged);
        };
        addChange({std::move(stamp), stage}, "in its record, " + describe(corrections.ghosts, corrections.hasMoved));
    }

    const Context& context_;
};

} // namespace

RepairPlan planRepair(const std::string& folder, const Context& context, const RankOptions& options) {
    if (isRemote(folder))
        throw Error(ErrorCode::Usage, "only a folder on this machine can be repaired, since a remote has no trash",
                    folder);
    if (fileInfo(folder).type == FileType::Regular)
        throw Error(ErrorCode::Usage, "not a folder; give the folder that holds the run", folder);
    const ScanResult result = scan(folder, {options}, context);
    RepairPlanner planner(folder, context);
    for (const Error& error : result.errors)
        planner.plan.warnings.emplace_back(error.what());
    for (const RunPtr& run : result.runs)
        planner.add(run);
    return std::move(planner.plan);
}

} // namespace cairn
