#include "core/formats/orbax/ocdbt.h"

#include "core/base/checksum.h"
#include "core/base/display.h"
#include "core/containers/protobuf.h"
#include "core/formats/orbax/zstd_stream.h"
#include "core/storage/path.h"

#include <set>

namespace cairn {
namespace {

using Column = std::vector<std::uint64_t>;

constexpr std::string_view manifestMagic = "\x0C\xDB\x3A\x2A";
constexpr std::string_view nodeMagic = "\x0C\xDB\x20\xDE";
/// Orbax lets a node grow to 100 MB.
constexpr std::uint64_t largestNode = 128 * limits::mebibyte;
/// Of all nodes, keys and paths, once they are expanded.
constexpr std::uint64_t largestTree = 1024 * limits::mebibyte;
constexpr std::uint64_t mostRows = 4'000'000;
constexpr std::size_t longestPath = 4096;

[[noreturn]] void throwBadTree() {
    throwCorrupt("its index is corrupt");
}

/// Checks what surrounds a manifest or a node, and gives the body.
std::string openEnvelope(std::string_view bytes, std::string_view magic) {
    constexpr std::size_t fixedBytes = 12;
    constexpr std::size_t checksumBytes = 4;
    if (bytes.size() < fixedBytes + checksumBytes)
        throwTruncated();
    if (!bytes.starts_with(magic))
        throwBadTree();
    if (loadLittle<std::uint64_t>(bytes, magic.size()) > bytes.size())
        throwTruncated();
    const std::string_view checked = bytes.substr(0, bytes.size() - checksumBytes);
    if (crc32cOf(checked) != loadLittle<std::uint32_t>(bytes, checked.size()))
        throwCorrupt("its index fails its checksum");
    const SourcePtr source = memorySource(checked);
    Cursor cursor(*source, fixedBytes, fixedBytes);
    const std::uint64_t version = readVarint(cursor);
    const std::uint64_t compression = readVarint(cursor);
    if (version != 0 || compression > 1)
        throw Error(ErrorCode::Unsupported, "its index is of a later version of OCDBT than Cairn reads");
    const std::string_view body = checked.substr(cursor.position());
    return compression == 0 ? std::string(body) : expandZstd(body, largestNode);
}

/// A body holds tables, and each of those is written column by column.
class Body {
public:
    /// `budget` is what the whole tree may still take, in bytes.
    Body(std::string bytes, std::uint64_t& budget)
        : source_(owningSource(std::move(bytes))), cursor_(*source_), budget_(budget) {
        spend(source_->size());
    }

    std::uint64_t number() { return readVarint(cursor_); }
    std::uint8_t byte() { return cursor_.read<std::uint8_t>(); }
    std::string_view take(std::uint64_t bytes) { return cursor_.take(bytes); }

    std::size_t rowCount() {
        constexpr std::uint64_t bytesPerRow = largestTree / mostRows;
        const std::uint64_t count = number();
        if (count > cursor_.remaining())
            throwBadTree();
        spend(count * bytesPerRow);
        return count;
    }

    Column column(std::size_t rows) {
        Column numbers(rows);
        std::ranges::generate(numbers, [this] { return number(); });
        return numbers;
    }

    /// How much each string shares with the one before it. The first shares nothing, so that is not written.
    Column sharedLengths(std::size_t rows) {
        Column shared = column(rows == 0 ? 0 : rows - 1);
        shared.insert(shared.begin(), 0);
        return shared;
    }

    /// Each gets `prefix` in front.
    std::vector<std::string> strings(const std::string& prefix, const Column& shared, const Column& own) {
        std::vector<std::string> all;
        all.reserve(own.size());
        std::string text;
        for (std::size_t i = 0; i < own.size(); ++i) {
            if (shared[i] > text.size())
                throwBadTree();
            text.resize(shared[i]);
            text += take(own[i]);
            spend(prefix.size() + text.size());
            all.push_back(prefix + text);
        }
        return all;
    }

    void spend(std::uint64_t bytes) {
        if (bytes > budget_)
            throw Error(ErrorCode::Limit, "its index needs more than the limit of 1 GiB of memory");
        budget_ -= bytes;
    }

private:
    SourcePtr source_;
    Cursor cursor_;
    std::uint64_t& budget_;
};

struct DataFile {
    std::string path;
    std::size_t baseLength = 0; ///< That much of the path goes before the paths that its nodes name.
};

std::vector<DataFile> readDataFiles(Body& body, const std::string& base) {
    const std::size_t count = body.rowCount();
    const Column shared = body.sharedLengths(count);
    const Column own = body.column(count);
    const Column baseLengths = body.column(count);
    std::vector<DataFile> files;
    files.reserve(count);
    for (std::string& path : body.strings(base, shared, own)) {
        if (path.size() > longestPath || baseLengths[files.size()] > path.size() - base.size())
            throwBadTree();
        const std::size_t baseLength = base.size() + baseLengths[files.size()];
        files.push_back({std::move(path), baseLength});
    }
    return files;
}

const DataFile& fileAt(const std::vector<DataFile>& files, std::uint64_t index) {
    if (index >= files.size())
        throwBadTree();
    return files[index];
}

struct NodePlace {
    DataFile file;
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
    int height = 0;
    std::string keyPrefix;
};

class TreeReader {
public:
    TreeReader(const FileFinder& findFile, Arena& arena, SourceCache& cache)
        : findFile_(findFile), arena_(arena), cache_(cache) {}

