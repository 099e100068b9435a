#include "core/formats/gguf/block_tensor.h"

#include "core/document/computed.h"
#include "core/formats/gguf/block_kernels.h"

#include <array>

namespace cairn::gguf {
namespace {

class BlockReader {
public:
    BlockReader(const BlockType& type, SourcePtr blocks) : type_(type), blocks_(std::move(blocks)) {}

    void operator()(std::int64_t first, std::int64_t count, char* out) {
        const std::int64_t end = first + count;
        const std::int64_t firstBlock = first / type_.elements;
        const std::int64_t endBlock = (end + type_.elements - 1) / type_.elements;
        const auto length = static_cast<std::size_t>((endBlock - firstBlock) * type_.bytes);
        bytes_.resize(std::max(bytes_.size(), length));
        blocks_->read(static_cast<std::uint64_t>(firstBlock * type_.bytes), {bytes_.data(), length});

        auto* values = reinterpret_cast<float*>(out);
        for (std::int64_t at = first; at < end;) {
            const char* block = bytes_.data() + (at / type_.elements - firstBlock) * type_.bytes;
            at += decodeSome(block, at % type_.elements, end - at, values + (at - first));
        }
    }

private:
    /// Decodes as many whole blocks as are wanted, or else a part of one. Returns how many elements that made.
    std::int64_t decodeSome(const char* block, std::int64_t skipped, std::int64_t wanted, float* out) const {
        if (const std::int64_t whole = wanted / type_.elements; skipped == 0 && whole > 0) {
            decodeBlocks(type_, block, whole, out);
            return whole * type_.elements;
        }
        std::array<float, mostBlockElements> values{};
        decodeBlocks(type_, block, 1, values.data());
        const std::int64_t taken = std::min(wanted, type_.elements - skipped);
        std::copy_n(values.begin() + skipped, taken, out);
        return taken;
    }

    const BlockType& type_;
    SourcePtr blocks_;
    std::vector<char> bytes_;
};

const Packing* makePacking(Arena& arena, std::string_view typeName, const Storage* bytes) {
    return arena.make<Packing>(Packing{typeName, arena.copyOf<const Storage*>({&bytes, 1})});
}

} // namespace

const Tensor* makeBlockTensor(Arena& arena, const BlockType& type, Dims shape, const Storage* blocks) {
    if (!type.isDecoded)
        return makeUndecodedTensor(arena, type.name, shape, blocks);
    Tensor* tensor = makeComputed(arena, DType::Float32, shape, [&type, blocks](SourceCache& cache) -> ElementReader {
        return BlockReader(type, cache.open(*blocks));
    });
    tensor->packing = makePacking(arena, type.name, blocks);
    return tensor;
}

const Tensor* makeUndecodedTensor(Arena& arena, std::string_view typeName, Dims shape, const Storage* bytes) {
    Tensor* tensor = makeRowMajor(arena, DType::Float32, shape, nullptr);
    tensor->packing = makePacking(arena, typeName, bytes);
    return tensor;
}

} // namespace cairn::gguf
