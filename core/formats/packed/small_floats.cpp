#include "core/base/display.h"
#include "core/formats/packed/bands.h"
#include "core/formats/packed/schemes.h"

#include <array>
#include <cmath>
#include <numeric>

namespace cairn {
namespace {

constexpr std::int64_t usualBlockSide = 128;
constexpr std::int64_t float4BlockSize = 32;
constexpr int exponentBias = 127;
constexpr std::array<float, 16> float4Levels{0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6};

/// How one axis of a matrix is cut into blocks. The last may be short.
struct BlockAxis {
    std::int64_t size;
    std::int64_t blocks;
    std::int64_t side;
};

BlockAxis cutAxis(std::int64_t size, std::int64_t blocks, std::int64_t statedSide) {
    for (const std::int64_t side : {statedSide, usualBlockSide, size % blocks == 0 ? size / blocks : 0}) {
        if (side > 0 && partsOf(size, side) == blocks)
            return {size, blocks, std::min(side, size)};
    }
    throwCorrupt("its scales do not cut it into blocks");
}

struct Float8Layout {
    PackedParts parts;
    BlockAxis rows;
    BlockAxis columns;
    bool hasOneScale = false; ///< Even for a stack of matrices.
};

class Float8Reader {
public:
    Float8Reader(const Float8Layout& layout, SourceCache& cache) : layout_(layout), cache_(cache) {
        std::array<unsigned char, 256> codes{};
        std::iota(codes.begin(), codes.end(), 0);
        decode(layout.parts.codes->dtype, reinterpret_cast<const char*>(codes.data()), levels_);
    }

    void operator()(std::int64_t first, std::int64_t count, char* out) {
        const std::string codes = readBytes(*layout_.parts.codes, {first, count}, cache_);
        const BlockAxis& columns = layout_.columns;
        auto* values = reinterpret_cast<float*>(out);
        for (std::int64_t i = 0; i < count;) {
            const std::int64_t column = (first + i) % columns.size;
            const float scale = scalesOfRow((first + i) / columns.size)[column / columns.side];
            const std::int64_t leftInBlock = std::min(columns.side - column % columns.side, columns.size - column);
            for (const std::int64_t end = std::min(count, i + leftInBlock); i < end; ++i)
                values[i] = static_cast<float>(levels_[static_cast<unsigned char>(codes[i])]) * scale;
        }
    }

private:
    const std::vector<float>& scalesOfRow(std::int64_t rowAmongAll) {
        const BlockAxis& rows = layout_.rows;
        const std::int64_t matrix = layout_.hasOneScale ? 0 : rowAmongAll / rows.size;
        const std::int64_t wanted = matrix * rows.blocks + rowAmongAll % rows.size / rows.side;
        if (wanted == heldRow_)
            return scales_;
        const Tensor& stored = *layout_.parts.scales;
        scales_ = readFloats(stored, {wanted * layout_.columns.blocks, layout_.columns.blocks}, cache_);
        heldRow_ = wanted;
        // Bytes are exponents.
        if (stored.dtype == DType::UInt8) {
            for (float& scale : scales_)
                scale = std::ldexp(1.0F, static_cast<int>(scale) - exponentBias);
        }
        return scales_;
    }

    const Float8Layout& layout_;
    SourceCache& cache_;
    std::array<double, 256> levels_{};
    std::vector<float> scales_;
    std::int64_t heldRow_ = -1; ///< Of the scales.
};

/// The low nibble is the even element, unlike in GGUF.
ElementReader float4Reader(const PackedParts& parts, SourceCache& cache) {
    return [&parts, &cache](std::int64_t first, std::int64_t count, char* out) {
        const std::int64_t firstBlock = first / float4BlockSize;
        const std::int64_t blocks = partsOf(first + count, float4BlockSize) - firstBlock;
        const std::string codes = readBytes(*parts.codes, {firstBlock * 16, blocks * 16}, cache);
        const std::string exponents = readBytes(*parts.scales, {firstBlock, blocks}, cache);
        auto* next = reinterpret_cast<float*>(out);
        std::int64_t at = first % float4BlockSize;
        const std::int64_t end = at + count;
        for (std::int64_t block = 0; block < blocks; ++block) {
            const double scale = std::ldexp(1.0, static_cast<unsigned char>(exponents[block]) - exponentBias);
            for (; at < std::min(end, (block + 1) * float4BlockSize); ++at) {
                const auto pair = static_cast<unsigned char>(codes[at / 2]);
                *next++ = static_cast<float>(float4Levels[at % 2 == 0 ? pair & 15U : pair >> 4U] * scale);
            }
        }
    };
}

} // namespace

Unpacked unpackFloat8Blocks(const PackedParts& parts, const PackingSettings& settings, Arena& arena) {
    const Dims shape = parts.codes->shape;
    const std::size_t rank = shape.size();
    const bool hasOneScale = parts.scales->elementCount == 1;
    std::vector<std::int64_t> grid(parts.scales->shape.begin(), parts.scales->shape.end());
    if (hasOneScale)
        grid.assign(rank, 1);
    else if (grid.size() != rank || !std::ranges::equal(shape.first(rank - 2), Dims(grid).first(rank - 2)))
        throwCorrupt("its scales of the shape " + formatShape(grid) + " do not fit it");
    const auto stated = [&](std::size_t axis) { return settings.blockShape.empty() ? 0 : settings.blockShape[axis]; };
    const auto* layout =
        arena.make<Float8Layout>(Float8Layout{parts, cutAxis(shape[rank - 2], grid[rank - 2], stated(0)),
                                              cutAxis(shape[rank - 1], grid[rank - 1], stated(1)), hasOneScale});
    const auto makeReader = [layout](SourceCache& cache) -> ElementReader { return Float8Reader(*layout, cache); };
    return {makeComputed(arena, DType::Float32, shape, makeReader), "fp8"};
}

Unpacked unpackMxfp4(const PackedParts& parts, Arena& arena) {
    std::vector<std::int64_t> shape(parts.scales->shape.begin(), parts.scales->shape.end());
    shape.back() *= float4BlockSize;
    const auto makeReader = [kept = arena.make<PackedParts>(parts)](SourceCache& cache) {
        return float4Reader(*kept, cache);
    };
    Tensor* asStored = makeComputed(arena, DType::Float32, shape, makeReader);
    return {parts.isOfExperts ? withLastAxesSwapped(arena, *asStored) : asStored, "mxfp4"};
}

} // namespace cairn
