#include "core/runs/contents/unpacked_weights.h"

#include "core/base/display.h"
#include "core/formats/packed/packed_weights.h"
#include "core/runs/contents/contents.h"
#include "core/storage/path.h"

namespace cairn {
namespace {

std::vector<PackedWeight> packedAmong(const WeightList& weights) {
    std::vector<NamedTensor> tensors;
    tensors.reserve(weights.size());
    for (const Weight& weight : weights)
        tensors.push_back({weight.name, weight.tensor});
    return findPackedWeights(tensors);
}

std::string noteOn(const PackedWeight& weight, const PackingSettings& settings) {
    if (weight.scheme == PackingScheme::Awq)
        return "AWQ rescales channels between a layer and the one before it, and the errors include that rescaling";
    if (weight.scheme == PackingScheme::Gptq && settings.method.empty() && settings.layout.empty())
        return "no configuration gives the version of GPTQ, so its zero points are read as those of the first";
    return {};
}

/// Only the state tells whether the last nibble is padding. On a remote, one element is not worth a request.
std::int64_t trueElementsOf(const PackedWeight& weight) try {
    if (weight.state == nullptr)
        return weight.elements;
    Arena arena;
    SourceCache cache(localOnly);
    return unpack(weight, {}, arena, cache)->elementCount;
} catch (const Error&) {
    return weight.elements;
}

} // namespace

bool holdsPackedWeights(const WeightList& weights) {
    return !packedAmong(weights).empty();
}

UnpackedWeights unpacked(const WeightList& weights, Arena& arena, const Context& context) {
    UnpackedWeights result{weights};
    std::map<std::string, PackingSettings> settingsByFolder;
    SourceCache cache(context);
    for (const PackedWeight& packed : packedAmong(weights)) {
        context.throwIfStopped();
        const Weight& codes = weights[packed.positions.front()];
        const std::string folder = parentPath(codes.file->path);
        try {
            if (!settingsByFolder.contains(folder))
                settingsByFolder[folder] = readPackingSettings(codes.file->path, context);
            const PackingSettings& settings = settingsByFolder[folder];
            const Tensor* tensor = unpack(packed, settings, arena, cache);
            for (const std::size_t position : packed.positions)
                result.weights[position].tensor = nullptr;
            result.weights[packed.positions.front()] = {packed.name, codes.storedName, tensor, codes.file};
            if (std::string note = noteOn(packed, settings);
                !note.empty() && std::ranges::count(result.notes, note) == 0)
                result.notes.push_back(std::move(note));
        } catch (const Error& error) {
            result.problems.push_back(shortened(packed.name, 200) + " is not unpacked: " + error.what());
        }
    }
    std::erase_if(result.weights, [](const Weight& weight) { return weight.tensor == nullptr; });
    return result;
}

std::int64_t elementsGainedByUnpacking(std::span<const Part* const> shards) {
    constexpr std::int64_t most = INT64_MAX / 4;
    std::vector<NamedTensor> tensors;
    for (const Part* shard : shards) {
        for (std::size_t i = 0; i < shard->sections.size(); ++i) {
            const NamedTensor& named = shard->document->tensors[i];
            if (shard->sections[i] == Section::Weights && !shard->dialect.isSpare(named.name))
                tensors.push_back(named);
        }
    }
    std::int64_t gained = 0;
    for (const PackedWeight& weight : findPackedWeights(tensors)) {
        gained += trueElementsOf(weight);
        for (const std::size_t position : weight.positions)
            gained -= tensors[position].tensor->elementCount;
        gained = std::clamp(gained, -most, most);
    }
    return gained;
}

} // namespace cairn
