#include "core/runs/scan/by_table.h"

#include "core/document/json_value.h"
#include "core/document/tensor_reader.h"
#include "core/runs/logs/logs.h"
#include "core/runs/naming/apply_name.h"
#include "core/runs/naming/file_words.h"
#include "core/runs/pointers.h"
#include "core/runs/scan/claim.h"
#include "core/runs/scan/folder_files.h"
#include "core/storage/path.h"

#include "core/runs/matching/logged_scores.h"

namespace cairn {
namespace {

bool hasRunMarkersAt(const std::string& folder, const Framework& framework, const Context& context) {
    const std::vector<FolderEntry> entries = entriesOrNone(folder, context);
    return std::ranges::all_of(framework.runMarkers, [&](std::string_view marker) {
        return std::ranges::any_of(entries, [&](const FolderEntry& entry) {
            return entry.type != FileType::Folder && fitsPattern(entry.name, marker);
        });
    });
}

/// A scan may start in the folder that holds only a run's checkpoints, and has to know of its records all the same.
bool liesBelowItsRun(const std::string& folder, const Framework& framework, const Context& context) {
    if (framework.runMarkers.empty())
        return false;
    const std::string name = realName(folder, context);
    if (name != "checkpoints" && std::ranges::count(framework.checkpointFolders, name) == 0)
        return false;
    return hasRunMarkersAt(parentPath(folder), framework, context) && !hasRunMarkersAt(folder, framework, context);
}

void addCompanions(const Framework& framework, Run& run, const Context& context) {
    std::set<std::string> attached;
    for (Checkpoint& row : run.checkpoints) {
        const auto isItself = [&](const FileRule& rule) { return fitsPattern(fileName(row.path), rule.pattern); };
        if (row.isFolder || !row.linkTarget.empty() || std::ranges::any_of(framework.companions, isItself))
            continue;
        for (const FileRule& rule : framework.companions) {
            std::string name(rule.pattern);
            if (const std::size_t star = name.find('*'); star != std::string::npos)
                name.replace(star, 1, withoutSuffix(fileName(row.path)));
            const std::string path = joinPath(parentPath(row.path), name);
            if (fileInfo(path, context).type == FileType::Regular) {
                row.files.push_back({path, rule.role});
                attached.insert(path);
            }
        }
    }
    std::erase_if(run.checkpoints, [&](const Checkpoint& row) { return attached.contains(row.path); });
}

/// A key may have dots of its own, so the whole of the path is tried first.
Value valueAt(Value root, std::string_view path) {
    const std::size_t dot = path.find('.');
    if (dot == std::string_view::npos || !root[path].isNone())
        return root[path];
    return valueAt(root[path.substr(0, dot)], path.substr(dot + 1));
}

/// Looks a key up in each of a checkpoint's documents, and then in its state file.
class StoredNumbers {
public:
    StoredNumbers(const Framework& framework, const Checkpoint& checkpoint, const Contents& contents,
                  SourceCache& cache)
        : contents_(contents), cache_(cache) {
        if (!framework.stateFile.empty())
            statePath_ = checkpoint.fileNamed(framework.stateFile);
    }

