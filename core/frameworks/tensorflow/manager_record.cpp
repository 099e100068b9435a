#include "core/frameworks/tensorflow/manager_record.h"

#include "core/base/text.h"
#include "core/formats/tensorflow/bundle.h"
#include "core/frameworks/shared/side_files.h"
#include "core/frameworks/tensorflow/state_file.h"
#include "core/runs/order.h"
#include "core/storage/path.h"
#include "core/storage/text_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

namespace cairn {
namespace {

using Save = CheckpointState::Save;

constexpr std::uint64_t largestState = 16 * limits::mebibyte;

std::string prefixOf(const Checkpoint& row) {
    return std::string(fileStem(row.path));
}

/// A `checkpoint` file, with the bundles in its folder.
class StateFile {
public:
    StateFile(std::string path, const Run& run, const Context& context)
        : path_(std::move(path)), run_(run), context_(context) {
        for (const Checkpoint& row : run.checkpoints) {
            if (isBundle(row) && parentPath(row.path) == parentPath(path_))
                rows_.emplace(prefixOf(row), &row);
        }
    }

    CheckpointState read() const try {
        return parseCheckpointState(readTextFile(path_, largestState, context_));
    } catch (const Error& error) {
        throw error.at(path_);
    }

    const std::map<std::string, const Checkpoint*>& rows() const { return rows_; }

    /// An absolute path leads to where the run was before it was moved or copied, so the name alone counts.
    const Checkpoint* rowOf(std::string_view recorded) const {
        const std::string path = portablePath(recorded);
        const auto found = rows_.find(std::string(fileName(path)));
        const bool isInOtherFolder = !isAbsolute(path) && exists(path) && !leadsHere(path);
        return found == rows_.end() || isInOtherFolder ? nullptr : found->second;
    }

    /// What lies in a bucket cannot be looked at, and so is taken to be there.
    bool exists(const std::string& recorded) const {
        return contains(recorded, "://") ||
               fileInfo(reached(recorded).append(bundle::indexSuffix), context_).type != FileType::Missing;
    }

    bool leadsHere(const std::string& recorded) const {
        return canonicalPath(parentPath(reached(recorded)), context_) == canonicalPath(parentPath(path_), context_);
    }

    /// The last of the listed saves that is whole, or else the folder's latest where that is beyond doubt.
    const Checkpoint* newestLeft(const CheckpointState& state, const CheckpointTest& isRemoved) const {
        const auto isUsable = [&](const Checkpoint* row) {
            return row != nullptr && row->isWholeModel() && !row->failedCheck() && !isRemoved(*row);
        };
        for (auto save = state.saves.rbegin(); save != state.saves.rend(); ++save) {
            if (isUsable(rowOf(save->path)))
                return rowOf(save->path);
        }
        std::vector<const Checkpoint*> rows = latestFirst(run_);
        std::erase_if(rows, [&](const Checkpoint* row) {
            return !isUsable(row) || !isBundle(*row) || rowOf(prefixOf(*row)) != row;
        });
        return rows.empty() || doubtOfLatest(run_, rows) ? nullptr : rows.front();
    }

private:
    static bool isAbsolute(std::string_view path) { return path.starts_with('/') || contains(path, ":/"); }

    std::string reached(const std::string& recorded) const {
        return recorded.starts_with('/') ? recorded : joinPath(parentPath(path_), recorded);
    }

