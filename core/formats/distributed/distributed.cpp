#include "core/formats/distributed/distributed.h"

#include "core/base/display.h"
#include "core/base/text.h"
#include "core/formats/distributed/distributed_chunks.h"
#include "core/formats/distributed/distributed_names.h"
#include "core/formats/safetensors/safetensors.h"
#include "core/formats/torch/torch_containers.h"
#include "core/formats/torch/torch_storages.h"
#include "core/storage/path.h"

#include <map>
#include <set>

namespace cairn {
namespace {

/// Puts flattened values back where `planner_data` says that they were.
class Nesting {
public:
    explicit Nesting(Arena& arena) : arena_(arena), root_(makeContainer(arena, Kind::Dict)) {}

    Value root() const { return root_; }

    void add(std::span<const Value> path, Value value) {
        if (path.size() > limits::nesting)
            limits::throwTooDeep();
        Container* parent = root_.container();
        for (const Value& key : path.first(path.size() - 1)) {
            Container*& child = children_[{parent, keyText(key)}];
            if (child == nullptr) {
                const Value dict = makeContainer(arena_, Kind::Dict);
                parent->entries.push_back({key, dict});
                child = dict.container();
            }
            parent = child;
        }
        parent->entries.push_back({path.back(), value});
    }

private:
    Arena& arena_;
    Value root_;
    std::map<std::pair<const Container*, std::string>, Container*> children_;
};

/// The `.metadata` of `torch.distributed.checkpoint`, which says where in the ranks' files each chunk lies. Saved
/// without collectives, each rank has a `__<rank>.metadata` instead, and any of those stands for them all.
class DistributedCheckpoint {
public:
    explicit DistributedCheckpoint(const FormatInput& input)
        : input_(input), arena_(input.arena()), hasRankMetadata_(rankOfMetadata(input.document.path).has_value()) {}

    Value read() {
        for (const Value& metadata : readAllMetadata())
            gather(metadata);
        const Value root = makeContainer(arena_, Kind::Dict);
        Nesting nesting(arena_);
        for (const Value& key : keys_) {
            const Item& item = items_[key.string()];
            const bool isTensor = className(item.description).ends_with("TensorStorageMetadata");
            const Value value = isTensor ? tensor(key.string(), item) : smallObject(key.string());
            root.container()->entries.push_back({key, value});
            nesting.add(item.path.empty() ? std::span(&key, 1) : item.path, value);
        }
        input_.document.nesting = nesting.root();
        return root;
    }

private:
    using Key = std::pair<std::string_view, std::vector<std::int64_t>>;

    /// One entry of the flattened state.
    struct Item {
        Value description;
        std::vector<Value> chunks;
        std::span<const Value> path; ///< The keys that led to it before it was flattened.
    };

    /// Where a chunk or an object lies in a rank's file.
    struct Place {
        std::string_view fileName;
        const Storage* file;
        std::uint64_t offset;
        std::uint64_t length;
    };

    std::vector<Value> readAllMetadata() const {
        if (!hasRankMetadata_)
            return {readPlainPickle(input_)};
        std::map<std::int64_t, std::string> names;
        for (std::string& name : listNames(parentPath(input_.document.path), input_.context())) {
            if (const auto rank = rankOfMetadata(name))
                names[*rank] = std::move(name);
        }
        std::vector<Value> all;
        for (const auto& [rank, name] : names) {
            if (rank != std::ssize(all))
                input_.noteFault(FaultKind::MissingFile, metadataNameOfRank(std::ssize(all)) + " is missing");
            all.push_back(readPlainPickle(input_.inner(*input_.sideFile(name))));
        }
        return all;
    }

