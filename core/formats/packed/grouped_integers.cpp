#include "core/base/text.h"
#include "core/formats/packed/bands.h"
#include "core/formats/packed/schemes.h"

#include <fmt/format.h>

#include <array>

namespace cairn {
namespace {

/// How the first version of GPTQ, which stores each zero point less one, gets it back.
enum class ZeroOffset : std::uint8_t {
    None,
    ByField, ///< As AutoGPTQ does.
    ByWord,  ///< GPTQModel subtracts from whole words, so a zero point of 0 has borrowed from its neighbour.
};

struct GroupedLayout {
    PackedParts parts;
    std::int64_t inputs = 0;
    std::int64_t groupSize = 0; ///< Unused where a tensor gives each input's group.
    ZeroOffset zeroOffset = ZeroOffset::None;
};

/// The fields of a run of words, lowest bits first. Those of three bits may straddle two words.
std::int32_t fieldOf(const std::uint32_t* words, std::int64_t wordStride, std::int64_t index, std::int64_t bits) {
    const std::int64_t shift = index * bits % 32;
    const std::uint32_t* word = words + index * bits / 32 * wordStride;
    std::uint32_t field = *word >> shift;
    if (shift + bits > 32)
        field |= word[wordStride] << (32 - shift);
    return static_cast<std::int32_t>(field & ((1U << bits) - 1));
}

/// AWQ's nibbles hold the columns 0, 2, 4, 6, 1, 3, 5 and 7 of each eight.
std::int64_t nibbleOfColumn(std::int64_t column) {
    return column / 8 * 8 + column % 2 * 4 + column % 8 / 2;
}

/// A row of the weight is an output, which is a column of each of the parts.
class GroupedDecoder {
public:
    GroupedDecoder(const GroupedLayout& layout, SourceCache& cache)
        : layout_(layout), parts_(layout.parts), cache_(cache) {}

    void operator()(std::int64_t /*matrix*/, Range outputs, float* out) {
        if (groups_.empty())
            groups_ = readGroups();
        const bool isAwq = parts_.scheme == PackingScheme::Awq;
        const Range words{outputs.first * parts_.bits / 32, partsOf(outputs.count * parts_.bits, 32)};
        const std::vector<std::uint32_t> codes = readWordColumns(*parts_.codes, isAwq ? words : outputs, cache_);
        const std::vector<std::uint32_t> zeroWords = readZeroWords(words);
        const std::vector<float> allScales = readFloatColumns(*parts_.scales, outputs, cache_);

        std::vector<float> scales(static_cast<std::size_t>(parts_.scales->shape[0]));
        std::vector<std::int32_t> zeros(scales.size());
        for (std::int64_t output = 0; output < outputs.count; ++output) {
            const std::int64_t place = isAwq ? nibbleOfColumn(output) : output;
            for (std::int64_t group = 0; group < std::ssize(scales); ++group) {
                scales[group] = allScales[group * outputs.count + output];
                zeros[group] = fieldOf(&zeroWords[group * words.count], 1, place, parts_.bits);
                if (layout_.zeroOffset == ZeroOffset::ByField)
                    zeros[group] = (zeros[group] + 1) & ((1 << parts_.bits) - 1);
            }
            for (std::int64_t input = 0; input < layout_.inputs; ++input) {
                const std::int32_t code = isAwq ? fieldOf(&codes[input * words.count], 1, place, parts_.bits)
                                                : fieldOf(&codes[output], outputs.count, input, parts_.bits);
                const std::size_t group = groups_[input];
                *out++ = scales[group] * static_cast<float>(code - zeros[group]);
            }
        }
    }

private:
    std::vector<std::size_t> readGroups() const {
        std::vector<std::size_t> groups(static_cast<std::size_t>(layout_.inputs));
        if (parts_.groups == nullptr) {
            for (std::size_t input = 0; input < groups.size(); ++input)
                groups[input] = input / static_cast<std::size_t>(layout_.groupSize);
            return groups;
        }
        const auto groupCount = static_cast<float>(parts_.scales->shape[0]);
        std::ranges::transform(readFloats(*parts_.groups, {0, layout_.inputs}, cache_), groups.begin(),
                               [&](float group) {
                                   if (!(group >= 0 && group < groupCount))
                                       throwCorrupt("its g_idx names a group that has no scale");
                                   return static_cast<std::size_t>(group);
                               });
        return groups;
    }

    std::vector<std::uint32_t> readZeroWords(Range columns) const {
        std::vector<std::uint32_t> words = readWordColumns(*parts_.zeroPoints, columns, cache_);
        if (layout_.zeroOffset == ZeroOffset::ByWord) {
            const std::uint32_t oneInEachField = UINT32_MAX / ((1U << parts_.bits) - 1);
            for (std::uint32_t& word : words)
                word += oneInEachField;
        }
        return words;
    }

    const GroupedLayout& layout_;
    const PackedParts& parts_;
    SourceCache& cache_;
    std::vector<std::size_t> groups_; ///< Of each input.
};

/// Other layouts have tensors of the same shapes, with the bits in another order.
bool isDecoded(const PackedParts& parts, const PackingSettings& settings) {
    if (parts.scheme == PackingScheme::Awq)
        return isOneOf(settings.method, {"", "awq"}) && isOneOf(settings.layout, {"", "gemm"});
    const bool isContinuous = parts.bits <= 4 || parts.bits == 8;
    return isContinuous && isOneOf(settings.method, {"", "gptq"}) && isOneOf(settings.layout, {"", "gptq", "gptq_v2"});
}

ZeroOffset zeroOffsetOf(const PackedParts& parts, const PackingSettings& settings) {
    if (parts.scheme == PackingScheme::Awq || settings.layout == "gptq_v2")
        return ZeroOffset::None;
    return settings.isByGptqModel && parts.bits != 3 ? ZeroOffset::ByWord : ZeroOffset::ByField;
}

std::int64_t groupSizeOf(std::int64_t inputs, std::int64_t groupCount, std::int64_t stated) {
    if (stated > 0 && partsOf(inputs, stated) == groupCount)
        return stated;
    if (inputs % groupCount != 0)
        throwCorrupt(fmt::format("its {} inputs do not make {} equal groups", inputs, groupCount));
    return inputs / groupCount;
}

} // namespace

Unpacked unpackGrouped(const PackedParts& parts, const PackingSettings& settings, Arena& arena) {
    const std::int64_t outputs = parts.scales->shape[1];
    const std::int64_t inputs = parts.elements / outputs;
    const std::array shape{outputs, inputs};
    if (!isDecoded(parts, settings)) {
        const std::string& name = settings.layout.empty() ? settings.method : settings.layout;
        return {makeRowMajor(arena, DType::Float32, shape, nullptr),
                fmt::format("{:.40}_int{}", name.empty() ? "gptq" : name, parts.bits)};
    }
    const std::int64_t groupCount = parts.scales->shape[0];
    if (groupCount > inputs)
        throwCorrupt("it has more groups than inputs");
    const std::int64_t groupSize = parts.groups != nullptr ? 0 : groupSizeOf(inputs, groupCount, settings.groupSize);
    const auto* layout =
        arena.make<GroupedLayout>(GroupedLayout{parts, inputs, groupSize, zeroOffsetOf(parts, settings)});
    const auto makeReader = [layout, shape](SourceCache& cache) {
        return bandReader(shape, GroupedDecoder(*layout, cache));
    };
    return {makeComputed(arena, DType::Float32, shape, makeReader),
            fmt::format("{}_int{}", parts.scheme == PackingScheme::Awq ? "awq" : "gptq", parts.bits)};
}

} // namespace cairn