    std::string path_;
    const Run& run_;
    const Context& context_;
    std::map<std::string, const Checkpoint*> rows_;
};

/// A save that the manager does not list is one that it has preserved, and never rotates out. So it stays unlisted.
void nameAsLatest(const Checkpoint& row, const StateFile& file, CheckpointState& state) {
    const auto listed =
        std::ranges::find_if(state.saves, [&](const Save& save) { return file.rowOf(save.path) == &row; });
    state.latest = listed != state.saves.end() ? listed->path : prefixOf(row);
}

std::set<std::string> bundleFoldersOf(const Run& run) {
    std::set<std::string> folders;
    for (const Checkpoint& row : run.checkpoints) {
        if (isBundle(row))
            folders.insert(parentPath(row.path));
    }
    return folders;
}

std::vector<std::string> recordFiles(const Run& run, const Context& context) {
    std::vector<std::string> files;
    for (const std::string& folder : bundleFoldersOf(run)) {
        if (std::string path = fileIn(folder, stateFileName, context); !path.empty())
            files.push_back(std::move(path));
    }
    return files;
}

std::optional<std::string> recordWithout(const std::string& path, const Run& run, const CheckpointTest& isRemoved,
                                         const Context& context) {
    const StateFile file(path, run, context);
    const CheckpointState before = file.read();
    const auto goes = [&](const std::string& recorded) {
        const Checkpoint* row = file.rowOf(recorded);
        return row != nullptr && isRemoved(*row);
    };
    CheckpointState state = before;
    std::erase_if(state.saves, [&](const Save& save) { return goes(save.path); });
    if (const Checkpoint* newest = goes(state.latest) ? file.newestLeft(state, isRemoved) : nullptr)
        nameAsLatest(*newest, file, state);
    return state == before ? std::nullopt : std::optional(textOf(state));
}

bool isLost(const Checkpoint& row) {
    return row.status() == Status::Damaged || row.status() == Status::Incomplete;
}

std::optional<RecordEdit> repairRecord(const std::string& path, const Run& run, const Context& context) {
    const StateFile file(path, run, context);
    const CheckpointState before = file.read();
    CheckpointState state = before;
    std::vector<std::string> changes;
    // A manager in a copy of the run would restore the original's saves, and then rotate those out.
    const auto relocate = [&](std::string& recorded) {
        if (const Checkpoint* row = file.rowOf(recorded); row != nullptr && !file.leadsHere(recorded)) {
            recorded = prefixOf(*row);
            changes = {"name the saves in its own folder"};
        }
    };
    relocate(state.latest);
    for (Save& save : state.saves)
        relocate(save.path);
    const auto isGone = [&](const Save& save) { return !file.exists(save.path); };
    for (const Save& save : state.saves) {
        if (isGone(save))
            changes.push_back(fmt::format("drop {}, which is gone", fileName(portablePath(save.path))));
    }
    std::erase_if(state.saves, isGone);
    const Checkpoint* latest = file.rowOf(state.latest);
    if (latest != nullptr ? isLost(*latest) : !file.exists(state.latest)) {
        const Checkpoint* newest = file.newestLeft(state, [](const Checkpoint&) { return false; });
        if (newest == nullptr)
            throw Error(ErrorCode::NotFound, "its latest checkpoint is lost, and none is known to be the next", path);
        nameAsLatest(*newest, file, state);
        changes.push_back(fmt::format("name {} as the latest in place of {}", prefixOf(*newest), before.latest));
    }
    if (state == before)
        return std::nullopt;
    return RecordEdit{path, textOf(state), fmt::format("{}", fmt::join(changes, "; "))};
}

/// Without the file, a manager starts from scratch. It lists only the latest, since the manager deletes what it lists.
std::optional<RecordEdit> createRecord(const Run& run, const Context& /*context*/) {
    const Checkpoint* latest = latestOf(run);
    if (latest == nullptr || !isBundle(*latest) || !latest->nameCounter || bundleFoldersOf(run).size() != 1)
        return std::nullopt;
    const std::string prefix = prefixOf(*latest);
    return RecordEdit{joinPath(parentPath(latest->path), stateFileName), textOf({prefix, {{prefix, ""}}, ""}),
                      "name " + prefix + " as the latest, since the file is missing"};
}

} // namespace

bool isBundle(const Checkpoint& row) {
    return !row.isFolder && row.linkTarget.empty() && row.path.ends_with(bundle::indexSuffix);
}

void readStateFiles(Run& run, const Context& context) {
    const std::string origin(stateFileName);
    for (const std::string& path : recordFiles(run, context)) {
        const StateFile file(path, run, context);
        try {
            const std::string latest = file.read().latest;
            if (const Checkpoint* row = file.rowOf(latest))
                run.mentions.push_back(
                    {row->path, origin, row->isWholeModel() ? MentionRole::Latest : MentionRole::Other});
            else if (!file.exists(latest))
                run.warnings.push_back(fmt::format("{}: it names {} as the latest, which is gone, so TensorFlow finds "
                                                   "nothing to resume from",
                                                   path, latest));
        } catch (const Error& error) {
            run.warnings.emplace_back(error.what());
            for (const auto& [prefix, row] : file.rows())
                run.mentions.push_back({row->path, origin + " cannot be read, and perhaps", MentionRole::Other});
        }
    }
}

void keepStateFiles(Framework& framework) {
    framework.recordFiles = recordFiles;
    framework.recordWithout = recordWithout;
    framework.repairRecord = repairRecord;
    framework.createRecord = createRecord;
}

} // namespace cairn
