#include "core/formats/format.h"

#include "core/formats/strided.h"
#include "core/formats/torch_storages.h"
#include "core/io/display.h"
#include "core/io/text.h"

#include <map>

namespace cairn {
namespace {

/// One box of a tensor, which a rank saved as a whole torch file inside its own.
struct Chunk {
    Dims origin;
    Dims sizes;
    const Storage* file;
};

/// Presents the chunks as one row-major tensor.
class ChunkedSource final : public ByteSource {
public:
    ChunkedSource(DType dtype, Dims shape, std::span<const Chunk> chunks, std::uint64_t size)
        : ByteSource(size), dtype_(dtype), shape_(shape), strides_(rowMajorStrides(shape)), chunks_(chunks),
          opened_(chunks.size()) {}

private:
    void readInBounds(std::uint64_t offset, std::span<char> out) override {
        const std::size_t size = elementBytes(dtype_);
        const auto first = static_cast<std::int64_t>(offset / size);
        std::vector<char> elements((offset % size + out.size() + size - 1) / size * size);
        forEachBox(shape_, first, static_cast<std::int64_t>(elements.size() / size), [&](const Box& box) {
            for (std::size_t i = 0; i < chunks_.size(); ++i)
                copyOverlap(i, box, first, elements.data());
        });
        std::copy_n(elements.data() + offset % size, out.size(), out.data());
    }

    void copyOverlap(std::size_t index, const Box& box, std::int64_t firstElement, char* out) {
        const Chunk& chunk = chunks_[index];
        for (std::size_t i = 0; i < shape_.size(); ++i) {
            if (chunk.origin[i] >= box.origin[i] + box.sizes[i] || box.origin[i] >= chunk.origin[i] + chunk.sizes[i])
                return;
        }
        const Tensor& tensor = open(index);
        std::int64_t source = tensor.offset;
        std::int64_t target = -firstElement;
        std::vector<CopyAxis> axes;
        for (std::size_t i = 0; i < shape_.size(); ++i) {
            const std::int64_t begin = std::max(chunk.origin[i], box.origin[i]);
            const std::int64_t end = std::min(chunk.origin[i] + chunk.sizes[i], box.origin[i] + box.sizes[i]);
            source += (begin - chunk.origin[i]) * tensor.strides[i];
            target += begin * strides_[i];
            axes.push_back({end - begin, tensor.strides[i], strides_[i]});
        }
        const std::size_t size = elementBytes(dtype_);
        gather(*cache_.open(*tensor.storage), source, std::move(axes), size,
               out + static_cast<std::size_t>(target) * size);
    }

    const Tensor& open(std::size_t index) {
        if (opened_[index] == nullptr) {
            const Tensor* tensor = torchZipFormat.read({scratch_, *chunks_[index].file, cache_, 1}).tensor();
            if (tensor == nullptr || tensor->storage == nullptr || tensor->dtype != dtype_ || tensor->bigEndian ||
                !std::ranges::equal(tensor->shape, chunks_[index].sizes))
                throwCorrupt("a chunk is not what the checkpoint's metadata describes");
            opened_[index] = tensor;
        }
        return *opened_[index];
    }

    DType dtype_;
    Dims shape_;
    std::vector<std::int64_t> strides_;
    std::span<const Chunk> chunks_;
    std::vector<const Tensor*> opened_;
    Document scratch_;
    SourceCache cache_; ///< Its own, since it holds storages of `scratch_`.
};

class ChunkedStorage final : public Storage {
public:
    ChunkedStorage(DType dtype, Dims shape, std::span<const Chunk> chunks, bool isWhole)
        : dtype_(dtype), shape_(shape), chunks_(chunks), size_(bytesFor(dtype, elementCount(shape))),
          isWhole_(isWhole) {}
    std::uint64_t size() const override { return size_; }
    std::uint64_t available() const override { return isWhole_ ? size_ : 0; }

private:
    SourcePtr open(SourceCache& /*cache*/) const override {
        return std::make_shared<ChunkedSource>(dtype_, shape_, chunks_, size_);
    }

    DType dtype_;
    Dims shape_;
    std::span<const Chunk> chunks_;
    std::uint64_t size_;
    bool isWhole_;
};

/// The `.metadata` of `torch.distributed.checkpoint`, which says where in the ranks' files each chunk lies.
class DistributedCheckpoint {
public:
    explicit DistributedCheckpoint(const FormatInput& input) : input_(input), arena_(input.arena()) {}

