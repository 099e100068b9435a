/// TensorFlow's bundles: an index, and shards of bytes beside it.
#include "core/formats/tensorflow/bundle.h"

#include "core/base/checksum.h"
#include "core/base/display.h"
#include "core/base/text.h"
#include "core/containers/protobuf.h"
#include "core/formats/distributed/distributed_chunks.h"
#include "core/formats/format.h"
#include "core/formats/python_snippet.h"
#include "core/formats/tensorflow/index_entries.h"
#include "core/formats/tensorflow/index_table.h"
#include "core/formats/tensorflow/object_graph.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <unordered_set>

namespace cairn {
namespace {

using namespace bundle;
using namespace std::string_view_literals;

constexpr std::uint64_t mostShards = 99'999;
/// The checksum of texts covers their lengths, which a listing has to read for it.
constexpr std::int64_t mostCheckedTexts = 65536;

bool isShardName(std::string_view name) {
    // Every file that is read comes here, and a glob is slow.
    return contains(name, ".data-") &&
           matchesGlob("?*.data-[0-9][0-9][0-9][0-9][0-9]-of-[0-9][0-9][0-9][0-9][0-9]", name);
}

/// TensorFlow 1 saves its graph in a ".meta" file.
std::string indexBeside(std::string_view name) {
    if (!name.ends_with(".meta") && !isShardName(name))
        return {};
    return std::string(name.substr(0, name.rfind('.'))).append(indexSuffix);
}

/// The first entry has an empty key, and a header that starts with the number of shards and ends with the version.
bool recognises(const Sample& sample) {
    const std::string_view head = sample.head;
    if (head.size() > 4 && head.starts_with("\0\0"sv) && head[3] == '\x08' &&
        contains(head.substr(4, static_cast<std::uint8_t>(head[2])), "\x1A\x02\x08"))
        return true;
    if (!sample.name.ends_with(indexSuffix))
        return isShardName(sample.name);
    // Compression moves the header by a few bytes.
    return endsLikeTable(head) || contains(head.substr(0, 24), "\x1A\x02\x08\x01");
}

bool overlap(const Chunk& a, const Chunk& b) {
    for (std::size_t axis = 0; axis < a.origin.size(); ++axis) {
        if (std::max(a.origin[axis], b.origin[axis]) >=
            std::min(a.origin[axis] + a.sizes[axis], b.origin[axis] + b.sizes[axis]))
            return false;
    }
    return true;
}

class BundleReader {
public:
    explicit BundleReader(const FormatInput& input)
        : input_(input), arena_(input.arena()), table_(input.open()->readString(0, input.bytes.size())),
          entries_(readTable(table_, arena_)), root_(makeContainer(arena_, Kind::Dict)),
          keys_(makeContainer(arena_, Kind::Dict)) {}

    Value read() {
        if (entries_.empty() || !entries_.front().key.empty())
            throwCorrupt("its index lacks the header");
        header_ = parseHeader(entries_.front().value);
        if (header_.shards > mostShards)
            throw Error(ErrorCode::Limit, "it has more than the limit of 99,999 shards");
        const NamesByKey names = readObjectGraph();
        for (const TableEntry& entry : entries_) {
            input_.context().throwIfStopped();
            // The keys of slices start with a zero.
            if (entry.key.empty() || entry.key.front() == '\0' || entry.key == objectGraphKey)
                continue;
            const auto name = names.find(entry.key);
            add(unusedName(name != names.end() ? name->second : nameByKey(entry.key)), entry.key,
                parseEntry(entry.value));
        }
        std::ranges::stable_sort(root_.container()->entries, [](const Entry& a, const Entry& b) {
            const auto isLater = [](const Entry& entry) { return entry.key.string().starts_with(optimizerPrefix); };
            return isLater(a) != isLater(b) ? isLater(b) : naturalLess(a.key.string(), b.key.string());
        });
        addEntry(arena_, root_, keysKey, keys_);
        return root_;
    }

private:
    std::optional<IndexEntry> find(std::string_view key) const {
        const auto found = std::ranges::lower_bound(entries_, key, {}, &TableEntry::key);
        return found != entries_.end() && found->key == key ? std::optional(parseEntry(found->value)) : std::nullopt;
    }

