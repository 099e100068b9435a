#include "core/formats/distributed/distributed_chunks.h"

#include "core/document/strided.h"
#include "core/formats/torch/torch_containers.h"

namespace cairn {
namespace {

/// Presents the chunks as one row-major tensor.
class ChunkedSource final : public ByteSource {
public:
    ChunkedSource(DType dtype, Dims shape, std::span<const Chunk> chunks, std::uint64_t size, const Context& context)
        : ByteSource(size), dtype_(dtype), shape_(shape), strides_(rowMajorStrides(shape)), chunks_(chunks),
          opened_(chunks.size()), cache_(context) {}

private:
    void readInBounds(std::uint64_t offset, std::span<char> out, ReadAheadBounds /*bounds*/) override {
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
            const Tensor* tensor = chunks_[index].stored;
            if (tensor == nullptr)
                tensor = readTorchZip({scratch_, *chunks_[index].file, cache_, 1}).tensor();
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
    SourcePtr open(SourceCache& cache) const override {
        return std::make_shared<ChunkedSource>(dtype_, shape_, chunks_, size_, cache.context());
    }

    DType dtype_;
    Dims shape_;
    std::span<const Chunk> chunks_;
    std::uint64_t size_;
    bool isWhole_;
};

} // namespace

const Storage* joinChunks(Arena& arena, DType dtype, Dims shape, std::span<const Chunk> chunks, bool isWhole) {
    return arena.make<ChunkedStorage>(dtype, shape, arena.copyOf(chunks), isWhole);
}

} // namespace cairn
