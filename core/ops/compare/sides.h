/// The tensors and settings that each of the two subjects of a comparison brings to it.
#pragma once

#include "core/ops/compare/compare.h"

namespace cairn {

struct SideTensor {
    std::string name;
    std::string longName; ///< For where `name` is not unique.
    TensorHandle tensor;
    bool isModel = true;
};

struct ComparedSide {
    std::vector<SideTensor> tensors;
    Properties hyperparameters;
    std::vector<LocatedProblem> problems;
    bool isBatch = false; ///< It is only some of its subject's tensors.
};

ComparedSide openDumps(std::span<const Dump> dumps, const Context& context);
/// The stored tensors of a model have nothing in common with those of its GGUF or packed form, so there a comparison of
/// the models becomes one of their weights, and `options` says so.
std::pair<ComparedSide, ComparedSide> openBoth(const Subject& a, const Subject& b, CompareOptions& options,
                                               std::vector<std::string>& notes, const Context& context);

} // namespace cairn
