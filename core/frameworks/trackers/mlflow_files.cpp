#include "core/frameworks/trackers/mlflow_stores.h"

#include "core/base/text.h"
#include "core/frameworks/trackers/run_place.h"
#include "core/frameworks/trackers/tracked_settings.h"
#include "core/runs/scan/folder.h"
#include "core/storage/path.h"
#include "core/storage/text_file.h"

#include <fmt/format.h>

#include <algorithm>

namespace cairn {
namespace {

constexpr std::string_view metaFile = "meta.yaml";

std::string textOf(const Properties& meta, std::string_view key) {
    const auto found = std::ranges::find(meta, key, &Property::name);
    return found == meta.end() || std::holds_alternative<std::monostate>(found->value) ? "" : found->text();
}

/// Releases before 1.29 keep the name only as a tag.
std::string nameOf(const std::string& run, const Properties& meta, const Context& context) {
    const std::string tag = joinPath(run, "tags/mlflow.runName");
    if (typeOf(tag, context) == FileType::Regular)
        return std::string(trimmed(readTextFile(tag, limits::mebibyte, context)));
    return textOf(meta, "run_name");
}

void readMetrics(FoundLog& log, const Context& context) {
    const std::string folder = joinPath(log.path, "metrics");
    LooseValues values;
    for (const std::string& name : filesBelow(folder, context)) {
        context.throwIfStopped();
        const std::string path = joinPath(folder, name);
        warnOnFailure(log.history.warnings, path, [&] {
            if (const auto line = parseMlflowMetric(name, readTextFile(path, limits::logBytes, context), values))
                throwCorrupt(fmt::format("line {} is not a time, a value and a step, and was left out", *line));
        });
    }
    setHistory(log, values.history(OwnStep::Stated));
}

class FileStore final : public Store {
public:
    FileStore(const std::string& folder, const Context& context) {
        for (const FolderEntry& experiment : listFolder(folder, context).entries) {
            if (experiment.type == FileType::Folder && isMlflowExperiment(experiment.name))
                addExperiment(joinPath(folder, experiment.name), context);
        }
    }

    FoundLog read(const ListedRecord& record, const Context& context) const override {
        const std::string& run = record.paths.front();
        FoundLog log{.path = run, .id = record.id, .folder = run};
        std::vector<std::string>& warnings = log.history.warnings;
        Properties meta;
        warnOnFailure(warnings, run, [&] { meta = readYamlFile(joinPath(run, metaFile), context); });
        warnOnFailure(warnings, run, [&] { log.runName = nameOf(run, meta, context); });
        TrackedSettings settings;
        for (const std::string& key : filesBelow(joinPath(run, "params"), context))
            warnOnFailure(warnings, run, [&] { readParameter(run, key, settings, context); });
        log.hyperparameters = settings.properties();
        readMetrics(log, context);
        return log;
    }

private:
    void addExperiment(const std::string& folder, const Context& context) {
        std::vector<FolderEntry> entries = entriesOrNone(folder, context);
        const bool hasMeta = !findFile(folder, entries, metaFile).empty();
        std::erase_if(entries,
                      [](const FolderEntry& one) { return one.type != FileType::Folder || !isMlflowId(one.name); });
        // Beside a database, the same tree holds only artifacts.
        if (entries.empty() ||
            (!hasMeta && typeOf(joinPath(joinPath(folder, entries[0].name), metaFile), context) != FileType::Regular))
            return;
        for (const FolderEntry& entry : entries)
            add({entry.name, {joinPath(folder, entry.name)}});
    }

    static void readParameter(const std::string& run, const std::string& key, TrackedSettings& settings,
                              const Context& context) {
        settings.setText(key,
                         std::string(trimmed(readTextFile(joinPath(run, "params/" + key), limits::mebibyte, context))));
    }

    RecordHead readHead(const ListedRecord& record, const Context& context) const override {
        const std::string& run = record.paths.front();
        const Properties meta = readYamlFile(joinPath(run, metaFile), context);
        RecordHead head{.name = nameOf(run, meta, context)};
        head.isDeleted = textOf(meta, "lifecycle_stage") == "deleted";
        // It is written when the run starts and when it ends.
        head.writtenNs = fileInfo(joinPath(run, metaFile), context).modifiedNs;
        const std::vector<std::string> keys = filesBelow(joinPath(run, "params"), context);
        TrackedSettings settings;
        for (const std::string& key : keys) {
            if (mayTellPlace(key))
                readParameter(run, key, settings, context);
        }
        head.settings = settings.properties();
        if (textOf(meta, "end_time").empty() && isRecent(head.writtenNs))
            head.unfinishedFile = joinPath(run, "params");
        return head;
    }
};

} // namespace

bool isMlflowId(std::string_view name) {
    return name.size() == 32 && name.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

bool isMlflowExperiment(std::string_view folderName) {
    return !folderName.empty() && std::ranges::all_of(folderName, isDigit);
}

StorePtr openMlflowFiles(const std::string& folder, const Context& context) {
    return std::make_shared<FileStore>(folder, context);
}

std::optional<std::size_t> parseMlflowMetric(std::string_view name, std::string_view text, LooseValues& values) {
    std::optional<std::size_t> firstBadLine;
    // A last line without its end is still being written, and its step may lack digits.
    text = text.substr(0, text.rfind('\n') + 1);
    for (std::size_t lineNumber = 1; !text.empty(); ++lineNumber) {
        const std::string_view line = trimmed(takeLine(text));
        if (line.empty())
            continue;
        // The oldest releases have no step, and the newest may add the name and digest of a data set.
        const std::vector<std::string_view> fields = split(line, ' ');
        const auto time = parseInteger(fields[0]);
        const auto value = fields.size() > 1 ? parseNumber(fields[1]) : std::nullopt;
        const auto step = fields.size() > 2 ? parseInteger(fields[2]) : 0;
        if (time && value && step)
            values.addDated(name, *step, *value, *time);
        else if (!firstBadLine)
            firstBadLine = lineNumber;
    }
    return firstBadLine;
}

} // namespace cairn
