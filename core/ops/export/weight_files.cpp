#include "core/ops/export/weight_files.h"

#include "core/analysis/conversion.h"
#include "core/formats/format.h"
#include "core/runs/contents/unpacked_weights.h"
#include "core/storage/path.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace cairn {
namespace {

void addFile(std::span<const Weight> weights, const Format& format, const std::string& path, OutputPlan& plan) {
    std::vector<NamedTensor> tensors;
    tensors.reserve(weights.size());
    for (const Weight& weight : weights)
        tensors.push_back({weight.name, weight.tensor});
    UnwrittenFile file = format.writing.write(tensors);
    plan.files.push_back({path, file.bytes, std::move(file.write), format.read != nullptr});
}

std::vector<std::span<const Weight>> cutIntoShards(std::span<const Weight> weights, std::uint64_t limit) {
    std::vector<std::span<const Weight>> shards;
    std::size_t first = 0;
    std::uint64_t bytes = 0;
    for (std::size_t i = 0; i < weights.size(); ++i) {
        const std::uint64_t size = weights[i].tensor->storage->size();
        if (i > first && bytes + size > limit) {
            shards.push_back(weights.subspan(first, i - first));
            first = i;
            bytes = 0;
        }
        bytes += size;
    }
    shards.push_back(weights.subspan(first));
    return shards;
}

/// As "model-00001-of-00003.safetensors", with an index that says which shard holds each tensor.
void addShards(std::span<const std::span<const Weight>> shards, const Format& format, const std::string& path,
               OutputPlan& plan) {
    const std::string suffix(fileName(path).substr(fileStem(path).size()));
    const std::string stem = path.substr(0, path.size() - suffix.size());
    nlohmann::json index;
    std::uint64_t total = 0;
    for (std::size_t i = 0; i < shards.size(); ++i) {
        const std::string shard = fmt::format("{}-{:05}-of-{:05}{}", stem, i + 1, shards.size(), suffix);
        addFile(shards[i], format, shard, plan);
        for (const Weight& weight : shards[i]) {
            index["weight_map"][weight.name] = fileName(shard);
            total += weight.tensor->storage->size();
        }
    }
    index["metadata"]["total_size"] = total;
    plan.addText(path + ".index.json", index.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
}

} // namespace

void refuseToChangeQuantized() {
    throw Error(ErrorCode::Unsupported, "it is quantized, so a change would spoil its packed weights and scales");
}

WeightList converted(WeightList weights, std::optional<DType> dtype, OutputPlan& plan) {
    if (dtype && holdsPackedWeights(weights))
        refuseToChangeQuantized();
    std::map<ViewKey, const Tensor*> done;
    for (Weight& weight : weights) {
        const Tensor& tensor = *weight.tensor;
        const Tensor*& result = done[viewKeyOf(tensor)];
        const bool isCast = dtype && (isFloating(tensor) || tensor.quantization != nullptr);
        if (result == nullptr)
            result = plan.convert(weight.name, tensor, isCast ? *dtype : plainDType(tensor));
        weight.tensor = result;
    }
    return weights;
}

std::optional<DType> usualDType(const WeightList& weights) {
    std::map<DType, double> counts;
    for (const Weight& weight : weights) {
        if (isFloating(*weight.tensor) && info(weight.tensor->dtype).bits >= 16)
            counts[weight.tensor->dtype] += static_cast<double>(weight.tensor->elementCount);
    }
    if (counts.empty())
        return std::nullopt;
    return std::ranges::max_element(counts, {}, &std::pair<const DType, double>::second)->first;
}

void addWeightFiles(const WeightList& weights, const Format& format, const std::string& path,
                    std::optional<std::uint64_t> maxShardBytes, OutputPlan& plan) try {
    plan.tensorCount += weights.size();
    const auto shards = cutIntoShards(weights, maxShardBytes.value_or(UINT64_MAX));
    if (shards.size() > 1)
        addShards(shards, format, path, plan);
    else
        addFile(weights, format, path, plan);
    for (const Weight& weight : weights) {
        if (format.writing.dropsEmptyTensors && weight.tensor->elementCount == 0)
            plan.lines.push_back(
                {Effect::LeftOut, weight.name, std::string(format.writing.label) + " stores no empty tensor"});
    }
} catch (const Error& error) {
    throw error.at(path);
}

} // namespace cairn
