#include "core/formats/packed/packed_weights.h"

#include "core/formats/packed/schemes.h"

#include <unordered_map>

namespace cairn {
namespace {

bool isPlain(const Tensor& tensor) {
    return tensor.storage != nullptr && tensor.quantization == nullptr && tensor.packing == nullptr &&
           !tensor.negated && tensor.elementCount > 0 && info(tensor.dtype).bits >= 8 &&
           isRowMajor(tensor.shape, tensor.strides) && tensor.dtype != DType::Float4Pair;
}

bool isMatrixOf(const Tensor* tensor, DTypeKind kind) {
    return tensor != nullptr && tensor->shape.size() == 2 && info(tensor->dtype).kind == kind;
}

bool isMatrixOfWords(const Tensor* tensor) {
    return isMatrixOf(tensor, DTypeKind::Integer) && tensor->dtype == DType::Int32;
}

/// Tells GPTQ, which packs along the inputs, from AWQ, which packs along the outputs.
bool measureGroupedWeight(PackedWeight& weight) {
    const std::int64_t outputs = weight.scales->shape[1];
    const Dims words = weight.codes->shape;
    const Dims zeroWords = weight.zeroPoints->shape;
    if (zeroWords[0] != weight.scales->shape[0])
        return false;
    if (words[1] * 8 == outputs && zeroWords[1] == words[1]) {
        weight.scheme = PackingScheme::Awq;
        weight.elements = words[0] * outputs;
        return true;
    }
    for (const std::int64_t bits : {4, 8, 2, 3, 5, 6, 7}) {
        const std::int64_t inputs = weight.groups != nullptr ? weight.groups->elementCount : words[0] * 32 / bits;
        if (words[1] == outputs && zeroWords[1] == partsOf(outputs * bits, 32) &&
            words[0] == partsOf(inputs * bits, 32)) {
            weight.bits = bits;
            weight.elements = inputs * outputs;
            return true;
        }
    }
    return false;
}

/// Each scheme is known by the ending of one of its tensors' names, and looks up the others from there.
class Finder {
public:
    explicit Finder(std::span<const NamedTensor> tensors) : tensors_(tensors) {}

    std::optional<PackedWeight> weightKnownBy(std::string_view name) {
        std::string stem;
        const auto endsWith = [&](std::string_view ending) {
            // Nearly all names differ in their last letter already.
            const bool ends = name.ends_with(ending.back()) && name.ends_with(ending);
            if (ends)
                stem = name.substr(0, name.size() - ending.size());
            return ends;
        };
        if (endsWith("qweight"))
            return grouped(stem);
        if (endsWith(".quant_state.bitsandbytes__nf4") || endsWith(".quant_state.bitsandbytes__fp4"))
            return bitsandbytes(stem, name);
        if (endsWith("_scale_inv") || endsWith("_scale"))
            return float8Blocks(stem, name);
        if (endsWith("_blocks"))
            return mxfp4(stem, '_');
        if (endsWith(".blocks"))
            return mxfp4(stem, '.');
        return std::nullopt;
    }

private:
    std::optional<std::size_t> positionOf(std::string_view name) {
        // Most models have no packed weight, and never need the index.
        if (positions_.empty()) {
            for (std::size_t i = 0; i < tensors_.size(); ++i)
                positions_.emplace(tensors_[i].name, i);
        }
        const auto found = positions_.find(name);
        return found == positions_.end() ? std::nullopt : std::optional(found->second);
    }

    /// Makes the tensor of that name a part of the weight. Null where there is none.
    const Tensor* take(std::string_view name, PackedWeight& weight) {
        const auto position = positionOf(name);
        if (!position || !isPlain(*tensors_[*position].tensor))
            return nullptr;
        weight.positions.push_back(*position);
        return tensors_[*position].tensor;
    }

    std::optional<PackedWeight> grouped(const std::string& prefix) {
        PackedWeight weight{PackingScheme::Gptq, prefix + "weight"};
        weight.codes = take(prefix + "qweight", weight);
        weight.zeroPoints = take(prefix + "qzeros", weight);
        weight.scales = take(prefix + "scales", weight);
        weight.groups = take(prefix + "g_idx", weight);
        const bool fits = isMatrixOfWords(weight.codes) && isMatrixOfWords(weight.zeroPoints) &&
                          isMatrixOf(weight.scales, DTypeKind::Float) && !positionOf(weight.name) &&
                          measureGroupedWeight(weight);
        return fits ? std::optional(weight) : std::nullopt;
    }

