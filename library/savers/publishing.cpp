#include "library/savers/publishing.h"

#include "core/analysis/integrity.h"
#include "core/base/display.h"
#include "core/base/text.h"
#include "core/formats/read_document.h"
#include "core/formats/torch/torch_writer.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/local/local_folders.h"
#include "core/storage/local/process.h"
#include "core/storage/local/work_path.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <array>
#include <ctime>

namespace cairn {

bool isRankZero(train::Rank rank) {
    if (rank)
        return *rank == 0;
    for (const char* name : {"RANK", "SLURM_PROCID", "OMPI_COMM_WORLD_RANK"}) {
        if (const auto number = parseInteger(environmentValue(name)))
            return *number == 0;
    }
    return true;
}

Context contextFor(const std::string& path) {
    Context context = withRemotes({}, makeRemotes());
    // Until this has been asked, NAME:path is taken apart like a local path.
    fileSystemOf(path, context);
    return context;
}

void publish(const std::string& path, const std::string& workFolder,
             const std::function<void(const std::string&)>& write, const Context& context, Existing existing) {
    const auto move = existing == Existing::Replace ? moveReplacing : moveWithoutReplacing;
    if (!capabilitiesOf(path, context).writesInPlace) {
        const TemporaryFolder folder;
        const std::string local = joinPath(folder.path(), fileName(path));
        write(local);
        return move(local, path, context);
    }
    createFolders(parentPath(path), context);
    try {
        WorkPath work(workFolder);
        write(work.path());
        move(work.path(), path, context);
        syncFolder(parentPath(path), context);
        work.remove();
    } catch (const Error& error) {
        throw Error(error.code(), error.cause(), path);
    }
}

void publishText(const std::string& path, std::string_view bytes, const Context& context) {
    publish(
        path, parentPath(path), [&](const std::string& staged) { writeNewFile(staged, bytes); }, context);
}

void writeDict(const std::string& path, const Filler& fill, const Context& context) {
    Arena arena;
    const Value root = makeContainer(arena, Kind::Dict);
    fill(arena, root);
    torchBlueprint(root).write(path, context);
}

Value addSaverState(Arena& arena, Value root, std::string_view saver) {
    const Value state = makeContainer(arena, Kind::Dict);
    addEntry(arena, state, "version", Value(saverStateVersion));
    addEntry(arena, state, "saver", makeString(arena, saver));
    addEntry(arena, root, "cairn", state);
    return state;
}

std::optional<SavedFile> readSaverState(const std::string& path, std::string_view saver, const Context& context,
                                        std::vector<std::string>* damaged) {
    DocumentPtr document;
    try {
        document = readDocument(path, context);
    } catch (const Error& error) {
        if (error.code() == ErrorCode::Io || error.code() == ErrorCode::Denied)
            throw;
        if (error.code() == ErrorCode::NotFound)
            return std::nullopt;
    }
    const bool isWhole = document && !document->fault;
    if (!isWhole && damaged != nullptr)
        damaged->push_back(path);
    const Value state = isWhole ? document->root["cairn"] : Value();
    if (state["saver"].string() != saver)
        return std::nullopt;
    if (state["version"].integer() > saverStateVersion)
        throw Error(ErrorCode::Unsupported, "a later version of Cairn saved it", path);
    return SavedFile{document, state};
}

std::string damageOf(const std::string& path, const Context& context) try {
    const DocumentPtr document = readDocument(path, context);
    if (document->fault)
        return document->fault->message;
    const Integrity integrity = verify(*document, context);
    if (!integrity.badRecords.empty())
        return integrity.badRecords.front().name + " fails its checksum";
    for (const Integrity::NonFinite& found : integrity.nonFinite) {
        if (found.nan > 0)
            return std::string(document->tensors[found.tensor].name) + " holds NaN";
    }
    return {};
} catch (const Error& error) {
    if (error.code() == ErrorCode::Io || error.code() == ErrorCode::Denied)
        throw;
    return error.cause();
}

void setAside(const std::string& path, const Context& context) {
    for (int version = 0; entryInfo(path, context); ++version) {
        const std::string other =
            joinPath(parentPath(path), fmt::format("{}-v{}{}", fileStem(path), version, fileSuffix(path)));
        if (!entryInfo(other, context)) {
            moveWithoutReplacing(path, other, context);
            warn(path + ": it is damaged or another run's, and was renamed to " + std::string(fileName(other)));
        }
    }
}

std::string localTime(std::int64_t nanoseconds, const char* format) {
    const std::time_t seconds = nanoseconds / nanosecondsPerSecond;
    std::tm parts{};
    std::array<char, 64> text{};
    return {text.data(), std::strftime(text.data(), text.size(), format, ::localtime_r(&seconds, &parts))};
}

void warn(const std::string& message) {
    fmt::print(stderr, "cairn: {}\n", printable(message));
}

} // namespace cairn
