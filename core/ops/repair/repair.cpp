#include "core/ops/repair/repair.h"

#include "core/base/text.h"
#include "core/formats/read_document.h"
#include "core/frameworks/registry.h"
#include "core/ops/export/editing.h"
#include "core/ops/journal/change_folder.h"
#include "core/ops/prune/links.h"
#include "core/runs/scan/folder.h"
#include "core/runs/scan/scan.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/path.h"

#include <filesystem>

namespace cairn {
namespace {

class RepairPlanner {
public:
    RepairPlanner(const std::string& folder, const Context& context) : context_(context) {
        plan.transaction = {folder, "repair", {}, {}};
    }

    void add(const RunPtr& run) {
        for (const Checkpoint& checkpoint : run->checkpoints)
            tolerate([&] { repairLink(checkpoint, *run); });
        const Framework& framework = allFrameworks().named(run->layout);
        if (framework.recordFiles != nullptr)
            repairRecordFiles(framework, *run);
        if (framework.embedsRecord != nullptr && framework.repairEmbeddedRecord != nullptr)
            repairEmbeddedRecords(framework, run);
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
            return absolutePath(link.linkTarget, context_);
        const std::string& root = plan.transaction.root;
        if (!dangles)
            return canonicalPath(link.path, context_).starts_with(joinPath(canonicalPath(root, context_), ""))
                       ? canonicalPath(link.path, context_)
                       : "";
        if (std::string relocated = relocatedTarget(link.path, root, context_); !relocated.empty())
            return relocated;
        // A folder that is not there may only be unmounted.
        const std::string text = linkTarget(link.path).value_or("");
        if (text.starts_with('/') && fileInfo(parentPath(text), context_).type == FileType::Missing)
            throw Error(ErrorCode::DanglingLink, "it leads to a folder that is not there", link.path);
        const std::string_view stem = fileStem(link.name);
        const Checkpoint* meant = nullptr;
        if (stem == "best" && !doubtOfRanking(run))
            meant = bestOf(run);
        else if (isOneOf(stem, {"last", "latest"}))
            meant = latestOf(run);
        if (meant == nullptr)
            throw Error(ErrorCode::DanglingLink, "nothing in the run is what this link stood for", link.path);
        return absolutePath(meant->path, context_);
    }

    void repairLink(const Checkpoint& link, const Run& run) {
        const std::string text = linkTarget(link.path).value_or("");
        const bool dangles = !text.empty() && fileInfo(link.path, context_).type == FileType::Missing;
        const std::string target = dangles || text.starts_with('/') ? intendedTarget(link, run, dangles) : "";
        if (target.empty())
            return;
        const std::string relative =
            std::filesystem::path(target).lexically_relative(canonicalPath(parentPath(link.path), context_)).string();
        addChange({Stamp(link.path, context_),
                   [relative](const std::string& staged, const Context&) { createLink(relative, staged); }},
                  "link to " + relative + " in place of " + text);
    }

    void repairRecordFiles(const Framework& framework, const Run& run) {
        const std::vector<std::string> files = framework.recordFiles(run, context_);
        if (files.empty() && framework.createRecord != nullptr) {
            tolerate([&] {
                if (const auto edit = framework.createRecord(run, context_))
                    addChange(writingOf(edit->text, Stamp(edit->path, context_)), edit->description);
            });
        }
        if (framework.repairRecord == nullptr)
            return;
        for (const std::string& path : files) {
            tolerate([&] {
                Stamp stamp(path, context_);
                if (const auto edit = framework.repairRecord(path, run, context_))
                    addChange(writingOf(edit->text, std::move(stamp)), edit->description);
            });
        }
    }

    /// Older checkpoints of a healthy run also list files that were rotated out since. So nothing is rewritten unless
    /// the newest record is wrong.
    void repairEmbeddedRecords(const Framework& framework, const RunPtr& run) {
        std::vector<const Checkpoint*> rows;
        for (const Checkpoint& row : run->checkpoints) {
            if (row.status() == Status::Ok && framework.embedsRecord(row) && !row.isFolder && !linkTarget(row.path))
                rows.push_back(&row);
        }
        // The first of two callbacks to save at a step records a file that the second then rotates out.
        const auto isNewestAndRight = [&](const Checkpoint* row) {
            bool isRight = true;
            const bool isNewest = row->step == rows.back()->step && row->generation == rows.back()->generation;
            if (isNewest)
                tolerate([&] {
                    isRight = !framework.repairEmbeddedRecord(*readEditableDocument(row->path, context_), *row, *run,
                                                              context_);
                });
            return isNewest && isRight;
        };
        if (std::ranges::any_of(rows, isNewestAndRight))
            return;
        for (const Checkpoint* row : rows)
            tolerate([&] { repairEmbeddedRecord(framework, *row, run); });
    }

    void repairEmbeddedRecord(const Framework& framework, const Checkpoint& checkpoint, const RunPtr& run) {
        Stamp stamp(checkpoint.path, context_);
        const auto document = openForRewriting(checkpoint.path, context_);
        const auto description = framework.repairEmbeddedRecord(*document, checkpoint, *run, context_);
        if (!description)
            return;
        requireChecksums(*document, context_);
        const auto stage = [run, &framework, &checkpoint](const std::string& staged, const Context& context) {
            const auto fresh = openForRewriting(checkpoint.path, context);
            framework.repairEmbeddedRecord(*fresh, checkpoint, *run, context);
            blueprintOf(*fresh, context).write(staged, context);
            readDocument(staged, context);
        };
        addChange({std::move(stamp), stage}, "in its record, " + *description);
    }

    const Context& context_;
};

} // namespace

RepairPlan planRepair(const std::string& folder, const Context& context, const RankOptions& options) {
    if (!capabilitiesOf(folder, context).hasTrash)
        throw Error(ErrorCode::Usage, "only a folder on this machine can be repaired, since a remote has no trash",
                    folder);
    if (fileInfo(folder, context).type == FileType::Regular)
        throw Error(ErrorCode::Usage, "not a folder; give the folder that holds the run", folder);
    const ScanResult result = scan(folder, allFrameworks(), {.ranking = options, .recallsChecks = false}, context);
    RepairPlanner planner(folder, context);
    for (const Error& error : result.errors)
        planner.plan.warnings.emplace_back(error.what());
    for (const RunPtr& run : result.runs)
        planner.add(run);
    return std::move(planner.plan);
}

} // namespace cairn
