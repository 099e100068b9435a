#include "core/ops/unpack/extraction.h"

#include "core/base/display.h"
#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/containers/archive.h"
#include "core/containers/zip.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/path.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

namespace cairn {
namespace {

using Kind = ArchiveEntry::Kind;

/// What even an empty file or folder takes of a disk.
constexpr std::uint64_t entryOverhead = 4096;

/// Without "." and doubled slashes; empty for the top folder.
std::string insidePath(const std::string& recorded) {
    std::vector<std::string_view> parts = split(recorded, '/');
    std::erase_if(parts, [](std::string_view part) { return part.empty() || part == "."; });
    if (!staysInside(portablePath(recorded)))
        throwCorrupt(recorded.empty() ? "an entry's name cannot be read"
                                      : "its entry " + shortened(recorded, 200) + " would land outside the target");
    if (parts.size() > limits::folderDepth)
        throw Error(ErrorCode::Limit, "an entry is deeper than the limit of 200 folders");
    return fmt::format("{}", fmt::join(parts, "/"));
}

/// Only leading ".." are taken, since they alone are sure to climb real folders and not other links.
bool linkStaysInside(const std::string& link, std::string_view target) {
    while (target.starts_with("./") && target.size() > 2)
        target.remove_prefix(2);
    for (auto levels = std::ranges::count(link, '/'); levels > 0 && (target.starts_with("../") || target == "..");
         --levels)
        target = target == ".." ? "." : target.substr(3);
    return staysInside(target);
}

class Extraction {
public:
    Extraction(std::string folder, std::uint64_t room) : folder_(std::move(folder)), room_(room) {}

    Extracted run(ArchiveReader& reader) {
        while (const auto entry = reader.next()) {
            if (const std::string path = insidePath(entry->path); !path.empty())
                add(*entry, path, reader);
        }
        // Links come last, so that nothing is ever written through one.
        for (const auto& [path, entry] : links_) {
            if (!linkStaysInside(path, entry.target))
                leaveOut(path, "it links to " + shortened(entry.target, 200) + ", which may be outside");
            else if (!folder_.empty())
                createLink(entry.target, joinPath(folder_, path));
        }
        for (const auto& [path, time] : folderTimes_)
            setModified(joinPath(folder_, path), time);
        return std::move(result_);
    }

private:
    void add(const ArchiveEntry& entry, const std::string& path, ArchiveReader& reader) {
        if (entry.kind == Kind::Other)
            return leaveOut(path, "it is a device, pipe or socket");
        // tar writes a file that it meets again as a link to itself.
        if (entry.kind == Kind::HardLink && insidePath(entry.target) == path && kinds_.contains(path))
            return;
        claim(path, entry.kind);
        const std::uint64_t bytes = entry.kind == Kind::File ? entry.size : 0;
        take(entryOverhead + bytes);
        result_.bytes += bytes;
        if (entry.kind != Kind::Folder)
            ++result_.files;
        const std::string original = entry.kind == Kind::HardLink ? insidePath(entry.target) : "";
        if (entry.kind == Kind::HardLink &&
            (original == path || !kinds_.contains(original) || kinds_.at(original) != Kind::File))
            throwCorrupt("its entry " + shortened(path, 200) + " is a hard link to no file of the archive");
        if (entry.kind == Kind::Link)
            links_[path] = entry;
        if (!folder_.empty())
            create(entry, path, original, reader);
    }

    /// `original` is the file that a hard link names.
    void create(const ArchiveEntry& entry, const std::string& path, const std::string& original,
                ArchiveReader& reader) {
        const std::string place = joinPath(folder_, path);
        createParents(folder_, path);
        if (entry.kind == Kind::Folder) {
            createFolder(place, localOnly);
            folderTimes_[path] = entry.modifiedNs;
            return;
        }
        // A tar that was appended to holds a file twice, and the later one counts.
        deleteTree(place, localOnly);
        if (entry.kind == Kind::HardLink)
            createHardLink(joinPath(folder_, original), place);
        else if (entry.kind == Kind::File)
            writeFile(entry, place, reader);
    }

    /// Refuses a name that is both a folder and something else, as when an entry lies behind a link.
    void claim(const std::string& path, Kind kind) {
        bool isNew = claimName(path, kind == Kind::HardLink ? Kind::File : kind, path);
        // The folders above a name that was known have been claimed with it.
        for (std::string name = path; isNew && contains(name, "/");) {
            name.resize(name.rfind('/'));
            isNew = claimName(name, Kind::Folder, path);
        }
        if (kinds_.size() > limits::tensors)
            throw Error(ErrorCode::Limit, "it has more than the limit of 2,000,000 entries");
    }

    /// Returns whether the name is new. It is that of the entry at `path`, or of a folder above that.
    bool claimName(const std::string& name, Kind kind, const std::string& path) {
        const auto [known, isNew] = kinds_.emplace(name, kind);
        if (known->second == kind)
            return isNew;
        const std::string entry = "its entry " + shortened(path, 200);
        if (known->second == Kind::Link || kind == Kind::Link)
            throwCorrupt(entry + " leads through a link, and could land outside the target");
        throwCorrupt(entry + " is both a file and a folder");
    }

    void take(std::uint64_t bytes) {
        if (bytes > room_ - taken_)
            throw Error(ErrorCode::NoSpace, fmt::format("it would not fit: it needs at least {}, and {} is free",
                                                        formatBytes(taken_ + bytes), formatBytes(room_)));
        taken_ += bytes;
    }

    static void writeFile(const ArchiveEntry& entry, const std::string& place, ArchiveReader& reader) {
        {
            const NewFile file(place);
            std::uint64_t end = 0;
            reader.readData([&](std::uint64_t offset, std::string_view bytes) {
                if (!rangeFits(offset, bytes.size(), entry.size))
                    throwCorrupt("its entry " + shortened(entry.path, 200) + " is larger than it says");
                file.write(offset, bytes);
                if (!bytes.empty())
                    end = std::max(end, offset + bytes.size());
            });
            if (end < entry.size)
                file.write(entry.size - 1, {"\0", 1});
        }
        entry.applyPermissions(place);
        setModified(place, entry.modifiedNs);
    }

    void leaveOut(const std::string& path, const std::string& reason) {
        constexpr std::size_t mostWarnings = 20;
        if (result_.warnings.size() < mostWarnings)
            result_.warnings.push_back(shortened(path, 200) + " was left out: " + reason);
        else if (result_.warnings.size() == mostWarnings)
            result_.warnings.emplace_back("more were left out");
    }

    std::string folder_;
    std::uint64_t room_;
    std::uint64_t taken_ = 0;
    std::map<std::string, Kind> kinds_;
    std::map<std::string, ArchiveEntry> links_;
    std::map<std::string, std::int64_t> folderTimes_;
    Extracted result_;
};

} // namespace

Extracted extract(const SourcePtr& archive, const std::string& folder, std::uint64_t room, const Context& context) {
    // A zip lists its entries, so a bad or oversized one is refused before anything is written.
    if (!folder.empty() && startsLikeZip(archive->readString(0, std::min<std::uint64_t>(archive->size(), 4))))
        extract(archive, {}, room, context.silent());
    ArchiveReader reader(archive, context);
    return Extraction(folder, room).run(reader);
}

} // namespace cairn
