#include "core/runs/scan/claim.h"

#include "core/base/text.h"
#include "core/formats/registry.h"
#include "core/runs/naming/file_words.h"
#include "core/runs/pointers.h"
#include "core/runs/scan/data_files.h"
#include "core/runs/scan/folder_files.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr int deepestFragment = 4;

/// Such a folder holds only the ends of names, which start with the rest of a metric's name.
bool isNameFragment(Folder& folder, int depth) {
    const auto entries = folder.entries();
    return !entries.empty() && depth < deepestFragment && std::ranges::all_of(entries, [&](const FolderEntry& entry) {
        if (!contains(entry.name, "=") || entry.name.starts_with("epoch=") || entry.name.starts_with("step="))
            return false;
        Folder* inner = folder.subfolder(entry.name);
        return inner != nullptr ? isNameFragment(*inner, depth + 1) : fileSuffix(entry.name) == ".ckpt";
    });
}

/// A published model, or a save that lies among its run's own files, is a run of its own. A training step belongs to
/// the folder above.
bool belongsToParent(const Folder& folder, const FolderFamily& family) {
    if (holdsRunFiles(folder, *family.framework) || holdsStepFolders(folder))
        return false;
    const std::string_view name = fileName(folder.path());
    const bool isLabelled = std::ranges::any_of(words(name), [](const std::string& word) {
        return isOneOf(word.substr(0, word.find_first_of("0123456789")),
                       {"checkpoint", "ckpt", "step", "epoch", "iter"});
    });
    if (isLabelled || fitsAny(name, family.framework->saveFolderNames))
        return true;
    // An output folder has a trainer's state too, but is named after its experiment.
    return !family.isPublished && (parseInteger(name) || isRollingName(name));
}

void claimFile(Folder& folder, const FolderEntry& entry, const std::string& prefix, const DataFiles& data, Run& run) {
    Expectation expectation = expectationOf(entry.name);
    if (entry.type == FileType::Missing && isOneOf(entry.name, {"last", "best", "latest"}))
        expectation = Expectation::Certain;
    if (expectation == Expectation::None || (expectation == Expectation::Possible && data.holds(entry.name)))
        return;
    run.checkpoints.push_back(fileCheckpoint(folder.pathOf(entry.name), prefix + entry.name, expectation));
    folder.take(entry.name);
}

/// The name of the index whose data a file of this name would hold, or "".
std::string indexBeside(std::string_view name) {
    for (const Format* format : allFormats()) {
        if (std::string index = format->indexBeside != nullptr ? format->indexBeside(name) : ""; !index.empty())
            return index;
    }
    return {};
}

/// Takes the files that are read by way of an index, and gives them by the path of that.
std::multimap<std::string, std::string> takeIndexedFiles(Folder& folder) {
    std::multimap<std::string, std::string> files;
    for (const FolderEntry& entry : folder.entries()) {
        const std::string index = entry.type != FileType::Folder ? indexBeside(entry.name) : "";
        if (index.empty() || !folder.hasFile(index))
            continue;
        files.emplace(folder.pathOf(index), folder.pathOf(entry.name));
        folder.take(entry.name);
    }
    return files;
}

void claimEntries(Folder& folder, const std::string& prefix, Run& run) {
    const std::multimap<std::string, std::string> indexed = takeIndexedFiles(folder);
    const std::size_t known = run.checkpoints.size();
    const bool expectsFragments = !prefix.empty() || fileName(folder.path()) == "checkpoints";
    const std::vector<FolderEntry> entries = folder.entries();
    const DataFiles data(folder, entries);
    for (const FolderEntry& entry : entries) {
        if (entry.type != FileType::Folder) {
            claimFile(folder, entry, prefix, data, run);
            continue;
        }
        Folder* inner = folder.subfolder(entry.name);
        if (inner == nullptr)
            continue;
        if (const auto family = folderFamily(*inner); family && belongsToParent(*inner, *family)) {
            run.checkpoints.push_back(claimWholeFolder(*inner, family->framework->name));
            folder.take(entry.name);
        } else if ((expectsFragments || looksLikeNameFragment(entry.name)) && isNameFragment(*inner, 0)) {
            claimEntries(*inner, prefix + entry.name + "/", run);
        }
    }
    for (Checkpoint& row : std::span(run.checkpoints).subspan(known)) {
        for (auto [file, end] = indexed.equal_range(row.path); file != end; ++file)
            row.files.push_back({file->second, FileRole::Companion});
    }
}

/// The row that a link stands for. After a copy, an absolute link still points into the original run, or nowhere,
/// so the name that it ends with counts for more than where it leads.
const Checkpoint* aliasedRow(const std::string& link, std::span<const Checkpoint> rows, const Context& context) {
    const std::string text = linkTarget(link).value_or("");
    const std::string resolved = canonicalPath(link, context);
    const Checkpoint* found = nullptr;
    for (const Checkpoint& row : rows) {
        if (row.path == link || (fileName(resolved) != fileName(row.path) && fileName(text) != fileName(row.path)) ||
            linkTarget(row.path))
            continue;
        if (canonicalPath(row.path, context) == resolved)
            return &row;
        if (text.starts_with('/') && text.ends_with("/" + row.name))
            found = &row;
    }
    return found;
}