    std::optional<double> at(std::string_view key) {
        if (key.empty())
            return std::nullopt;
        for (const Part& part : contents_.parts) {
            const Value value = valueAt(part.document->root, key);
            if (!value.isNone() && !part.failsChecksum())
                return value.tensor() != nullptr ? readScalar(value, cache_) : jsonNumber(value);
        }
        if (statePath_.empty())
            return std::nullopt;
        if (!state_)
            state_ = readSettingsFile(statePath_, cache_.context());
        const auto found = std::ranges::find(*state_, key, &Property::name);
        return found != state_->end() ? found->number() : std::nullopt;
    }

private:
    const Contents& contents_;
    SourceCache& cache_;
    std::string statePath_;
    std::optional<Properties> state_;
};

void readLogFiles(const Framework& framework, const std::string& home, Run& run, const Context& context) {
    LogColumns columns = framework.logColumns;
    columns.hasOnlyEpochs = columns.hasOnlyEpochs || framework.logMatchedBy == Axis::Epoch;
    History history;
    for (const std::string_view file : framework.logFiles) {
        const std::string folder = parentPath(joinPath(home, file));
        history.fillFrom(readLogs(folder, entriesOrNone(folder, context), {fileName(file)}, columns, context));
    }
    if (!framework.logMatchedBy)
        return run.setHistory(std::move(history));
    const std::string path = history.source;
    addLogByRule(run, path, std::move(history), *framework.logMatchedBy, framework.logOffset);
    if (framework.logMatchedBy != Axis::Epoch)
        return;
    for (Checkpoint& row : run.checkpoints) {
        if (row.epoch)
            *row.epoch += framework.logOffset;
    }
}

void readPointerFiles(const Framework& framework, const std::string& home, Run& run, const Context& context) {
    CheckpointFinder finder;
    finder.add(run);
    for (const PointerFile& pointer : framework.pointerFiles) {
        const std::string name(pointer.name);
        try {
            for (const Checkpoint* target : finder.targetsOf(joinPath(home, name), context))
                run.mentions.push_back({target->path, name, pointer.role});
        } catch (const Error& error) {
            run.warnings.emplace_back(error.what());
            for (const Checkpoint& row : run.checkpoints)
                run.mentions.push_back({row.path, name + " cannot be read, and perhaps", MentionRole::Other});
        }
    }
}

} // namespace

bool hasRunMarkers(const Folder& folder, const Framework& framework) {
    const auto isThere = [&](std::string_view marker) { return folder.hasFileLike(marker); };
    return !framework.runMarkers.empty() && std::ranges::all_of(framework.runMarkers, isThere);
}

bool claimByTable(const Framework& framework, Folder& folder, Run& run) {
    if (!framework.takesAnyFolder && !hasRunMarkers(folder, framework) &&
        !liesBelowItsRun(folder.path(), framework, folder.context()))
        return false;
    claimUsualRun(folder, run);
    if (framework.takesAnyFolder)
        return !run.checkpoints.empty();
    for (const std::string_view name : framework.checkpointFolders) {
        if (Folder* inner = folder.subfolder(std::string(name)))
            claimCheckpoints(*inner, run);
    }
    for (Checkpoint& row : run.checkpoints) {
        if (folder.frameworks().named(row.family).takesAnyFolder)
            row.family = framework.name;
    }
    addCompanions(framework, run, folder.context());
    return !run.checkpoints.empty();
}

void readByTable(const Framework& framework, const Contents& contents, SourceCache& cache, Checkpoint& checkpoint) {
    if (checkpoint.holds == Holding::Data || checkpoint.holds == Holding::Optimizer)
        return;
    StoredNumbers stored(framework, checkpoint, contents, cache);
    if (const auto epoch = stored.at(framework.epochKey); epoch && isCount(*epoch)) {
        checkpoint.epoch = epoch;
        checkpoint.basis = Basis::Stored;
    }
    if (const auto step = stored.at(framework.stepKey); step && isCount(*step)) {
        checkpoint.step = static_cast<std::int64_t>(*step);
        checkpoint.basis = Basis::Stored;
    }
    for (const NamedKey& score : framework.scoreKeys) {
        if (const auto value = stored.at(score.key))
            checkpoint.metrics[std::string(score.name)] = {*value, MetricSource::Checkpoint};
    }
}

void completeByTable(const Framework& framework, Run& run, const Context& context) {
    const auto known = run.metricNames();
    for (Checkpoint& checkpoint : run.checkpoints)
        applyName(checkpoint, fieldsOf(checkpoint, run, known));
    if (liesBelowItsRun(run.path, framework, context))
        run.home = parentPath(run.path);
    const std::string& home = run.home;
    if (!framework.settingsFile.empty()) {
        if (std::string path = joinPath(home, framework.settingsFile);
            fileInfo(path, context).type == FileType::Regular)
            run.hyperparameterFile = std::move(path);
    }
    if (!framework.logFiles.empty())
        readLogFiles(framework, home, run, context);
    if (!framework.monitor.empty()) {
        run.monitor = framework.monitor;
        run.mode = framework.mode;
    }
    if (!framework.pointerFiles.empty())
        readPointerFiles(framework, home, run, context);
}

} // namespace cairn
