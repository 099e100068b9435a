/// Weights that a quantizer stored as several tensors: packed codes, with their scales and zero points.
#pragma once

#include "core/document/value_tree.h"

namespace cairn {

enum class PackingScheme : std::uint8_t { Gptq, Awq, Bitsandbytes, Float8Blocks, Mxfp4 };

/// The tensors that stand for one weight. A part that its scheme lacks is null.
struct PackedParts {
    PackingScheme scheme = PackingScheme::Gptq;
    std::int64_t elements = 0; ///< For bitsandbytes, an odd count is rounded up.
    std::int64_t bits = 4;
    bool isOfExperts =
        false; ///< It is a stack of matrices that are stored as outputs × inputs, and used the other way.

    const Tensor* codes = nullptr;
    const Tensor* scales = nullptr;
    const Tensor* zeroPoints = nullptr;
    const Tensor* groups = nullptr; ///< The group of each input.
    const Tensor* levels = nullptr; ///< The value of each code.
    const Tensor* state = nullptr;  ///< JSON, with the shape.
    const Tensor* scalesOfScales = nullptr;
    const Tensor* levelsOfScales = nullptr;
};

struct PackedWeight : PackedParts {
    PackedWeight(PackingScheme itsScheme, std::string itsName) : PackedParts{itsScheme}, name(std::move(itsName)) {}

    std::string name;                   ///< As the model that it was made from has it.
    std::vector<std::size_t> positions; ///< Of its parts among the tensors, with that of the codes first.
};

/// Goes by names, dtypes and shapes, and reads nothing. The tensors may come from several shards.
std::vector<PackedWeight> findPackedWeights(std::span<const NamedTensor> tensors);

/// What a model's configuration says of its packing. Whatever it leaves out is empty or 0.
struct PackingSettings {
    std::string method;
    std::string layout; ///< Such as "gptq_v2" or "gemm".
    bool isByGptqModel = false;
    std::int64_t groupSize = 0;
    std::vector<std::int64_t> blockShape;
};

/// From the configuration that lies beside a file of weights. Throws where that is damaged.
PackingSettings readPackingSettings(const std::string& weightsPath, const Context& context);

/// A float32 tensor that is decoded as it is read. It has no data where the settings name a layout that Cairn does not
/// decode. Throws where the parts do not fit each other.
const Tensor* unpack(const PackedParts& weight, const PackingSettings& settings, Arena& arena, SourceCache& cache);

} // namespace cairn