    OcdbtValues read() {
        const StoredValue manifest = wholeFile(std::string(ocdbtManifestName));
        withBody(manifest, manifestMagic, [this](Body& body) { readManifest(body); });
        while (!pending_.empty()) {
            cache_.context().throwIfStopped();
            const NodePlace node = std::move(pending_.back());
            pending_.pop_back();
            withBody(valueIn(node.file, node.offset, node.size), nodeMagic, [&](Body& body) { readNode(body, node); });
        }
        return std::move(values_);
    }

private:
    StoredValue wholeFile(const std::string& path) {
        const auto [known, isNew] = files_.try_emplace(path);
        if (isNew) {
            if (!staysInside(path))
                throwCorrupt("it refers to a file outside its own folder: " + shortened(path, 200));
            const Storage* file = findFile_(path);
            known->second = {file, 0, file != nullptr ? file->size() : 0, arena_.copy(path)};
        }
        return known->second;
    }

    StoredValue valueIn(const DataFile& file, std::uint64_t offset, std::uint64_t size) {
        const StoredValue whole = wholeFile(file.path);
        return {whole.file, offset, size, whole.fileName};
    }

    /// Any error names the file.
    void withBody(const StoredValue& stored, std::string_view magic, const std::function<void(Body&)>& use) {
        const std::string name = shortened(stored.fileName, 200);
        if (stored.file == nullptr)
            throw Error(ErrorCode::NotFound, name + " is missing: it is part of the index of all arrays");
        try {
            if (stored.size > largestNode)
                throw Error(ErrorCode::Limit, "a part of its index is larger than the limit of 128 MiB");
            // Two ways to one node would let a small tree stand for a vast one.
            if (!visited_.emplace(stored.fileName, stored.offset).second)
                throwBadTree();
            Body body(openEnvelope(cache_.open(*stored.file)->readString(stored.offset, stored.size), magic), budget_);
            use(body);
        } catch (const Error& error) {
            throw Error(error.code(), name + ": " + error.cause());
        }
    }

    static void skipConfiguration(Body& body) {
        constexpr std::size_t uuidBytes = 16;
        body.take(uuidBytes);
        if (body.number() != 0)
            throw Error(ErrorCode::Unsupported, "its versions are in numbered manifests, which Cairn does not read");
        body.column(2); // These are the sizes of the largest inline value and of the largest node.
        body.byte();    // This is the arity of the tree of versions.
        const bool hasCompressionLevel = body.number() != 0;
        if (hasCompressionLevel)
            body.take(sizeof(std::int32_t));
    }

    /// The newest versions are listed in the manifest itself, and the last of those is the current one.
    void readManifest(Body& body) {
        skipConfiguration(body);
        const std::vector<DataFile> files = readDataFiles(body, "");
        const std::size_t count = body.rowCount();
        if (count == 0)
            throwBadTree();
        body.column(count); // These number the versions.
        const int height = static_cast<unsigned char>(body.take(count).back());
        const std::uint64_t file = body.column(count).back();
        const std::uint64_t offset = body.column(count).back();
        const std::uint64_t size = body.column(count).back();
        const bool isEmpty = size == UINT64_MAX;
        if (!isEmpty)
            pending_.push_back({fileAt(files, file), offset, size, height, ""});
    }

    void readNode(Body& body, const NodePlace& node) {
        if (body.byte() != node.height)
            throwBadTree();
        const std::vector<DataFile> files = readDataFiles(body, node.file.path.substr(0, node.file.baseLength));
        const std::size_t count = body.rowCount();
        const Column shared = body.sharedLengths(count);
        const Column own = body.column(count);
        if (node.height == 0)
            return readValues(body, body.strings(node.keyPrefix, shared, own), files);

        const Column inherited = body.column(count);
        const std::vector<std::string> keys = body.strings(node.keyPrefix, shared, own);
        const Column fileIndexes = body.column(count);
        const Column offsets = body.column(count);
        const Column sizes = body.column(count);
        for (std::size_t i = 0; i < count; ++i) {
            if (inherited[i] > keys[i].size() - node.keyPrefix.size())
                throwBadTree();
            const DataFile& file = fileAt(files, fileIndexes[i]);
            body.spend(file.path.size());
            pending_.push_back(
                {file, offsets[i], sizes[i], node.height - 1, keys[i].substr(0, node.keyPrefix.size() + inherited[i])});
        }
    }

    /// A small value lies in the leaf itself.
    void readValues(Body& body, std::vector<std::string> keys, const std::vector<DataFile>& files) {
        const Column sizes = body.column(keys.size());
        const Column isInFile = body.column(keys.size());
        const auto countInFiles = static_cast<std::size_t>(std::ranges::count(isInFile, 1U));
        const Column fileIndexes = body.column(countInFiles);
        const Column offsets = body.column(countInFiles);
        std::size_t next = 0;
        for (std::size_t i = 0; i < keys.size(); ++i) {
            StoredValue& value = values_[std::move(keys[i])];
            if (isInFile[i] > 1)
                throwBadTree();
            if (isInFile[i] == 0) {
                value = {arena_.make<MemoryStorage>(arena_.copy(body.take(sizes[i]))), 0, sizes[i], {}};
                continue;
            }
            value = valueIn(fileAt(files, fileIndexes[next]), offsets[next], sizes[i]);
            if (value.file == nullptr)
                value.file = arena_.make<DeferredStorage>(0U);
            ++next;
        }
    }

    const FileFinder& findFile_;
    Arena& arena_;
    SourceCache& cache_;
    std::uint64_t budget_ = largestTree;
    std::map<std::string, StoredValue> files_;
    std::set<std::pair<std::string_view, std::uint64_t>> visited_;
    std::vector<NodePlace> pending_;
    OcdbtValues values_;
};

} // namespace

OcdbtValues readOcdbt(const FileFinder& findFile, Arena& arena, SourceCache& cache) {
    return TreeReader(findFile, arena, cache).read();
}

} // namespace cairn
