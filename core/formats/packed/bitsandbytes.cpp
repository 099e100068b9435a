#include "core/document/json_value.h"
#include "core/formats/packed/bands.h"
#include "core/formats/packed/schemes.h"

namespace cairn {
namespace {

constexpr std::int64_t longestState = 65536;
constexpr std::int64_t levelCount = 16;
constexpr std::int64_t scaleLevelCount = 256;

struct NibbleLayout {
    PackedParts parts;
    std::int64_t blockSize = 0;
    std::int64_t scaleBlockSize = 0; ///< 0 unless the scales are quantized too.
    float scaleOffset = 0;
};

/// The blocks of a size that a range of elements touches.
Range blocksOf(Range elements, std::int64_t size) {
    const std::int64_t first = elements.first / size;
    return {first, partsOf(elements.first + elements.count, size) - first};
}

class NibbleReader {
public:
    NibbleReader(const NibbleLayout& layout, SourceCache& cache)
        : layout_(layout), cache_(cache), levels_(readFloats(*layout.parts.levels, {0, levelCount}, cache)) {
        if (layout.scaleBlockSize > 0)
            scaleLevels_ = readFloats(*layout.parts.levelsOfScales, {0, scaleLevelCount}, cache);
    }

    void operator()(std::int64_t first, std::int64_t count, char* out) const {
        const Range bytes = blocksOf({first, count}, 2);
        const std::string codes = readBytes(*layout_.parts.codes, bytes, cache_);
        const Range blocks = blocksOf({first, count}, layout_.blockSize);
        auto* next = reinterpret_cast<float*>(out);
        std::int64_t at = first;
        for (const float scale : readScales(blocks)) {
            const std::int64_t end = std::min(first + count, (at / layout_.blockSize + 1) * layout_.blockSize);
            for (; at < end; ++at) {
                const auto pair = static_cast<unsigned char>(codes[at / 2 - bytes.first]);
                *next++ = levels_[at % 2 == 0 ? pair >> 4U : pair & 15U] * scale;
            }
        }
    }

private:
    std::vector<float> readScales(Range blocks) const {
        std::vector<float> scales = readFloats(*layout_.parts.scales, blocks, cache_);
        if (layout_.scaleBlockSize == 0)
            return scales;
        const Range outer = blocksOf(blocks, layout_.scaleBlockSize);
        const std::vector<float> factors = readFloats(*layout_.parts.scalesOfScales, outer, cache_);
        for (std::int64_t i = 0; i < blocks.count; ++i) {
            const float factor = factors[(blocks.first + i) / layout_.scaleBlockSize - outer.first];
            scales[i] = scaleLevels_[static_cast<std::size_t>(scales[i])] * factor;
        }
        // The library rounds the product before it adds, which a fused step would not.
        for (float& scale : scales)
            scale += layout_.scaleOffset;
        return scales;
    }

    const NibbleLayout& layout_;
    SourceCache& cache_;
    std::vector<float> levels_;
    std::vector<float> scaleLevels_;
};

bool holds(const Tensor* tensor, std::int64_t count) {
    return tensor != nullptr && tensor->elementCount == count;
}

bool fits(const NibbleLayout& layout, std::int64_t elements) {
    const PackedParts& parts = layout.parts;
    if (layout.blockSize <= 0 || layout.blockSize > INT32_MAX || partsOf(elements, 2) * 2 != parts.elements)
        return false;
    const std::int64_t blocks = partsOf(elements, layout.blockSize);
    if (!holds(parts.scales, blocks) || !holds(parts.levels, levelCount))
        return false;
    if (layout.scaleBlockSize == 0)
        return info(parts.scales->dtype).kind == DTypeKind::Float;
    return layout.scaleBlockSize > 0 && parts.scales->dtype == DType::UInt8 &&
           holds(parts.scalesOfScales, partsOf(blocks, layout.scaleBlockSize)) &&
           holds(parts.levelsOfScales, scaleLevelCount);
}

} // namespace

Unpacked unpackBitsandbytes(const PackedParts& parts, Arena& arena, SourceCache& cache) {
    if (parts.state->dtype != DType::UInt8 || parts.state->elementCount > longestState)
        throwCorrupt("its quant_state is no short text");
    const Value state = parseJson(readBytes(*parts.state, {0, parts.state->elementCount}, cache), arena);
    const std::vector<std::int64_t> shape = toDims(state["shape"]);
    const auto* layout = arena.make<NibbleLayout>(NibbleLayout{
        .parts = parts,
        .blockSize = state["blocksize"].integer().value_or(0),
        .scaleBlockSize = state["nested_blocksize"].integer().value_or(0),
        .scaleOffset = static_cast<float>(state["nested_offset"].number().value_or(0)),
    });
    if (!fits(*layout, elementCount(shape)))
        throwCorrupt("its codes and scales do not fit its quant_state");
    const auto makeReader = [layout](SourceCache& own) -> ElementReader { return NibbleReader(*layout, own); };
    return {makeComputed(arena, DType::Float32, shape, makeReader),
            state["quant_type"].string() == "fp4" ? "fp4" : "nf4"};
}

} // namespace cairn
