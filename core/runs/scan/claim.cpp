#include "core/runs/scan/claim.h"

#include "core/base/text.h"
#include "core/runs/naming/file_words.h"
#include "core/runs/pointers.h"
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

/// A published model or a flat OpenSLU save is a run of its own, where a training step belongs to the folder above.
bool belongsToParent(const Folder& folder, std::string_view family) {
    if (family == "openslu" && holdsOpenSluRunFiles(folder))
        return false;
    const std::string_view name = fileName(folder.path());
    const bool isLabelled = std::ranges::any_of(words(name), [](const std::string& word) {
        return isOneOf(word.substr(0, word.find_first_of("0123456789")),
                       {"checkpoint", "ckpt", "step", "epoch", "iter"});
    });
    // An output folder has a trainer's state too, but is named after its experiment.
    return (isLabelled || (!family.empty() && (parseInteger(name) || isRollingName(name)))) &&
           !holdsStepFolders(folder);
}

void claimEntries(Folder& folder, const std::string& prefix, Run& run) {
    for (const FolderEntry& entry : folder.entries()) {
        if (entry.type != FileType::Folder) {
            Expectation expectation = expectationOf(entry.name);
            if (entry.type == FileType::Missing && isOneOf(entry.name, {"last", "best", "latest"}))
                expectation = Expectation::Certain;
            if (expectation == Expectation::None)
                continue;
            run.checkpoints.push_back(fileCheckpoint(folder.pathOf(entry.name), prefix + entry.name, expectation));
            folder.take(entry.name);
        } else if (Folder* inner = folder.subfolder(entry.name)) {
            if (const auto family = folderFamily(*inner); family && belongsToParent(*inner, *family)) {
                run.checkpoints.push_back(claimWholeFolder(*inner, *family));
                folder.take(entry.name);
            } else if ((!prefix.empty() || looksLikeNameFragment(entry.name) ||
                        fileName(folder.path()) == "checkpoints") &&
                       isNameFragment(*inner, 0)) {
                claimEntries(*inner, prefix + entry.name + "/", run);
            }
        }
    }
}

/// The row that a link stands for. After a copy, an absolute link still points into the original run, or nowhere,
/// so the name that it ends with counts for more than where it leads.
const Checkpoint* aliasedRow(const std::string& link, std::span<const Checkpoint> rows) {
    const std::string text = linkTarget(link).value_or("");
    const std::string resolved = canonicalPath(link);
    const Checkpoint* found = nullptr;
    for (const Checkpoint& row : rows) {
        if (row.path == link || (fileName(resolved) != fileName(row.path) && fileName(text) != fileName(row.path)) ||
            linkTarget(row.path))
            continue;
        if (canonicalPath(row.path) == resolved)
            return &row;
        if (text.starts_with('/') && text.ends_with("/" + row.name))
            found = &row;
    }
    return found;
}

void resolveLinks(Folder& folder, std::span<const FolderEntry> entries, Run& run) {
    for (const FolderEntry& entry : entries) {
        const std::string path = folder.pathOf(entry.name);
        const Checkpoint* target = entry.isLink ? aliasedRow(path, run.checkpoints) : nullptr;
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
    if (isOneOf(suffix, {".ckpt", ".pt", ".pth", ".safetensors", ".onnx", ".mindir", ".pdparams"}) ||
        name.ends_with(".pth.tar") || name.ends_with(".pt.tar"))
        return Expectation::Certain;
    if (isOneOf(suffix, {".pkl", ".pickle", ".bin", ".model", ".npy", ".npz", ".jit", ".msgpack", ".h5", ".hdf5",
                         ".keras", ".gguf"}))
        return Expectation::Likely;
    if (name.starts_with('.') || contains(name, "tfevents") ||
        isOneOf(suffix, {".json",  ".jsonl", ".yaml",    ".yml",    ".csv",     ".tsv",  ".txt",  ".log",  ".out",
                         ".md",    ".py",    ".pyc",     ".ipynb",  ".sh",      ".toml", ".cfg",  ".ini",  ".xml",
                         ".html",  ".pdf",   ".png",     ".jpg",    ".jpeg",    ".gif",  ".webp", ".bmp",  ".tif",
                         ".tiff",  ".svg",   ".wav",     ".flac",   ".mp3",     ".mp4",  ".ogg",  ".avi",  ".gz",
                         ".so",    ".o",     ".h",       ".c",      ".cpp",     ".js",   ".css",  ".lock", ".meta",
                         ".wandb", ".arrow", ".parquet", ".distcp", ".tfrecord"}))
        return Expectation::None;
    return Expectation::Possible;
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
        if (entry.type == FileType::Regular && mayBePointer(entry.name))
            run.pointerFiles.push_back(folder.pathOf(entry.name));
    }
    claimEntries(folder, "", run);
    resolveLinks(folder, entries, run);
}

bool holdsStepFolders(const Folder& folder) {
    return std::ranges::any_of(folder.entries(), [&](const FolderEntry& entry) {
        const bool isStep =
            entry.name.starts_with("checkpoint") || entry.name.starts_with("step") || entry.name.starts_with("epoch");
        return entry.type == FileType::Folder && isStep && std::ranges::any_of(entry.name, isDigit);
    });
}

bool holdsOpenSluRunFiles(const Folder& folder) {
    return folder.hasFile("label.json") || folder.hasFile("tokenizer.pkl");
}

bool looksLikeNameFragment(std::string_view name) {
    const std::string_view last = name.substr(name.find_last_of("-_") + 1);
    return isOneOf(lowercase(last), {"val", "valid", "validation", "dev", "eval", "test", "train", "metrics"}) ||
           (contains(name, "=") && !last.empty() && std::ranges::all_of(last, isLetter));
}

} // namespace cairn
