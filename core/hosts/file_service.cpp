#include "core/hosts/file_service.h"

#include "core/engine/json_rules.h"
#include "core/hosts/file_calls.h"
#include "core/hosts/frames.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/local/local_folders.h"
#include "core/storage/path.h"

namespace cairn {
namespace {

using nlohmann::json;

struct Arriving {
    explicit Arriving(const std::string& folder) : work(folder) {}

    WorkPath work;
    NewFile file{work.path()};
};

FileAction actionOf(const json& call) {
    return static_cast<FileAction>(call.at("action").get<std::uint8_t>());
}

json listingJson(const FolderListing& listing) {
    json entries = json::array();
    for (const FolderEntry& entry : listing.entries)
        entries.push_back({entry.name, static_cast<int>(entry.type), entry.isLink});
    return {listing.id.device, listing.id.inode, std::move(entries)};
}

std::string readPiece(const std::string& path, const json& call, const Context& context) {
    const OpenFile file = openFile(path, context);
    if (file.info != infoOfJson(call.at("info")))
        throw Error(ErrorCode::Changed, "it changed while it was read", path);
    return file.source->readString(call.at("offset"), std::min(call.at("length").get<std::uint64_t>(), filePieceBytes));
}

} // namespace

std::string FileService::answer(std::string_view payload, const Context& context) {
    const std::size_t end = std::min(payload.find('\0'), payload.size());
    const json call = fromJsonText(payload.substr(0, end));
    const std::string path = call.at("path");
    switch (actionOf(call)) {
    case FileAction::Describe:
        return toJsonText(infoJson(fileInfo(path, context)));
    case FileAction::DescribeEntry: {
        const std::optional<EntryInfo> entry = entryInfo(path, context);
        return toJsonText(entry ? json{infoJson(entry->file), entry->isLink, entry->hardLinks} : json());
    }
    case FileAction::List:
        return toJsonText(listingJson(listFolder(path, context)));
    case FileAction::Resolve:
        return toJsonText(canonicalPath(path, context));
    case FileAction::Read:
        return readPiece(path, call, context);
    default:
        return toJsonText(write(call, payload.substr(std::min(end + 1, payload.size())), context));
    }
}

json FileService::write(const json& call, std::string_view data, const Context& context) {
    const std::string path = call.at("path");
    switch (actionOf(call)) {
    case FileAction::MakeRoom: {
        const auto folder = std::make_shared<TemporaryFolder>();
        return {places_.hold(folder), folder->path()};
    }
    case FileAction::BeginWriting:
        createFolders(parentPath(path), context);
        return places_.hold(std::make_shared<Arriving>(parentPath(path)));
    case FileAction::Write:
        places_.find<Arriving>(call.at("place"))->file.write(call.at("offset"), data);
        return {};
    case FileAction::FinishWriting: {
        const auto arriving = places_.take<Arriving>(call.at("place"));
        arriving->file.sync();
        requireReadsBack(arriving->work.path(), call.at("length"), call.at("crc"), context);
        moveReplacing(arriving->work.path(), path, context);
        syncFolder(parentPath(path), context);
        return {};
    }
    case FileAction::Move:
        (call.at("replaces") ? moveReplacing : moveWithoutReplacing)(path, call.at("to"), context);
        return {};
    case FileAction::Delete:
        deleteTree(path, context);
        return {};
    default:
        throwCorrupt("an unknown call about a file");
    }
}

} // namespace cairn
