#include "core/hosts/host_files.h"

#include "core/base/checksum.h"
#include "core/base/text.h"
#include "core/engine/json_rules.h"
#include "core/hosts/file_calls.h"
#include "core/storage/address.h"
#include "core/storage/network.h"

namespace cairn {
namespace {

using nlohmann::json;

/// A round trip takes as long as this many bytes do on a slow line.
constexpr std::uint64_t readAheadBytes = std::uint64_t{64} * 1024;

Frame callAbout(const Host& host, FileAction action, const std::string& path, json call, const Context& context,
                std::string_view data = {}) try {
    call["action"] = static_cast<int>(action);
    call["path"] = host.paths.toHost(path);
    const Patience patience = action >= FileAction::FinishWriting ? Patience::UntilEnd : Patience::None;
    Frame frame =
        host.connection->call(FrameKind::File, (toJsonText(std::move(call)) + '\0').append(data), patience, context);
    if (frame.kind != FrameKind::Result)
        host.answerIn(frame);
    return frame;
} catch (const Error& error) {
    if (error.advice().remedy == Remedy::Reconnect)
        NetworkFailures::note(error, context);
    throw;
}

/// Makes a value of the answer, whose texts are left as the host spelled them.
template <class Make>
auto parsed(const Frame& frame, Make make) try {
    return make(fromJsonText(frame.payload));
} catch (const json::exception&) {
    throwCorrupt("the host's answer about a file is not what was expected");
}

FolderListing listingOf(const json& answer) {
    FolderListing listing{{answer.at(0), answer.at(1)}};
    for (const json& entry : answer.at(2)) {
        const std::string name = entry.at(0);
        // A copy of the folder would put its files under these names.
        if (isOneOf(name, {"", ".", ".."}) || contains(name, "/") || name.find('\0') != std::string::npos)
            throwCorrupt("the host lists a name that no file can have");
        listing.entries.push_back({name, typeOfJson(entry.at(1)), entry.at(2)});
    }
    return listing;
}

class HostSource final : public ByteSource {
public:
    HostSource(Host host, std::string path, const FileInfo& info, Context context)
        : ByteSource(info.size), host_(std::move(host)), path_(std::move(path)), info_(info),
          context_(std::move(context)) {}

    void serve(const Context& context) override { context_ = context; }

private:
    void readInBounds(std::uint64_t offset, std::span<char> out, ReadAheadBounds bounds) override {
        while (!out.empty()) {
            if (offset < start_ || offset >= start_ + piece_.size())
                fetch(offset, out.size() + std::min(bounds.after, out.size() < readAheadBytes ? readAheadBytes : 0));
            const std::size_t count = piece_.copy(out.data(), out.size(), offset - start_);
            offset += count;
            out = out.subspan(count);
        }
    }

    void fetch(std::uint64_t offset, std::uint64_t wanted) {
        const std::uint64_t length = std::min({wanted, size() - offset, filePieceBytes});
        const json call{{"info", infoJson(info_)}, {"offset", offset}, {"length", length}};
        piece_ = callAbout(host_, FileAction::Read, path_, call, context_).payload;
        start_ = offset;
        if (piece_.size() != length)
            throw Error(ErrorCode::Io, "the host sent another length than was asked for", path_);
    }

    Host host_;
    std::string path_;
    FileInfo info_;
    Context context_;
    std::uint64_t start_ = 0;
    std::string piece_;
};

class HostFiles final : public FileSystem {
public:
    explicit HostFiles(Hosts& hosts) : hosts_(hosts) {}

    bool holds(std::string_view path, const Context& /*context*/) override { return !hostRootOf(path).empty(); }
    Capabilities capabilities() const override { return {.isSlow = true}; }

    FileInfo fileInfo(const std::string& path, const Context& context) override {
        return parsed(ask(FileAction::Describe, path, context), infoOfJson);
    }

    std::optional<EntryInfo> entryInfo(const std::string& path, const Context& context) override {
        return parsed(ask(FileAction::DescribeEntry, path, context), [](const json& entry) {
            return entry.is_null() ? std::nullopt
                                   : std::optional(EntryInfo{infoOfJson(entry.at(0)), entry.at(1), entry.at(2)});
        });
    }