    std::optional<PackedWeight> bitsandbytes(const std::string& name, std::string_view stateName) {
        PackedWeight weight{PackingScheme::Bitsandbytes, name};
        weight.codes = take(name, weight);
        weight.state = take(stateName, weight);
        weight.scales = take(name + ".absmax", weight);
        weight.levels = take(name + ".quant_map", weight);
        weight.scalesOfScales = take(name + ".nested_absmax", weight);
        weight.levelsOfScales = take(name + ".nested_quant_map", weight);
        if (weight.codes == nullptr || weight.state == nullptr || weight.scales == nullptr || weight.levels == nullptr)
            return std::nullopt;
        // For sharded training, the bytes are typed as floats.
        weight.elements = 2 * static_cast<std::int64_t>(bytesFor(weight.codes->dtype, weight.codes->elementCount));
        return weight;
    }

    std::optional<PackedWeight> float8Blocks(const std::string& name, std::string_view scalesName) {
        PackedWeight weight{PackingScheme::Float8Blocks, name};
        weight.codes = take(name, weight);
        weight.scales = take(scalesName, weight);
        if (weight.codes == nullptr || weight.scales == nullptr || weight.codes->shape.size() < 2)
            return std::nullopt;
        const DTypeInfo& type = info(weight.codes->dtype);
        if (type.kind != DTypeKind::Float || type.bits != 8)
            return std::nullopt;
        weight.bits = 8;
        weight.elements = weight.codes->elementCount;
        return weight;
    }

    std::optional<PackedWeight> mxfp4(const std::string& name, char separator) {
        PackedWeight weight{PackingScheme::Mxfp4, name};
        weight.codes = take(name + separator + "blocks", weight);
        weight.scales = take(name + separator + "scales", weight);
        if (weight.codes == nullptr || weight.scales == nullptr || positionOf(name))
            return std::nullopt;
        const Dims shape = weight.codes->shape;
        if (weight.codes->dtype != DType::UInt8 || elementBytes(weight.scales->dtype) != 1 || shape.size() < 2 ||
            shape.back() != 16 || !std::ranges::equal(shape.first(shape.size() - 1), weight.scales->shape))
            return std::nullopt;
        weight.elements = 2 * weight.codes->elementCount;
        weight.isOfExperts = separator == '_' && shape.size() == 4;
        return weight;
    }

    std::span<const NamedTensor> tensors_;
    std::unordered_map<std::string_view, std::size_t> positions_;
};

Unpacked unpackByScheme(const PackedParts& weight, const PackingSettings& settings, Arena& arena, SourceCache& cache) {
    switch (weight.scheme) {
    case PackingScheme::Gptq:
    case PackingScheme::Awq:
        return unpackGrouped(weight, settings, arena);
    case PackingScheme::Bitsandbytes:
        return unpackBitsandbytes(weight, arena, cache);
    case PackingScheme::Float8Blocks:
        return unpackFloat8Blocks(weight, settings, arena);
    case PackingScheme::Mxfp4:
        break;
    }
    return unpackMxfp4(weight, arena);
}

} // namespace

std::vector<PackedWeight> findPackedWeights(std::span<const NamedTensor> tensors) {
    Finder finder(tensors);
    std::vector<PackedWeight> weights;
    std::vector<bool> isTaken(tensors.size());
    for (const NamedTensor& named : tensors) {
        std::optional<PackedWeight> weight = finder.weightKnownBy(named.name);
        if (!weight || std::ranges::any_of(weight->positions, [&](std::size_t part) { return isTaken[part]; }))
            continue;
        for (const std::size_t part : weight->positions)
            isTaken[part] = true;
        weights.push_back(std::move(*weight));
    }
    return weights;
}

const Tensor* unpack(const PackedParts& weight, const PackingSettings& settings, Arena& arena, SourceCache& cache) {
    const auto [tensor, typeName] = unpackByScheme(weight, settings, arena, cache);
    std::vector<const Storage*> stored;
    for (const Tensor* part : {weight.codes, weight.scales, weight.zeroPoints, weight.groups, weight.levels,
                               weight.state, weight.scalesOfScales, weight.levelsOfScales}) {
        if (part != nullptr)
            stored.push_back(part->storage);
    }
    tensor->packing = arena.make<Packing>(Packing{arena.copy(typeName), arena.copyOf<const Storage*>(stored)});
    return tensor;
}

} // namespace cairn