    void gather(Value metadata) {
        for (const Entry& entry : metadata["storage_data"].entries())
            locate(entry.key, entry.value);
        for (const Entry& entry : metadata["state_dict_metadata"].entries()) {
            const auto [found, isNew] = items_.try_emplace(entry.key.string(), Item{entry.value, {}, {}});
            if (isNew)
                keys_.push_back(entry.key);
            const auto chunks = entry.value["chunks"].items();
            found->second.chunks.insert(found->second.chunks.end(), chunks.begin(), chunks.end());
        }
        for (const Entry& entry : metadata["planner_data"].entries()) {
            if (const auto found = items_.find(entry.key.string()); found != items_.end())
                found->second.path = entry.value.items();
        }
    }

    void locate(Value index, Value where) {
        const std::string_view fileName = where["relative_path"].string();
        const Storage*& file = files_[fileName];
        if (file == nullptr)
            file = input_.sideFile(fileName);
        if (!where["transform_descriptors"].items().empty())
            throw Error(ErrorCode::Unsupported, "its chunks are compressed or encrypted by a storage extension");
        const Key key{index["fqn"].string(), index["offset"].isNone() ? Key::second_type() : toDims(index["offset"])};
        places_[key].push_back({fileName, file,
                                static_cast<std::uint64_t>(where["offset"].integer().value_or(invalidSize)),
                                static_cast<std::uint64_t>(where["length"].integer().value_or(invalidSize))});
    }

    void noteTruncated(const Place& place) const {
        input_.noteFault(FaultKind::Truncated, shortened(place.fileName, 200) + " is truncated");
    }

    /// Null where some of it is missing.
    const Storage* embeddedFile(std::string_view name, const Place& place) const {
        const auto* piece = arena_.make<RangeStorage>(*place.file, place.offset, place.length);
        if (piece->available() < piece->size()) {
            noteTruncated(place);
            return nullptr;
        }
        input_.document.embedded.push_back({name, piece});
        return piece;
    }

    /// In the safetensors variant, all of a file's tensors have one offset, at which a safetensors file starts.
    const Tensor* storedAsSafetensors(std::string_view name, const Place& place) {
        if (place.offset >= place.file->size()) {
            noteTruncated(place);
            return nullptr;
        }
        const auto [tensors, isNew] = safetensors_.try_emplace({place.file, place.offset});
        if (isNew) {
            const auto* rest = arena_.make<RangeStorage>(*place.file, place.offset, place.file->size() - place.offset);
            try {
                for (const Entry& entry : readSafetensors(input_.inner(*rest)).entries())
                    tensors->second[entry.key.string()] = entry.value.tensor();
            } catch (const Error& error) {
                throw Error(error.code(), shortened(place.fileName, 200) + ": " + error.cause(), error.path());
            }
        }
        const Tensor* tensor = tensors->second[name];
        return tensor != nullptr && tensor->isIntact() ? tensor : nullptr;
    }

    /// Ranks that replicate a chunk may each have saved it. The first whole copy is taken, and all get checked.
    void findBytes(Chunk& chunk, const Key& key, std::uint64_t rawBytes) {
        for (const Place& place : places_[key]) {
            // A torch file is always larger than its tensor.
            const bool isRaw = place.length == rawBytes;
            Chunk copy = chunk;
            if (isRaw)
                copy.stored = storedAsSafetensors(key.first, place);
            else
                copy.file = embeddedFile(key.first, place);
            if (!chunk.hasBytes())
                chunk = copy;
        }
    }