    FolderListing listFolder(const std::string& path, const Context& context) override {
        return parsed(ask(FileAction::List, path, context), listingOf);
    }

    std::vector<std::string> listNames(const std::string& path, const Context& context) override {
        std::vector<std::string> names;
        std::ranges::transform(listFolder(path, context).entries, std::back_inserter(names), &FolderEntry::name);
        return names;
    }

    OpenFile openFile(const std::string& path, const Context& context) override {
        const FileInfo info = fileInfo(path, context);
        if (info.type != FileType::Regular)
            throw info.type == FileType::Missing ? notFound(path, context)
                                                 : Error(ErrorCode::Io, "not a regular file", path);
        return {std::make_shared<HostSource>(hosts_.reach(path, Insistence::Low, context), path, info, context), info};
    }

    std::string canonicalPath(const std::string& path) override try {
        const auto real =
            parsed(ask(FileAction::Resolve, path, {}), [](const json& text) { return text.get<std::string>(); });
        return HostPaths(hostRootOf(path), "").fromHost(real);
    } catch (const Error&) {
        return path;
    }

    // Folders are made by the first file in them.
    bool createFolder(const std::string& path, const Context& context) override { return !entryInfo(path, context); }
    void createFolders(const std::string& /*path*/) override {}
    void syncFolder(const std::string& /*path*/) override {}
    bool deleteEmptyFolder(const std::string& /*path*/, const Context& /*context*/) override { return false; }

    void move(const std::string& from, const std::string& to, const Context& context) override {
        moveTo(from, to, true, context);
    }

    void moveWithoutReplacing(const std::string& from, const std::string& to, const Context& context) override {
        moveTo(from, to, false, context);
    }

    void deleteTree(const std::string& path, const Context& context) override {
        ask(FileAction::Delete, path, context);
    }

private:
    Frame ask(FileAction action, const std::string& path, const Context& context, const json& call = json::object()) {
        return callAbout(hosts_.reach(path, Insistence::Low, context), action, path, call, context);
    }

    void moveTo(const std::string& from, const std::string& to, bool replaces, const Context& context) {
        const Host host = hosts_.reach(to, Insistence::Low, context);
        if (hostRootOf(from) == hostRootOf(to)) {
            callAbout(host, FileAction::Move, from, {{"to", host.paths.toHost(to)}, {"replaces", replaces}}, context);
            return;
        }
        if (!replaces && entryInfo(to, context))
            throw Error(ErrorCode::Exists, "it exists already", to, {Remedy::Overwrite});
        const auto place =
            parsed(ask(FileAction::BeginWriting, to, context), [](const json& id) { return id.get<std::uint64_t>(); });
        try {
            send(host, from, to, place, context);
        } catch (...) {
            host.connection->tell(FrameKind::Release, place);
            throw;
        }
    }

    static void send(const Host& host, const std::string& from, const std::string& to, std::uint64_t place,
                     const Context& context) {
        const OpenFile file = cairn::openFile(from, context);
        std::uint32_t crc = 0;
        for (std::uint64_t offset = 0; offset < file.info.size; offset += filePieceBytes) {
            const std::string piece =
                file.source->readString(offset, std::min(filePieceBytes, file.info.size - offset));
            crc = crc32Of(piece, crc);
            callAbout(host, FileAction::Write, to, {{"place", place}, {"offset", offset}}, context, piece);
            context.report(offset + piece.size(), file.info.size);
        }
        callAbout(host, FileAction::FinishWriting, to, {{"place", place}, {"length", file.info.size}, {"crc", crc}},
                  context);
    }

    Hosts& hosts_;
};

} // namespace

std::shared_ptr<FileSystem> makeHostFiles(Hosts& hosts) {
    return std::make_shared<HostFiles>(hosts);
}

RoomOnHost::RoomOnHost(Host host, const Context& context) : host_(std::move(host)) {
    const auto [id, path] =
        parsed(callAbout(host_, FileAction::MakeRoom, "", json::object(), context), [](const json& room) {
            return std::pair(room.at(0).get<std::uint64_t>(), room.at(1).get<std::string>());
        });
    id_ = id;
    path_ = host_.paths.fromHost(path.empty() ? "/" : path);
}

RoomOnHost::~RoomOnHost() {
    host_.connection->tell(FrameKind::Release, id_);
}

} // namespace cairn
