#include "core/ops/export/output_plan.h"

#include "core/analysis/conversion.h"
#include "core/base/display.h"
#include "core/base/text.h"
#include "core/formats/format.h"
#include "core/formats/read_document.h"
#include "core/ops/export/other_shards.h"
#include "core/ops/journal/guarded_folders.h"
#include "core/ops/journal/unjournaled_changes.h"
#include "core/storage/ancestors.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/local/local_folders.h"
#include "core/storage/local/work_path.h"
#include "core/storage/path.h"

#include "core/analysis/torch_library.h"
#include "core/document/packing.h"
#include "core/runs/contents/rank_joining.h"
#include "core/runs/marks/pins.h"
#include "core/runs/scan/scan_cache.h"
#include "core/storage/address.h"
#include "core/storage/network.h"
#include <fmt/format.h>

namespace cairn {
namespace {

/// The deepest folder that exists, and that all the paths lie below as they are spelled.
std::string folderHolding(const std::vector<std::string>& paths, const Context& context) {
    for (const std::string& folder : leadingFolders(paths.front())) {
        const auto liesBelow = [&](const std::string& path) { return path.starts_with(joinPath(folder, "")); };
        if (fileInfo(folder, context).type != FileType::Missing && std::ranges::all_of(paths, liesBelow))
            return folder;
    }
    return ".";
}

std::vector<std::string> pathsOf(const OutputPlan& plan) {
    std::vector<std::string> paths;
    std::ranges::transform(plan.files, std::back_inserter(paths), &OutputFile::path);
    return paths;
}

/// A hidden folder beside the outputs, in which they are made under their own names, so that they find each other.
class Staging {
public:
    Staging(const OutputPlan& plan, const Context& context)
        : base_(folderHolding(pathsOf(plan), context)), work_(hostForOwnFiles(base_, context).value_or(base_)) {
        // An attempt that was killed worked further up, if the output's folder did not exist yet.
        const std::vector<std::string> above = leadingFolders(base_);
        clearAbandonedWork(above.empty() ? "." : above.front());
        createFolder(work_.path(), context);
    }

    std::string placeFor(const std::string& path) const {
        const std::string prefix = joinPath(base_, "");
        const std::string relative = path.starts_with(prefix) ? path.substr(prefix.size()) : path;
        if (!staysInside(relative))
            throw Error(ErrorCode::NotFound, "its folder does not exist", path);
        createParents(work_.path(), relative);
        return joinPath(work_.path(), relative);
    }

    void publish(bool force, const Context& context) const { moveEntries(work_.path(), base_, force, context); }

private:
    static void moveEntries(const std::string& from, const std::string& to, bool force, const Context& context) {
        for (const FolderEntry& entry : listFolder(from, context).entries) {
            const std::string source = joinPath(from, entry.name);
            const std::string target = joinPath(to, entry.name);
            if (entry.type == FileType::Folder && fileInfo(target, context).type == FileType::Folder) {
                moveEntries(source, target, force, context);
                continue;
            }
            if (entry.type == FileType::Folder)
                syncFolder(source, context);
            if (force)
                moveReplacing(source, target, context);
            else
                moveWithoutReplacing(source, target, context);
        }
        syncFolder(to, context);
    }

    std::string base_;
    WorkPath work_;
};

/// Outputs for a remote are made and tried on this machine, and only then sent.
class UploadStaging {
public:
    UploadStaging(const OutputPlan& plan, const Context& /*context*/) : plan_(plan) {}

    std::string placeFor(const std::string& path) const {
        const std::string relative = pathBelowRoot(path);
        createParents(folder_.path(), relative);
        return joinPath(folder_.path(), relative);
    }

