/// Casting weights, and laying them out as one file or as shards.
#pragma once

#include "core/ops/export/output_plan.h"
#include "core/runs/contents/weight.h"

namespace cairn {

[[noreturn]] void refuseToChangeQuantized();

struct Format;

/// Packed, and cast where they are floating-point. Tied weights stay one tensor, which PyTorch's format stores once.
WeightList converted(WeightList weights, std::optional<DType> dtype, OutputPlan& plan);
/// The floating-point dtype, of 16 bits or more, that most of the values have.
std::optional<DType> usualDType(const WeightList& weights);
/// Of weights that are `converted`. Shards are named after `path`, and get an index.
void addWeightFiles(const WeightList& weights, const Format& format, const std::string& path,
                    std::optional<std::uint64_t> maxShardBytes, OutputPlan& plan);

} // namespace cairn
