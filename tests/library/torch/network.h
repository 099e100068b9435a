/// The smallest model that the tests of the library can train.
#pragma once

#include "cairn/training.h"

#include <ATen/ATen.h>
#include <torch/nn/module.h>

namespace cairn::test {

/// One layer, with a buffer that counts its steps.
struct Network : torch::nn::Module {
    explicit Network(std::int64_t width = 3) {
        weight = register_parameter("weight", at::randn({2, width}));
        bias = register_parameter("bias", at::randn({2}));
        steps = register_buffer("steps", at::zeros({}, at::kLong));
    }

    at::Tensor loss() {
        steps += 1;
        return at::linear(at::randn({4, weight.size(1)}), weight, bias).square().mean();
    }

    at::Tensor weight;
    at::Tensor bias;
    at::Tensor steps;
};

} // namespace cairn::test
