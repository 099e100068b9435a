#include "core/ops/export/output_plan.h"

#include "core/analysis/conversion.h"
#include "core/base/display.h"
#include "core/base/read_context.h"
#include "core/base/text.h"
#include "core/formats/format.h"
#include "core/formats/read_document.h"
#include "core/ops/export/other_shards.h"
#include "core/ops/journal/guarded_folders.h"
#include "core/ops/journal/remote_changes.h"
#include "core/storage/ancestors.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/local/local_folders.h"
#include "core/storage/local/work_path.h"
#include "core/storage/path.h"
#include "core/storage/rclone/address.h"
#include "core/storage/rclone/tree.h"

#include <fmt/format.h>

namespace cairn {
namespace {

/// The deepest folder that exists, and that all the paths lie below as they are spelled.
std::string folderHolding(const std::vector<std::string>& paths) {
    for (const std::string& folder : leadingFolders(paths.front())) {
        const auto liesBelow = [&](const std::string& path) { return path.starts_with(joinPath(folder, "")); };
        if (fileInfo(folder).type != FileType::Missing && std::ranges::all_of(paths, liesBelow))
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
    explicit Staging(const OutputPlan& plan)
        : base_(folderHolding(pathsOf(plan))), work_(hostForOwnFiles(base_).value_or(base_)) {
        // An attempt that was killed worked further up, if the output's folder did not exist yet.
        const std::vector<std::string> above = leadingFolders(base_);
        clearAbandonedWork(above.empty() ? "." : above.front());
        createFolder(work_.path());
    }

    std::string placeFor(const std::string& path) const {
        const std::string prefix = joinPath(base_, "");
        const std::string relative = path.starts_with(prefix) ? path.substr(prefix.size()) : path;
        if (!staysInside(relative))
            throw Error(ErrorCode::NotFound, "its folder does not exist", path);
        createParents(work_.path(), relative);
        return joinPath(work_.path(), relative);
    }

    void publish(bool force, const Context& /*context*/) const { moveEntries(work_.path(), base_, force); }

private:
    static void moveEntries(const std::string& from, const std::string& to, bool force) {
        for (const FolderEntry& entry : listFolder(from).entries) {
            const std::string source = joinPath(from, entry.name);
            const std::string target = joinPath(to, entry.name);
            if (entry.type == FileType::Folder && fileInfo(target).type == FileType::Folder) {
                moveEntries(source, target, force);
                continue;
            }
            if (entry.type == FileType::Folder)
                syncFolder(source);
            if (force)
                moveReplacing(source, target);
            else
                moveWithoutReplacing(source, target);
        }
        syncFolder(to);
    }

    std::string base_;
    WorkPath work_;
};

/// Outputs for a remote are made and tried on this machine, and only then sent.
class RemoteStaging {
public:
    explicit RemoteStaging(const OutputPlan& plan) : plan_(plan) {}

    std::string placeFor(const std::string& path) const {
        const std::string relative = RemoteAddress(path).inside;
        createParents(folder_.path(), relative);
        return joinPath(folder_.path(), relative);
    }

    void publish(bool force, const Context& context) const {
        std::vector<Upload> uploads;
        for (const OutputFile& file : plan_.files) {
            remote::forget(file.path);
            uploads.push_back({placeFor(file.path), file.path});
        }
        requireWritable(plan_, force);
        // Readers start from an index, so it must not be there before its shards.
        std::stable_partition(uploads.begin(), uploads.end(),
                              [](const Upload& upload) { return !upload.path.ends_with(".index.json"); });
        uploadAll(uploads, context);
    }

private:
    const OutputPlan& plan_;
    TemporaryFolder folder_;
};

/// A remote file can have several names, and has no inode to tell by.
bool mayBeSameFile(const std::string& first, const std::string& second) {
    const FileInfo a = fileInfo(first);
    const FileInfo b = fileInfo(second);
    return a.id == b.id ||
           (isRemote(first) && isRemote(second) && a.size == b.size && a.modifiedNs == b.modifiedNs &&
            fileName(first) == fileName(second) && RemoteAddress(first).root != RemoteAddress(second).root);
}

void requireWhole(const std::string& path) {
    if (const DocumentPtr document = readDocument(path); document->fault)
        throw Error(ErrorCode::Io, "it did not read back whole: " + document->fault->message, path);
}

std::optional<ChangeId> replaceInPlace(const OutputPlan& plan, Transaction transaction, const Context& context) {
    for (const OutputFile& file : plan.files) {
        const auto stage = [&file](const std::string& staged, const Context& own) {
            file.write(staged, own);
            if (file.isDocument)
                requireWhole(staged);
        };
        transaction.changes.push_back({*std::ranges::find(plan.inputs, file.path, &Stamp::path), stage, true});
    }
    std::vector<std::string> paths;
    paths.reserve(transaction.changes.size());
    for (const Change& change : transaction.changes)
        paths.push_back(change.target.path());
    transaction.scope = folderHolding(paths);
    return carryOut(transaction, context);
}

bool isInput(const OutputPlan& plan, const std::string& path) {
    return fileInfo(path).type != FileType::Missing &&
           std::ranges::any_of(plan.inputs, [&](const Stamp& input) { return mayBeSameFile(input.path(), path); });
}

/// Two forms of one model must not lie side by side, since loaders would pick either, or mix them.
void requireNoOtherShards(const OutputPlan& plan, bool force) {
    for (const std::string& path : otherShardsOf(pathsOf(plan))) {
        if (isInput(plan, path))
            throw Error(ErrorCode::Usage,
                        "this is an input, and loaders would confuse it with the result; choose another folder", path);
        if (!force)
            throw Error(ErrorCode::Exists, "a model of this name exists already, in other shards", path,
                        {Remedy::Overwrite});
    }
}

template <class Place>
std::vector<std::string> writeAnew(const OutputPlan& plan, bool force, const Context& context) {
    const Place staging(plan);
    std::uint64_t done = 0;
    for (const OutputFile& file : plan.files) {
        file.write(staging.placeFor(file.path),
                   {context.stop, [&](Progress own) { context.report(done + own.done, plan.bytes()); }});
        done += file.bytes;
    }
    for (const OutputFile& file : plan.files) {
        if (file.isDocument)
            requireWhole(staging.placeFor(file.path));
    }
    std::vector<std::string> remarks =
        plan.trial ? plan.trial(staging.placeFor(plan.files.front().path)) : std::vector<std::string>();
    for (const Stamp& input : plan.inputs)
        input.requireUnchanged();
    context.throwIfStopped();
    staging.publish(force, context);
    return remarks;
}

} // namespace

std::string_view nameOf(Effect effect) {
    constexpr std::array<std::string_view, 5> names{"rename", "cast", "leave out", "lost", "change"};
    return names.at(static_cast<std::size_t>(effect));
}

void OutputPlan::addFile(std::string path, Blueprint blueprint, bool isDocument) {
    UnwrittenFile file = unwrittenFile(std::move(blueprint));
    files.push_back({std::move(path), file.bytes, std::move(file.write), isDocument});
}

void OutputPlan::addCopy(std::string path, const std::string& source) {
    Blueprint copy;
    copy.add(*arena().make<FileStorage>(arena().copy(source), openFile(source).info));
    inputs.emplace_back(source);
    addFile(std::move(path), std::move(copy), false);
}

void OutputPlan::noteOtherShards() {
    if (inPlace)
        return;
    for (const std::string& path : otherShardsOf(pathsOf(*this)))
        lines.push_back({Effect::Change, path, "removed with the model that is replaced"});
}

void OutputPlan::addInput(const DocumentPtr& document) {
    kept->documents.push_back(document);
    if (document->file.type == FileType::Regular)
        inputs.emplace_back(document->path);
}

const Tensor* OutputPlan::convert(const std::string& name, const Tensor& tensor, DType dtype) try {
    if (dtype == tensor.dtype && tensor.sparse == nullptr)
        return packed(arena(), tensor, dtype);
    lines.push_back({Effect::Cast, name,
                     fmt::format("{}{} to {}", tensor.sparse != nullptr ? "sparse " : "", info(tensor.dtype).name,
                                 info(dtype).name)});
    Overflow& overflow = kept->overflows.emplace_back();
    overflow.warning = fmt::format("{} overflows {}: some of its values became infinite.", name, info(dtype).name);
    return packed(arena(), tensor, dtype, &overflow.hasHappened);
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

void requireWritable(const OutputPlan& plan, bool force) {
    if (plan.inPlace) {
        for (const std::string& path : pathsOf(plan))
            requireOutsideSharedCache(path);
        return;
    }
    for (const OutputFile& file : plan.files) {
        const FileInfo existing = fileInfo(file.path);
        if (isInput(plan, file.path))
            throw Error(ErrorCode::Usage,
                        isRemote(file.path) ? "this is also an input, or looks just like one; choose another name"
                                            : "this is also an input",
                        file.path, {isRemote(file.path) ? Remedy::None : Remedy::ResaveInPlace});
        if (existing.type == FileType::Folder || existing.type == FileType::Special)
            throw Error(ErrorCode::Exists, "it exists and is not a file; choose another name", file.path);
        if (existing.type != FileType::Missing && plan.files.size() > 1 && isRemote(file.path))
            throw Error(ErrorCode::Exists,
                        "it exists already, and a remote cannot replace several files at once; choose another folder",
                        file.path);
        if (const std::size_t at = file.path.find("://");
            at < file.path.find('/') && looksRemote(file.path) && !isRemote(file.path))
            throw Error(ErrorCode::Usage,
                        "not a kind of remote that Cairn knows, which are s3://, gs://, az:// and sftp://", file.path);
        if (!force && entryInfo(file.path))
            throw Error(ErrorCode::Exists, "it exists already", file.path, {Remedy::Overwrite});
    }
    requireNoOtherShards(plan, force);
}

std::vector<std::string> OutputReport::all() const {
    std::vector<std::string> lines = trial;
    lines.insert(lines.end(), warnings.begin(), warnings.end());
    return lines;
}

OutputReport writeOutput(const OutputPlan& plan, bool force, const Context& context) {
    requireWritable(plan, force);
    FullRead read;
    for (const DocumentPtr& document : plan.kept->documents)
        read.add(document->path, document->file.size);
    read.announce();
    for (const auto& prepare : plan.preparations)
        prepare(context.silent());
    OutputReport report;
    if (const std::string& path = plan.files.front().path; looksRemote(path) && !isRemote(path))
        report.warnings.push_back(path + " was written on this machine, since rclone has no remote of that name.");
    if (plan.inPlace) {
        report.change = replaceInPlace(plan, *plan.inPlace, context);
    } else {
        const std::vector<std::string> otherShards = otherShardsOf(pathsOf(plan));
        try {
            report.trial = (isRemote(plan.files.front().path) ? writeAnew<RemoteStaging>
                                                              : writeAnew<Staging>)(plan, force, context);
        } catch (const Error& error) {
            const bool namesOwnFile = error.path().empty() || contains(error.path(), ".cairn-");
            throw Error(error.code(), error.cause(), namesOwnFile ? plan.files.front().path : error.path(),
                        error.advice());
        }
        const CleanupPending cleanup;
        const ReadContext::Scope unstoppable({});
        std::ranges::for_each(otherShards, deleteTree);
    }
    for (const OutputPlan::Overflow& overflow : plan.kept->overflows) {
        if (overflow.hasHappened)
            report.warnings.push_back(overflow.warning);
    }
    return report;
}

} // namespace cairn