    Value tensor(std::string_view name, const Item& item) {
        const Value properties = item.description["properties"];
        const bool isTuple = properties.object() != nullptr && properties.object()->state.kind() == Kind::Tuple;
        const auto dtype = torchDType(isTuple ? properties.object()->state.at(0) : properties["dtype"]);
        if (!dtype || info(*dtype).bits < 8) {
            input_.document.unread.push_back({std::string(name), "Cairn cannot join chunks of its dtype"});
            return {};
        }
        const Dims shape = arena_.copyOf<std::int64_t>(toDims(item.description["size"]));
        std::int64_t uncovered = elementCount(shape);
        std::uint64_t stored = 0;
        std::vector<Chunk> chunks;
        std::set<Key> seen;
        for (const Value& box : item.chunks) {
            const Key key{name, toDims(box["offsets"])};
            Chunk chunk{arena_.copyOf<std::int64_t>(key.second), arena_.copyOf<std::int64_t>(toDims(box["sizes"]))};
            const std::int64_t elements = elementCount(chunk.sizes);
            if (elements == 0 || !seen.insert(key).second)
                continue;
            findBytes(chunk, key, bytesFor(*dtype, elements));
            if (!chunk.hasBytes())
                continue;
            requireInside(chunk, shape);
            uncovered = std::max<std::int64_t>(0, uncovered - elements);
            stored += chunk.file != nullptr ? chunk.file->size() : chunk.stored->storage->size();
            chunks.push_back(chunk);
        }
        if (uncovered > 0 && hasRankMetadata_)
            input_.noteFault(FaultKind::MissingFile,
                             "a rank's files are missing, and with them part of " + shortened(name, 200));
        const bool isWhole = uncovered == 0 && stored >= bytesFor(*dtype, elementCount(shape));
        return Value(makeRowMajor(arena_, *dtype, shape, joinChunks(arena_, *dtype, shape, chunks, isWhole)));
    }

    static void requireInside(const Chunk& chunk, Dims shape) {
        bool inside = chunk.origin.size() == shape.size() && chunk.sizes.size() == shape.size();
        for (std::size_t i = 0; inside && i < shape.size(); ++i)
            inside = chunk.origin[i] >= 0 && chunk.origin[i] <= shape[i] - chunk.sizes[i];
        if (!inside)
            throwCorrupt("a chunk lies outside its tensor");
    }

    /// Steps, learning rates and the like. Larger objects stay as bytes.
    Value smallObject(std::string_view name) {
        const std::vector<Place>& places = places_[{name, {}}];
        const Storage* piece = places.empty() ? nullptr : embeddedFile(name, places.front());
        if (piece == nullptr)
            return {};
        const FormatInput inner = input_.inner(*piece);
        if (piece->size() < 4 || piece->size() > 65536 || !startsLikeZip(inner.open()->readString(0, 4)))
            return Value(piece);
        return readTorchZip(inner);
    }

    const FormatInput& input_;
    Arena& arena_;
    bool hasRankMetadata_;
    std::vector<Value> keys_; ///< Of `items_`, in the order of the metadata.
    std::map<std::string_view, Item> items_;
    std::map<std::string_view, const Storage*> files_;
    std::map<Key, std::vector<Place>> places_;
    /// The tensors of the safetensors file at each offset of each file.
    std::map<std::pair<const Storage*, std::uint64_t>, std::map<std::string_view, const Tensor*>> safetensors_;
};

bool recognises(const Sample& sample) {
    return sample.head.starts_with('\x80') && contains(sample.head.substr(0, 100), "checkpoint.metadata") &&
           contains(sample.head.substr(0, 200), "state_dict_metadata");
}

Value read(const FormatInput& input) {
    return DistributedCheckpoint(input).read();
}

FolderPart partOf(std::string_view name) {
    if (name == ".metadata")
        return FolderPart::Index;
    if (name.ends_with(".distcp"))
        return FolderPart::Data;
    return rankOfMetadata(name) ? FolderPart::RankIndex : FolderPart::None;
}

std::string indexFor(std::string_view dataFileName, bool hasRankIndexes) {
    const auto rank = rankOfChunkFile(dataFileName);
    return rank && hasRankIndexes ? metadataNameOfRank(*rank) : ".metadata";
}

} // namespace

constexpr Format distributedFormat{
    .name = "distributed",
    .recognises = recognises,
    .read = read,
    .folder = {.partOf = partOf, .indexFor = indexFor},
    .mixesOptimizerState = true,
    .checksums = {.readEmbedded = readTorchZip},
};

} // namespace cairn
