/// Between LibTorch's objects and documents.
#pragma once

#include "cairn/training.h"
#include "core/document/document.h"
#include "core/runs/checkpoint.h"

namespace cairn::train {

/// Describes live tensors as values. It keeps their memory alive, so it must outlive the writing of those values.
class Describer {
public:
    /// Tensors that are one view of one storage give the same value, so tied weights stay tied.
    Value describe(Arena& arena, const at::Tensor& tensor);
    void addWeights(Arena& arena, Value dict, const torch::nn::Module& model);
    /// As Python's `optimizer.state_dict()`.
    Value describe(Arena& arena, const torch::optim::Optimizer& optimizer);
    void addGeneratorsAndExtras(Arena& arena, Value root, const State& state);
    void addHyperparameters(Arena& arena, Value root, const Hyperparameters& hyperparameters);
    /// All of the above, under Lightning's keys.
    void addState(Arena& arena, Value root, const State& state, bool isWeightsOnly = false);

private:
    const Tensor* describeDense(Arena& arena, const at::Tensor& tensor, std::optional<DType> dtype = {});
    Value describeQuantized(Arena& arena, const at::Tensor& tensor);

    std::vector<at::Tensor> alive_;
    std::map<std::tuple<const void*, at::ScalarType, std::vector<std::int64_t>, std::vector<std::int64_t>>, Value>
        known_;
};

/// Throws for a null optimizer.
void requireValid(const State& state);

/// Dense, row-major and on the CPU. A dtype that this LibTorch lacks becomes float32 or int64.
at::Tensor readTensor(const Tensor& tensor, const Context& context);

/// Parameters and buffers, in the order of Python's `state_dict()`.
std::vector<std::pair<std::string, at::Tensor>> stateDictOf(const torch::nn::Module& model);

/// Checks that a state dict fits the optimizer and reads it. The result puts it in, and cannot fail.
std::function<void()> prepareOptimizer(torch::optim::Optimizer& optimizer, Value stateDict, const Context& context);

struct Candidates {
    std::vector<Checkpoint> oldestFirst;
    std::vector<std::string> damaged; ///< Known to be so already.
    bool isRankZero = true;
    bool isWeightsOnly = false;
};

/// Loads the newest that is sound, and on rank 0 sets the unsound newer ones aside. Throws where there are some and
/// none is sound, or where it does not fit the state.
std::optional<Position> resumeFromNewest(const State& state, const Candidates& candidates, const Context& context);

} // namespace cairn::train
