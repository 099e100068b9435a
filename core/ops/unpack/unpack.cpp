#include "core/ops/unpack/unpack.h"

#include "core/base/checksum.h"
#include "core/base/display.h"
#include "core/base/text.h"
#include "core/formats/read_document.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/local/local_folders.h"
#include "core/storage/local/lock_file.h"
#include "core/storage/local/staging_folder.h"
#include "core/storage/local/work_path.h"
#include "core/storage/path.h"
#include "core/storage/text_file.h"

#include "core/storage/network.h"
#include <fmt/format.h>

namespace cairn {
namespace {

constexpr std::string_view receiptName = ".cairn-unpacked";

std::size_t suffixLength(std::string_view path) {
    const std::string name = lowercase(fileName(path));
    for (const std::string_view suffix : {".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".tar.zst",
                                          ".tar.zstd", ".txz", ".tbz2", ".tbz", ".tzst"}) {
        if (name.size() > suffix.size() && name.ends_with(suffix))
            return suffix.size();
    }
    return 0;
}

std::string defaultFolder(const std::string& archive, const Context& context) {
    const std::string name(capabilitiesOf(archive, context).writesInPlace ? archive : fileName(archive));
    const std::string path = contains(name.substr(0, name.find('/')), ":") ? "./" + name : name;
    return suffixLength(path) > 0 ? path.substr(0, path.size() - suffixLength(path)) : path + "-unpacked";
}

bool isCheckpoint(const std::string& path, const Context& context) {
    try {
        return !readDocument(path, context)->tensors.empty();
    } catch (const Error&) {
        return false;
    }
}

/// Tells archives apart, but not the copies of one. Compressed formats end with checksums of all that they hold; a
/// plain tar has none, so its time counts too.
std::string receiptFor(const OpenFile& archive, const Context& context) {
    archive.source->serve(context.forListing());
    const std::uint64_t length = std::min<std::uint64_t>(archive.info.size, 65536);
    const std::string head = archive.source->readString(0, length);
    const std::string tail = archive.source->readString(archive.info.size - length, length);
    archive.source->serve(context);
    const bool isPlainTar = head.size() > 262 && head.substr(257, 5) == "ustar";
    return fmt::format("version 1\narchive {} {:08x} {}\n", archive.info.size, crc32Of(tail, crc32Of(head)),
                       isPlainTar ? archive.info.modifiedNs / nanosecondsPerSecond : 0);
}

/// Throws where the folder holds anything else.
bool isUnpacked(const std::string& folder, const std::string& receipt, const Context& context) {
    const FileType type = fileInfo(folder, context).type;
    if (type == FileType::Missing || (type == FileType::Folder && listNames(folder, context).empty()))
        return false;
    const std::string path = joinPath(folder, receiptName);
    const bool hasReceipt = fileInfo(path, context).type == FileType::Regular;
    if (hasReceipt && readTextFile(path, 4096, context) == receipt)
        return true;
    throw Error(ErrorCode::Exists,
                hasReceipt ? "it holds the files of another archive, or of an earlier version of this one"
                           : "it exists already, and is not empty",
                folder, {Remedy::ChooseFolder});
}

std::string nearestFolderThatExists(std::string path, const Context& context) {
    while (fileInfo(path, context).type == FileType::Missing && !isOneOf(fileName(path), {".", ".."}))
        path = parentPath(path);
    return path;
}

/// The current folder or a mount point.
bool isEmptyButIrreplaceable(const std::string& folder, const Context& context) {
    const FileInfo own = fileInfo(folder, context);
    if (own.type != FileType::Folder || !listNames(folder, context).empty())
        return false;
    return own.id == fileInfo(".", context).id || own.id.device != fileInfo(parentPath(folder), context).id.device;
}

Extracted extractAndPublish(const OpenFile& archive, const std::string& folder, const std::string& receipt,
                            const Context& context) {
    const StagingFolder staging(parentPath(folder), fmt::format(".cairn-unpacking-{:08x}", crc32Of(fileName(folder))));
    Extracted extracted = extract(archive.source, staging.path(), freeBytes(staging.path()), context);
    deleteTree(joinPath(staging.path(), receiptName), context);
    writeNewFile(joinPath(staging.path(), receiptName), receipt);
    syncFileSystem(staging.path());
    if (entryInfo(folder, context))
        copyAccess(folder, staging.path());
    moveReplacing(staging.path(), folder, context);
    syncFolder(parentPath(folder), context);
    staging.discardRivals();
    return extracted;
}

/// Nothing where another process was first. Without locks that reach every machine, several can extract at once.
std::optional<Extracted> extractInTurn(const std::string& archive, const OpenFile& file, const std::string& folder,
                                       const std::string& receipt, const Context& context) {
    if (isUnpacked(folder, receipt, context))
        return std::nullopt;
    FullRead(context).add(archive, file.info.size).announce();
    try {
        return extractAndPublish(file, folder, receipt, context);
    } catch (const Error&) {
        if (!isUnpacked(folder, receipt, context))
            throw;
        return std::nullopt;
    }
}

} // namespace

std::string UnpackReport::summary() const {
    return fmt::format("{}, {}, in {:.1f} s", formatCount(extracted.files, "file"), formatBytes(extracted.bytes),
                       time.count());
}

bool isNamedLikeArchive(const std::string& path) {
    return suffixLength(path) > 0;
}

bool isRunArchive(const std::string& path, const Context& context) {
    return isNamedLikeArchive(path) && fileInfo(path, context).type == FileType::Regular &&
           !isCheckpoint(path, context);
}

UnpackReport unpack(const std::string& archive, const UnpackOptions& options, const Context& context) try {
    const auto start = std::chrono::steady_clock::now();
    UnpackReport report{options.folder.empty() ? defaultFolder(archive, context) : options.folder};
    if (!capabilitiesOf(report.folder, context).writesInPlace)
        throw Error(ErrorCode::Usage, "an archive can be extracted only into a folder on this machine", report.folder);
    const OpenFile file = openFile(archive, context);
    if (isCheckpoint(archive, context))
        throw Error(ErrorCode::Usage, "a checkpoint, not an archive of a run; the other commands read it as it is");
    const std::string receipt = receiptFor(file, context);
    report.wasSkipped = isUnpacked(report.folder, receipt, context);
    if (!report.wasSkipped && options.isDryRun) {
        report.extracted =
            extract(file.source, {}, freeBytes(nearestFolderThatExists(report.folder, context)), context);
    } else if (!report.wasSkipped) {
        createFolders(parentPath(report.folder), context);
        clearAbandonedWork(parentPath(report.folder));
        // An empty folder may be there already, behind a link or under a name such as ".".
        const std::string folder = canonicalPath(report.folder, context);
        if (isEmptyButIrreplaceable(folder, context))
            throw Error(ErrorCode::Usage,
                        "the current folder or a mount point cannot be replaced; name a new folder inside it",
                        report.folder);
        const LockFile lock(joinPath(parentPath(folder), fmt::format(".cairn-lock-{:08x}", crc32Of(fileName(folder)))),
                            options.onWait, context);
        const std::optional<Extracted> extracted = extractInTurn(archive, file, folder, receipt, context);
        report.wasSkipped = !extracted;
        report.extracted = extracted.value_or(Extracted());
    }
    report.time = std::chrono::steady_clock::now() - start;
    return report;
} catch (const Error& error) {
    // The name of a temporary file would mean nothing to the user.
    if (contains(error.path(), ".cairn-"))
        throw Error(error.code(), "it cannot be extracted there: " + error.cause(), archive);
    throw error.at(archive);
}

UnpackReport unpackToBrowse(const std::string& archive, const Context& context) {
    try {
        if (capabilitiesOf(archive, context).writesInPlace)
            return unpack(archive, {}, context);
    } catch (const Error& error) {
        if (error.code() != ErrorCode::Denied && error.code() != ErrorCode::Exists)
            throw;
    }
    const std::string home = joinPath(
        cacheFolder(), fmt::format("unpacked/{:08x}", crc32Of(receiptFor(openFile(archive, context), context))));
    return unpack(archive, {joinPath(home, fileName(defaultFolder(archive, context)))}, context);
}

} // namespace cairn