    std::string_view unusedName(const std::string& wanted) {
        std::string name = wanted;
        for (int& repeats = repeats_[wanted]; !names_.insert(name).second;)
            name = fmt::format("{}_{}", wanted, ++repeats);
        return arena_.copy(name);
    }

    const Storage* bytesOf(const IndexEntry& entry) {
        if (entry.shard >= header_.shards || !rangeFits(entry.offset, entry.bytes, INT64_MAX))
            throwCorrupt("its index places a tensor outside its shards");
        const auto name = [&] {
            return fmt::format("{}.data-{:05}-of-{:05}", fileStem(input_.document.path), entry.shard, header_.shards);
        };
        const Storage*& shard = shards_[entry.shard];
        if (shard == nullptr)
            shard = input_.sideFile(name());
        const Storage* bytes = arena_.make<RangeStorage>(*shard, entry.offset, entry.bytes);
        if (bytes->available() < entry.bytes && !input_.document.fault)
            input_.noteFault(FaultKind::Truncated, name() + " is truncated");
        return bytes;
    }

    /// Texts are stored as their lengths, a checksum of those, and their bytes. The entry's checksum takes each length
    /// as four bytes. Null where they are cut off or corrupt.
    const Storage* checksummedForm(const Storage& stored, std::int64_t count) const try {
        const SourcePtr source = input_.cache.open(stored);
        Cursor cursor(*source, 0, 512);
        const std::span<std::uint32_t> lengths = arena_.array<std::uint32_t>(count);
        for (std::uint32_t& length : lengths)
            length = static_cast<std::uint32_t>(readVarint(cursor));
        const std::string_view spelled(reinterpret_cast<const char*>(lengths.data()), lengths.size_bytes());
        const std::array<const Storage*, 2> parts{
            arena_.make<MemoryStorage>(spelled),
            arena_.make<RangeStorage>(stored, cursor.position(), cursor.remaining())};
        return arena_.make<JoinedStorage>(arena_.copyOf<const Storage*>(parts));
    } catch (const Error& error) {
        if (error.code() != ErrorCode::Truncated && error.code() != ErrorCode::Corrupt)
            throw;
        return nullptr;
    }

    NamesByKey readObjectGraph() {
        // The length of the one text, and its checksum.
        constexpr std::size_t preambleBytes = 8;
        const std::optional<IndexEntry> entry = find(objectGraphKey);
        if (!entry)
            return {};
        if (entry->bytes > limits::headerBytes)
            throw Error(ErrorCode::Limit, "its graph of objects is larger than the limit of 100 MB");
        const Storage* stored = bytesOf(*entry);
        if (stored->available() < stored->size())
            return {};
        const Storage* form = checksummedForm(*stored, 1);
        const std::string bytes = form != nullptr ? input_.cache.open(*form)->readString(0, form->size()) : "";
        if (bytes.size() >= preambleBytes && crc32cOf(bytes) == entry->crc32c)
            return nameByObjectGraph(std::string_view(bytes).substr(preambleBytes));
        input_.noteFault(FaultKind::Checksum, "its graph of objects fails its checksum");
        return {};
    }

    void addTexts(std::string_view name, const IndexEntry& entry) {
        const Storage* stored = bytesOf(entry);
        addEntry(arena_, root_, name, Value(stored));
        const std::int64_t count = elementCount(entry.shape);
        if (!entry.isText() || !entry.slices.empty() || count > mostCheckedTexts || entry.bytes > UINT32_MAX ||
            stored->available() < stored->size())
            return;
        const Storage* form = checksummedForm(*stored, count);
        input_.document.checksummed.push_back({name, form != nullptr ? form : stored, entry.crc32c});
    }

    Tensor* makeStored(std::string_view name, const IndexEntry& entry, DType dtype) {
        if (bytesFor(dtype, elementCount(entry.shape)) != entry.bytes)
            throwCorrupt(shortened(name, 200) + " has another size than its shape needs");
        const Storage* bytes = bytesOf(entry);
        input_.document.checksummed.push_back({name, bytes, entry.crc32c});
        return makeRowMajor(arena_, dtype, entry.shape, bytes);
    }

