#include "core/ops/compare/restored_tensors.h"

#include "core/analysis/conversion.h"
#include "core/document/packing.h"
#include "core/formats/packed/bands.h"

#include <array>
#include <unordered_map>

namespace cairn {
namespace {

const Tensor* typedLike(Arena& arena, Tensor* made, const Tensor& original) {
    made->packing = original.packing;
    if (original.packing == nullptr && made->dtype != original.dtype)
        made->packing = arena.make<Packing>(
            Packing{storedTypeName(original), arena.copyOf<const Storage*>({&original.storage, 1})});
    return made;
}

bool isConvolutionMatrix(const Weight& weight) {
    const std::string_view name = weight.name;
    return weight.tensor->shape.size() == 2 &&
           (name.ends_with(".c_attn.weight") || name.ends_with(".c_proj.weight") || name.ends_with(".c_fc.weight"));
}

} // namespace

const Tensor* withRowsUnpaired(Arena& arena, const Tensor& tensor, std::int64_t heads) {
    if (tensor.elementCount == 0 || tensor.shape.empty() || heads <= 0 || tensor.shape[0] % heads != 0 ||
        tensor.shape[0] / heads % 2 != 0)
        return nullptr;
    if (!tensor.hasData())
        return &tensor;
    const std::int64_t pairs = tensor.shape[0] / heads / 2;
    const std::int64_t columns = tensor.elementCount / tensor.shape[0];
    const std::array<std::int64_t, 4> shape{heads, 2, pairs, columns};
    const std::array<std::int64_t, 4> strides{2 * pairs * columns, columns, 2 * columns, 1};
    const Tensor* halves = makeView(arena, tensor.dtype, shape, strides, tensor.offset, tensor.storage);
    const Storage* inOrder = packed(arena, *halves, tensor.dtype)->storage;
    return typedLike(arena, makeRowMajor(arena, tensor.dtype, tensor.shape, inOrder), tensor);
}

const Tensor* lessOne(Arena& arena, const Tensor& tensor) {
    if (!tensor.hasData())
        return &tensor;
    const auto makeReader = [&tensor](SourceCache& cache) -> ElementReader {
        return [&tensor, &cache](std::int64_t first, std::int64_t count, char* out) {
            std::ranges::transform(readFloats(tensor, {first, count}, cache), reinterpret_cast<float*>(out),
                                   [](float value) { return value - 1; });
        };
    };
    return typedLike(arena, makeComputed(arena, DType::Float32, tensor.shape, makeReader), tensor);
}

const Tensor* matrixOfStack(Arena& arena, const Tensor& stack, std::int64_t index) {
    if (stack.shape.size() != 3 || index < 0 || index >= stack.shape[0])
        return nullptr;
    Tensor* matrix = makeView(arena, stack.dtype, stack.shape.subspan(1), stack.strides.subspan(1),
                              stack.offset + index * stack.strides[0], stack.storage);
    return typedLike(arena, matrix, stack);
}

bool turnBackTransposed(WeightList& converted, const WeightList& source, bool onlyPacked, Arena& arena) {
    std::unordered_map<std::string_view, Dims> shapes;
    for (const Weight& weight : source) {
        if (isConvolutionMatrix(weight) && weight.tensor->packing == nullptr)
            shapes[weight.name] = weight.tensor->shape;
    }
    const auto mayBeTurned = [&](const Weight& weight) {
        const auto found = shapes.find(weight.name);
        const Tensor& tensor = *weight.tensor;
        return found != shapes.end() && isConvolutionMatrix(weight) && (!onlyPacked || tensor.packing != nullptr) &&
               tensor.shape[0] == found->second[1] && tensor.shape[1] == found->second[0];
    };
    const auto isProof = [&](const Weight& weight) {
        return mayBeTurned(weight) && weight.tensor->shape[0] != weight.tensor->shape[1];
    };
    if (std::ranges::none_of(converted, isProof))
        return false;
    for (Weight& weight : converted) {
        if (mayBeTurned(weight) && weight.tensor->hasData())
            weight.tensor = typedLike(arena, withLastAxesSwapped(arena, *weight.tensor), *weight.tensor);
    }
    return true;
}

} // namespace cairn