    Value read() {
        const Value metadata = pickleFormat.read(input_);
        for (const Entry& entry : metadata["storage_data"].entries())
            locate(entry.key, entry.value);
        const Value root = makeContainer(arena_, Kind::Dict);
        for (const Entry& entry : metadata["state_dict_metadata"].entries()) {
            const std::string_view name = entry.key.string();
            const bool isTensor = className(entry.value).ends_with("TensorStorageMetadata");
            root.container()->entries.push_back({entry.key, isTensor ? tensor(name, entry.value) : smallObject(name)});
        }
        return root;
    }

private:
    using Key = std::pair<std::string_view, std::vector<std::int64_t>>;

    void locate(Value index, Value where) {
        const Storage*& file = files_[where["relative_path"].string()];
        if (file == nullptr)
            file = input_.sideFile(where["relative_path"].string());
        if (!where["transform_descriptors"].items().empty())
            throw Error(ErrorCode::Unsupported, "its chunks are compressed or encrypted by a storage extension");
        const auto* piece =
            arena_.make<RangeStorage>(*file, static_cast<std::uint64_t>(where["offset"].integer().value_or(-1)),
                                      static_cast<std::uint64_t>(where["length"].integer().value_or(-1)));
        if (piece->available() < piece->size())
            input_.noteFault(FaultKind::Truncated, shortened(where["relative_path"].string(), 200) + " is truncated");
        else
            input_.document.embedded.push_back({index["fqn"].string(), piece});
        pieces_[{index["fqn"].string(), index["offset"].isNone() ? Key::second_type() : toDims(index["offset"])}] =
            piece;
    }

    const Storage* wholePiece(const Key& key) const {
        const auto found = pieces_.find(key);
        return found != pieces_.end() && found->second->available() == found->second->size() ? found->second : nullptr;
    }

    Value tensor(std::string_view name, Value description) {
        const Object* properties = description["properties"].object();
        const auto dtype = torchDType(properties != nullptr && properties->state.kind() == Kind::Tuple
                                          ? properties->state.at(0)
                                          : description["properties"]["dtype"]);
        if (!dtype || info(*dtype).bits < 8)
            return {};
        const Dims shape = arena_.copyOf<std::int64_t>(toDims(description["size"]));
        std::int64_t uncovered = elementCount(shape);
        std::uint64_t stored = 0;
        std::vector<Chunk> chunks;
        for (const Value& item : description["chunks"].items()) {
            const Key key{name, toDims(item["offsets"])};
            const Chunk chunk{arena_.copyOf<std::int64_t>(key.second),
                              arena_.copyOf<std::int64_t>(toDims(item["sizes"])), wholePiece(key)};
            if (elementCount(chunk.sizes) == 0 || chunk.file == nullptr)
                continue;
            requireInside(chunk, shape);
            uncovered = std::max<std::int64_t>(0, uncovered - elementCount(chunk.sizes));
            stored += chunk.file->size();
            chunks.push_back(chunk);
        }
        const bool isWhole = uncovered == 0 && stored >= bytesFor(*dtype, elementCount(shape));
        return Value(makeRowMajor(arena_, *dtype, shape,
                                  arena_.make<ChunkedStorage>(*dtype, shape, arena_.copyOf<Chunk>(chunks), isWhole)));
    }

    static void requireInside(const Chunk& chunk, Dims shape) {
        bool inside = chunk.origin.size() == shape.size() && chunk.sizes.size() == shape.size();
        for (std::size_t i = 0; inside && i < shape.size(); ++i)
            inside = chunk.origin[i] >= 0 && chunk.origin[i] <= shape[i] - chunk.sizes[i];
        if (!inside)
            throwCorrupt("a chunk lies outside its tensor");
    }

    /// Steps, learning rates and the like. Larger objects stay as bytes.
    Value smallObject(std::string_view name) const {
        const Storage* piece = wholePiece({name, {}});
        if (piece == nullptr)
            return {};
        const FormatInput inner = input_.inner(*piece);
        if (piece->size() < 4 || piece->size() > 65536 || !startsLikeZip(inner.open()->readString(0, 4)))
            return Value(piece);
        return torchZipFormat.read(inner);
    }

    const FormatInput& input_;
    Arena& arena_;
    std::map<std::string_view, const Storage*> files_;
    std::map<Key, const Storage*> pieces_;
};

bool recognises(const Sample& sample) {
    return sample.head.starts_with('\x80') && contains(sample.head.substr(0, 100), "checkpoint.metadata") &&
           contains(sample.head.substr(0, 200), "state_dict_metadata");
}

} // namespace

const Format distributedFormat{"distributed", recognises,
                               [](const FormatInput& input) { return DistributedCheckpoint(input).read(); }};

} // namespace cairn