    Chunk makeChunk(std::string_view name, const IndexEntry& part, const Slice& slice, const Tensor& whole) {
        bool fits = part.dtype() == whole.dtype && slice.origin.size() == whole.shape.size() &&
                    part.shape.size() == whole.shape.size();
        for (std::size_t axis = 0; fits && axis < whole.shape.size(); ++axis) {
            const std::int64_t size = slice.sizes[axis] == -1 ? whole.shape[axis] : slice.sizes[axis];
            fits = size == part.shape[axis] && rangeFits(slice.origin[axis], size, whole.shape[axis]);
        }
        if (!fits)
            throwCorrupt("a slice of " + shortened(name, 200) + " does not fit it");
        const Tensor* stored = makeStored(name, part, whole.dtype);
        return {arena_.copyOf<std::int64_t>(slice.origin), stored->shape, nullptr, stored};
    }

    Tensor* joinSlices(std::string_view name, std::string_view key, const IndexEntry& entry, DType dtype) {
        Tensor* whole = makeRowMajor(arena_, dtype, entry.shape, nullptr);
        std::vector<Chunk> chunks;
        std::int64_t covered = 0;
        for (const Slice& slice : entry.slices) {
            const std::optional<IndexEntry> part = find(keyOfSlice(key, slice));
            if (!part)
                continue;
            const Chunk chunk = makeChunk(name, *part, slice, *whole);
            if (std::ranges::any_of(chunks, [&](const Chunk& other) { return overlap(chunk, other); }))
                throwCorrupt("the slices of " + shortened(name, 200) + " overlap");
            covered += chunk.stored->isIntact() ? chunk.stored->elementCount : 0;
            chunks.push_back(chunk);
        }
        whole->storage = joinChunks(arena_, dtype, whole->shape, chunks, covered == whole->elementCount);
        return whole;
    }

    void add(std::string_view name, std::string_view key, const IndexEntry& entry) {
        if (entry.isText() || entry.isObject())
            return addTexts(name, entry);
        const std::optional<DType> dtype = entry.dtype();
        if (!dtype)
            return input_.document.unread.push_back(
                {std::string(name), fmt::format("Cairn does not read its type, which has the number {}", entry.type)});
        Tensor* tensor = entry.slices.empty() ? makeStored(name, entry, *dtype) : joinSlices(name, key, entry, *dtype);
        tensor->bigEndian = header_.isBigEndian;
        addEntry(arena_, root_, name, Value(tensor));
        addEntry(arena_, keys_, name, Value(Kind::String, key));
    }

    const FormatInput& input_;
    Arena& arena_;
    std::string table_;
    std::vector<TableEntry> entries_;
    Header header_;
    Value root_;
    Value keys_;
    std::map<std::uint64_t, const Storage*> shards_;
    std::unordered_set<std::string> names_;
    std::unordered_map<std::string, int> repeats_;
};

[[noreturn]] void refuseShard(const FormatInput& input) {
    const std::string index = indexBeside(fileName(input.document.path));
    if (input.sideFile(index)->position())
        throw Error(ErrorCode::UnknownFormat, "it holds only the bytes of a checkpoint; open " + index);
    throw Error(ErrorCode::NotFound, index + " is missing, without which these bytes cannot be read");
}

Value read(const FormatInput& input) {
    if (isShardName(fileName(input.document.path)))
        refuseShard(input);
    if (input.bytes.size() > limits::headerBytes)
        throw Error(ErrorCode::Limit, "its index is larger than the limit of 100 MB");
    return BundleReader(input).read();
}

std::string python(const PythonLoad& load) {
    const std::string_view key = load.tensor.document->root[keysKey][load.tensor.named.name].string();
    return fmt::format(
        "import tensorflow as tf\ntensor = tf.train.load_checkpoint({}.removesuffix(\".index\")).get_tensor({})\n",
        load.path, pythonLiteral(key));
}

} // namespace

extern constexpr Format bundleFormat{
    .name = formatName,
    .likelySuffixes = {indexSuffix},
    .recognises = recognises,
    .read = read,
    .indexBeside = indexBeside,
    .mixesOptimizerState = true,
    .python = python,
};

} // namespace cairn
