#include "core/torch/functions.h"

#include <ATen/ops/ones.h>
#include <torch/csrc/jit/serialization/import.h>

#include <stdexcept>

namespace cairn::torchlib {
namespace {

at::ScalarType scalarTypeOf(const std::string& name) {
    const std::map<std::string, at::ScalarType> types{
        {"float32", at::kFloat}, {"float64", at::kDouble}, {"float16", at::kHalf}, {"bfloat16", at::kBFloat16},
        {"int64", at::kLong},    {"int32", at::kInt},      {"int16", at::kShort},  {"int8", at::kChar},
        {"uint8", at::kByte},    {"bool", at::kBool}};
    const auto found = types.find(name);
    if (found == types.end())
        throw std::invalid_argument("an input cannot be " + name);
    return found->second;
}

void collect(const c10::IValue& value, std::vector<ScriptOutput>& outputs) {
    if (value.isTensor()) {
        const at::Tensor& tensor = value.toTensor();
        outputs.push_back({tensor.sizes().vec(), tensor.isfinite().all().item<bool>()});
    } else if (value.isTuple()) {
        for (const c10::IValue& item : value.toTupleRef().elements())
            collect(item, outputs);
    } else if (value.isList()) {
        for (const c10::IValue& item : value.toListRef())
            collect(item, outputs);
    } else if (value.isGenericDict()) {
        for (const auto& entry : value.toGenericDict())
            collect(entry.value(), outputs);
    }
}

} // namespace

std::vector<ScriptOutput> runScript(const std::string& path, std::span<const ScriptInput> inputs) try {
    const at::NoGradGuard noGradients;
    torch::jit::Module module = torch::jit::load(path, at::kCPU);
    module.eval();
    std::vector<c10::IValue> arguments;
    for (const ScriptInput& input : inputs)
        arguments.emplace_back(at::ones(input.shape, scalarTypeOf(input.dtype)));
    std::vector<ScriptOutput> outputs;
    collect(module.forward(std::move(arguments)), outputs);
    return outputs;
} catch (const c10::Error& error) {
    throw std::invalid_argument(error.what_without_backtrace());
} catch (const std::exception& error) {
    throw std::invalid_argument(error.what());
}

} // namespace cairn::torchlib