    void publish(bool force, const Context& context) const {
        std::vector<Upload> uploads;
        for (const OutputFile& file : plan_.files) {
            fileSystemOf(file.path, context).forget(file.path);
            uploads.push_back({placeFor(file.path), file.path});
        }
        requireWritable(plan_, force, context);
        // Readers start from an index, so it must not be there before its shards.
        std::stable_partition(uploads.begin(), uploads.end(),
                              [](const Upload& upload) { return !upload.path.ends_with(".index.json"); });
        uploadAll(uploads, context);
    }

private:
    const OutputPlan& plan_;
    TemporaryFolder folder_;
};

void requireWhole(const std::string& path, const Context& context) {
    if (const DocumentPtr document = readDocument(path, context); document->fault)
        throw Error(ErrorCode::Io, "it did not read back whole: " + document->fault->message, path);
}

std::optional<ChangeId> replaceInPlace(const OutputPlan& plan, Transaction transaction, const Context& context) {
    for (const OutputFile& file : plan.files) {
        const auto stage = [&file](const std::string& staged, const Context& own) {
            file.write(staged, own);
            if (file.isDocument)
                requireWhole(staged, own);
        };
        transaction.changes.push_back({*std::ranges::find(plan.inputs, file.path, &Stamp::path), stage, true});
    }
    std::vector<std::string> paths;
    paths.reserve(transaction.changes.size());
    for (const Change& change : transaction.changes)
        paths.push_back(change.target.path());
    transaction.scope = folderHolding(paths, context);
    transaction.sparesPins = true;
    return carryOut(transaction, context);
}

bool isInput(const OutputPlan& plan, const std::string& path, const Context& context) {
    return fileInfo(path, context).type != FileType::Missing &&
           std::ranges::any_of(plan.inputs,
                               [&](const Stamp& input) { return mayBeSameFile(input.path(), path, context); });
}

/// Two forms of one model must not lie side by side, since loaders would pick either, or mix them.
void requireNoOtherShards(const OutputPlan& plan, bool force, const Context& context) {
    for (const std::string& path : otherShardsOf(pathsOf(plan), context)) {
        if (isInput(plan, path, context))
            throw Error(ErrorCode::Usage,
                        "this is an input, and loaders would confuse it with the result; choose another folder", path);
        if (!force)
            throw Error(ErrorCode::Exists, "a model of this name exists already, in other shards", path,
                        {Remedy::Overwrite});
    }
}

void requireReplaceable(const OutputPlan& plan, const Context& context) {
    std::vector<std::string> paths = pathsOf(plan);
    if (!plan.inPlace)
        std::ranges::copy(otherShardsOf(pathsOf(plan), context), std::back_inserter(paths));
    ScanCache cache;
    for (const std::string& path : paths) {
        if (fileInfo(path, context).type == FileType::Missing)
            continue;
        requireUnpinned(path, cache, context);
        requireOutsideSharedCache(path, context);
        // The pin of a checkpoint that has a file for each rank is on only one of them.
        const std::string ranks = withoutRank(fileName(path));
        for (const std::string& name :
             ranks != fileName(path) ? listNames(parentPath(path), context) : std::vector<std::string>()) {
            if (withoutRank(name) == ranks)
                requireUnpinned(joinPath(parentPath(path), name), cache, context);
        }
    }
}

/// A link among an output folder's subfolders would carry the new files into another model.
void requireOwnSubfolders(const OutputPlan& plan, const Context& context) {
    std::set<std::string> subfolders;
    for (const OutputFile& file : plan.files) {
        for (const std::string& folder : leadingFolders(file.path)) {
            if (isAtOrBelow(folder, plan.folder) && !isAtOrBelow(plan.folder, folder))
                subfolders.insert(folder);
        }
    }
    for (const std::string& folder : subfolders) {
        const FileType type = fileInfo(folder, context).type;
        if (linkTarget(folder) || (type != FileType::Missing && type != FileType::Folder))
            throw Error(ErrorCode::Exists, "it is a link or a file, where the result has a folder", folder,
                        {Remedy::ChooseFolder});
    }
}

template <class Place>
std::vector<std::string> writeAnew(const OutputPlan& plan, bool force, const Context& context) {
    const Place staging(plan, context);
    std::uint64_t done = 0;
    for (const OutputFile& file : plan.files) {
        const auto report = [&](Progress own) { context.report(done + own.done, plan.bytes()); };
        file.write(staging.placeFor(file.path), context.reportingTo(report));
        done += file.bytes;
    }
    for (const OutputFile& file : plan.files) {
        if (file.isDocument)
            requireWhole(staging.placeFor(file.path), context);
    }
    std::vector<std::string> remarks =
        plan.trial ? plan.trial(staging.placeFor(plan.files.front().path)) : std::vector<std::string>();
    for (const Stamp& input : plan.inputs)
        input.requireUnchanged(context);
    context.throwIfStopped();
    staging.publish(force, context);
    return remarks;
}

} // namespace

std::string_view nameOf(Effect effect) {
    constexpr std::array<std::string_view, 7> names{"rename", "cast", "leave out", "lost", "change", "merge", "take"};
    return names.at(static_cast<std::size_t>(effect));
}

void OutputPlan::addFile(std::string path, Blueprint blueprint, bool isDocument) {
    UnwrittenFile file = unwrittenFile(std::move(blueprint));
    files.push_back({std::move(path), file.bytes, std::move(file.write), isDocument});
}

void OutputPlan::addText(std::string path, std::string_view text) {
    Blueprint file;
    file.add(text);
    addFile(std::move(path), std::move(file), false);
}

void OutputPlan::take(std::string name, std::string reason) {
    std::erase_if(lines, [](const PlanLine& line) { return line.effect == Effect::Take; });
    lines.insert(lines.begin(), {Effect::Take, std::move(name), std::move(reason)});
}

const Tensor* OutputPlan::round(const std::string& name, const Tensor& tensor, DType dtype) const {
    Overflow& overflow = kept->overflows.emplace_back();
    overflow.warning = fmt::format("{} overflows {}: some of its values became infinite.", name, info(dtype).name);
    return packed(arena(), tensor, dtype, &overflow.hasHappened);
}

void OutputPlan::addCopy(std::string path, const std::string& source, const Context& context) {
    Blueprint copy;
    copy.add(*arena().make<FileStorage>(arena().copy(source), openFile(source, context).info));
    inputs.emplace_back(source, context);
    addFile(std::move(path), std::move(copy), false);
}

void OutputPlan::noteOtherShards(const Context& context) {
    if (inPlace)
        return;
    for (const std::string& path : otherShardsOf(pathsOf(*this), context))
        lines.push_back({Effect::Change, path, "removed with the model that is replaced"});
}

void OutputPlan::addInput(const DocumentPtr& document, const Context& context) {
    kept->documents.push_back(document);
    if (document->file.type == FileType::Regular)
        inputs.emplace_back(document->path, context);
}

const Tensor* OutputPlan::convert(const std::string& name, const Tensor& tensor, DType dtype) try {
    if (tensor.sparse != nullptr || tensor.quantization != nullptr)
        requireTorch();
    if (dtype == tensor.dtype && tensor.sparse == nullptr)
        return packed(arena(), tensor, dtype);
    lines.push_back({Effect::Cast, name,
                     fmt::format("{}{} to {}", tensor.sparse != nullptr ? "sparse " : "", storedTypeName(tensor),
                                 info(dtype).name)});
    return round(name, tensor, dtype);
} catch (const Error& error) {
    throw Error(error.code(), shortened(name, 200) + ": " + error.cause(), error.path(), error.advice());
}

std::uint64_t OutputPlan::bytes() const {
    std::uint64_t total = 0;
    for (const OutputFile& file : files)
        total += file.bytes;
    return total;
}

std::string OutputPlan::summary() const {
    return formatCount(tensorCount, "tensor") + ", " + formatBytes(bytes()) +
           (files.size() > 1 ? " in " + formatCount(files.size(), "file") : "");
}

void requireWritable(const OutputPlan& plan, bool force, const Context& context) {
    if (plan.inPlace || force)
        requireReplaceable(plan, context);
    if (plan.inPlace)
        return;
    if (!plan.folder.empty())
        requireOwnSubfolders(plan, context);
    for (const OutputFile& file : plan.files) {
        const FileInfo existing = fileInfo(file.path, context);
        const Capabilities storage = capabilitiesOf(file.path, context);
        if (isInput(plan, file.path, context)) {
            if (storage.hasTrash)
                throw Error(ErrorCode::Usage, "this is also an input", file.path, {Remedy::ResaveInPlace});
            throw Error(ErrorCode::Usage, "this is also an input, or looks just like one; choose another name",
                        file.path);
        }
        if (existing.type == FileType::Folder || existing.type == FileType::Special)
            throw Error(ErrorCode::Exists, "it exists and is not a file; choose another name", file.path);
        if (existing.type != FileType::Missing && plan.files.size() > 1 && !storage.writesInPlace)
            throw Error(ErrorCode::Exists,
                        "it exists already, and a remote cannot replace several files at once; choose another folder",
                        file.path);
        if (const std::size_t at = file.path.find("://");
            at < file.path.find('/') && onlyLooksRemote(file.path, context))
            throw Error(ErrorCode::Usage,
                        "not a kind of remote that Cairn knows, which are s3://, gs://, az://, sftp:// and ssh://",
                        file.path);
        if (!force && entryInfo(file.path, context))
            throw Error(ErrorCode::Exists, "it exists already", file.path, {Remedy::Overwrite});
    }
    requireNoOtherShards(plan, force, context);
}

std::vector<std::string> OutputReport::all() const {
    std::vector<std::string> lines = trial;
    lines.insert(lines.end(), warnings.begin(), warnings.end());
    return lines;
}

OutputReport writeOutput(const OutputPlan& plan, bool force, const Context& context) {
    requireWritable(plan, force, context);
    FullRead read(context);
    for (const DocumentPtr& document : plan.kept->documents)
        read.add(document->path, document->file.size);
    read.announce();
    for (const auto& prepare : plan.preparations)
        prepare(context.silent());
    OutputReport report;
    if (const std::string& path = plan.files.front().path; onlyLooksRemote(path, context))
        report.warnings.push_back(path + " was written on this machine, since rclone has no remote of that name.");
    if (plan.inPlace) {
        report.change = replaceInPlace(plan, *plan.inPlace, context);
    } else {
        const std::vector<std::string> otherShards = otherShardsOf(pathsOf(plan), context);
        try {
            if (capabilitiesOf(plan.files.front().path, context).writesInPlace)
                report.trial = writeAnew<Staging>(plan, force, context);
            else
                report.trial = writeAnew<UploadStaging>(plan, force, context);
        } catch (const Error& error) {
            const bool namesOwnFile = error.path().empty() || contains(error.path(), ".cairn-");
            throw Error(error.code(), error.cause(), namesOwnFile ? plan.files.front().path : error.path(),
                        error.advice());
        }
        const CleanupPending cleanup;
        for (const std::string& shard : otherShards)
            deleteTree(shard, context.unstoppable());
    }
    for (const OutputPlan::Overflow& overflow : plan.kept->overflows) {
        if (overflow.hasHappened)
            report.warnings.push_back(overflow.warning);
    }
    return report;
}

} // namespace cairn