void resolveLinks(Folder& folder, std::span<const FolderEntry> entries, Run& run) {
    for (const FolderEntry& entry : entries) {
        const std::string path = folder.pathOf(entry.name);
        const Checkpoint* target = entry.isLink ? aliasedRow(path, run.checkpoints, folder.context()) : nullptr;
        if (target == nullptr)
            continue;
        Checkpoint alias = fileCheckpoint(path, entry.name, Expectation::Certain);
        alias.linkTarget = target->path;
        if (entry.type == FileType::Missing)
            alias.problem = {ProblemKind::DanglingLink, "a dangling link to " + linkTarget(path).value_or("")};
        std::erase_if(run.checkpoints, [&](const Checkpoint& row) { return row.path == path; });
        run.checkpoints.push_back(std::move(alias));
        folder.take(entry.name);
    }
}

} // namespace

Expectation expectationOf(std::string_view fileName) {
    const std::string name = lowercase(fileName);
    const std::string suffix = fileSuffix(name);
    if (const SuffixClaim claim = suffixClaim(name); claim != SuffixClaim::None)
        return claim == SuffixClaim::Certain ? Expectation::Certain : Expectation::Likely;
    if (name.starts_with('.') || contains(name, "tfevents") || folderFileNamed(name).part == FolderPart::Data ||
        isOneOf(suffix,
                {".json", ".jsonl", ".yaml",  ".yml",  ".csv",  ".tsv",   ".txt",     ".log",     ".out",  ".md",
                 ".py",   ".pyc",   ".ipynb", ".sh",   ".toml", ".cfg",   ".ini",     ".xml",     ".html", ".pdf",
                 ".png",  ".jpg",   ".jpeg",  ".gif",  ".webp", ".bmp",   ".tif",     ".tiff",    ".svg",  ".wav",
                 ".flac", ".mp3",   ".mp4",   ".ogg",  ".avi",  ".gz",    ".so",      ".o",       ".h",    ".c",
                 ".cpp",  ".js",    ".css",   ".lock", ".meta", ".arrow", ".parquet", ".tfrecord"}))
        return Expectation::None;
    return indexBeside(name).empty() ? Expectation::Possible : Expectation::Certain;
}

Checkpoint fileCheckpoint(std::string path, std::string name, Expectation expectation) {
    Checkpoint checkpoint;
    checkpoint.files = {{path}};
    checkpoint.path = std::move(path);
    checkpoint.name = std::move(name);
    checkpoint.expectation = expectation;
    return checkpoint;
}

void claimCheckpoints(Folder& folder, Run& run) {
    const auto entries = folder.entries();
    for (const FolderEntry& entry : entries) {
        if (entry.type == FileType::Regular && mayBePointer(entry.name, folder.frameworks()))
            run.pointerFiles.push_back(folder.pathOf(entry.name));
    }
    claimEntries(folder, "", run);
    resolveLinks(folder, entries, run);
}

void claimUsualRun(Folder& folder, Run& run) {
    if (const auto family = folderFamily(folder)) {
        // A trainer's output folder holds the final model beside its checkpoints.
        const bool isShared = family->isPublished || holdsStepFolders(folder);
        const std::string_view name = family->framework->name;
        run.checkpoints.push_back(isShared ? claimStandardFiles(folder, name) : claimWholeFolder(folder, name));
    }
    claimCheckpoints(folder, run);
    Folder* inner = folder.subfolder("checkpoints");
    if (inner == nullptr)
        return;
    const bool hasOwn = std::ranges::count(run.checkpoints, Expectation::Certain, &Checkpoint::expectation) > 0;
    const bool hasSettings = std::ranges::any_of(folder.frameworks().conventionsFor({}), [&](const Framework* one) {
        return folder.hasFile(one->settingsFile);
    });
    if ((!hasOwn || hasSettings) && !folderFamily(*inner))
        claimCheckpoints(*inner, run);
}

bool holdsStepFolders(const Folder& folder) {
    return std::ranges::any_of(folder.entries(), [&](const FolderEntry& entry) {
        const bool isStep =
            entry.name.starts_with("checkpoint") || entry.name.starts_with("step") || entry.name.starts_with("epoch");
        return entry.type == FileType::Folder && isStep && std::ranges::any_of(entry.name, isDigit);
    });
}

bool holdsRunFiles(const Folder& folder, const Framework& framework) {
    return std::ranges::any_of(framework.runFiles, [&](std::string_view name) { return folder.hasFile(name); });
}

bool looksLikeNameFragment(std::string_view name) {
    const std::string_view last = name.substr(name.find_last_of("-_") + 1);
    return isOneOf(lowercase(last), {"val", "valid", "validation", "dev", "eval", "test", "train", "metrics"}) ||
           (contains(name, "=") && !last.empty() && std::ranges::all_of(last, isLetter));
}

} // namespace cairn
