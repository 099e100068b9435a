#include "core/formats/pickle/rebuild.h"

#include "core/base/text.h"
#include "core/formats/torch/torch_containers.h"
#include "core/formats/torch/torch_storages.h"

#include <array>

namespace cairn {
namespace {

Tensor* denseView(Value arguments, std::optional<DType> dtype, const PickleSetting& pickle) {
    const TypedStorage* storage = arguments.at(0).storage();
    const auto offset = arguments.at(1).integer();
    if (storage == nullptr || !offset)
        throwCorrupt("a tensor has no storage");
    DimsBuffer shape;
    DimsBuffer strides;
    Tensor* tensor = makeView(pickle.input.arena(), dtype.value_or(storage->dtype), toDims(arguments.at(2), shape),
                              toDims(arguments.at(3), strides), *offset, storage);
    tensor->device = storage->device;
    tensor->bigEndian = pickle.bigEndian;
    return tensor;
}

Value withLazyBits(Tensor* tensor, Value metadata) {
    if (!metadata.isNone()) {
        tensor->negated = metadata["neg"].integer() == 1;
        tensor->conjugated = metadata["conj"].integer() == 1;
    }
    return Value(tensor);
}

const Tensor* plainTensor(Value value) {
    const Tensor* tensor = value.tensor();
    if (tensor == nullptr || tensor->storage == nullptr || tensor->quantization != nullptr)
        throwCorrupt("a quantized or sparse tensor lacks one of its parts");
    return tensor;
}

Value quantized(Value arguments, const PickleSetting& pickle) {
    Tensor* tensor = denseView(arguments, std::nullopt, pickle);
    auto* quantization = pickle.input.arena().make<Quantization>();
    const Value parameters = arguments.at(4);
    if (parameters.items().size() == 3) {
        quantization->scale = parameters.at(1).number().value_or(1);
        quantization->zeroPoint = parameters.at(2).number().value_or(0);
    } else {
        quantization->channelScales = plainTensor(parameters.at(1));
        quantization->channelZeroPoints = plainTensor(parameters.at(2));
        quantization->axis = static_cast<std::size_t>(parameters.at(3).integer().value_or(invalidSize));
        if (quantization->axis >= tensor->shape.size() ||
            quantization->channelScales->elementCount != tensor->shape[quantization->axis] ||
            quantization->channelZeroPoints->elementCount != tensor->shape[quantization->axis])
            throwCorrupt("a quantized tensor's scales do not fit its shape");
    }
    tensor->quantization = quantization;
    return Value(tensor);
}

Value sparse(Value arguments, Arena& arena) {
    constexpr std::array<std::string_view, 5> layouts{"torch.sparse_coo", "torch.sparse_csr", "torch.sparse_csc",
                                                      "torch.sparse_bsr", "torch.sparse_bsc"};
    const Object* layout = arguments.at(0).object();
    const auto* found = std::ranges::find(layouts, layout != nullptr ? layout->arguments.at(0).string() : "");
    if (found == layouts.end())
        return {};
    auto* parts = arena.make<SparseParts>();
    parts->layout = static_cast<SparseLayout>(found - layouts.begin());
    const Value data = arguments.at(1);
    std::size_t next = 0;
    if (parts->layout != SparseLayout::Coo)
        parts->compressedIndices = plainTensor(data.at(next++));
    parts->indices = plainTensor(data.at(next++));
    parts->values = plainTensor(data.at(next++));
    Tensor* tensor = makeRowMajor(arena, parts->values->dtype, toDims(data.at(next)), nullptr);
    tensor->sparse = parts;
    tensor->device = parts->values->device;
    return Value(tensor);
}

Value withoutData(Value dtypeName, Value shape, Arena& arena) {
    const auto dtype = torchDType(dtypeName);
    if (!dtype)
        return {};
    Tensor* tensor = makeRowMajor(arena, *dtype, toDims(shape), nullptr);
    tensor->device = "meta";
    return Value(tensor);
}

/// A DTensor stands for the tensor that its rank holds, which is the whole only where the ranks replicate it.
Value localPartOfDTensor(Value attributes, Dims wholeShape, Document& document) {
    const Tensor* local = attributes["_local_tensor"].tensor();
    if (local == nullptr)
        return attributes;
    const auto isPartialSum = [](Value placement) { return contains(className(placement), "Partial"); };
    const Value spec = attributes["_spec"];
    const bool isWhole =
        std::ranges::equal(local->shape, wholeShape) && std::ranges::none_of(spec["placements"].items(), isPartialSum);
    document.rankTensors.push_back({local, document.arena.copyOf(wholeShape), spec, isWhole});
    return Value(local);
}

/// A ShardedTensor lists the pieces that its rank holds.
Value localPartOfShardedTensor(Value shards, Dims wholeShape, Document& document) {
    for (const Value& shard : shards.items()) {
        if (const Tensor* local = shard["tensor"].tensor())
            document.rankTensors.push_back({local, document.arena.copyOf(wholeShape), shard["metadata"],
                                            std::ranges::equal(local->shape, wholeShape)});
    }
    const Value first = shards.at(0)["tensor"];
    return shards.items().size() == 1 && first.tensor() != nullptr ? first : shards;
}

/// A wrapper subclass has no storage of its own: its tensors are attributes.
Value wrapperInstance(std::string_view type, Value wrapperArguments, Value state, Document& document) {
    const Value contents = state.kind() == Kind::Tuple ? state.at(0) : state;
    if (!type.starts_with("torch.distributed."))
        return contents;
    const Value shape = wrapperArguments.at(2);
    if (type.ends_with(".ShardedTensor"))
        return localPartOfShardedTensor(contents, toDims(shape), document);
    if (!type.ends_with(".DTensor"))
        return contents;
    // A class with slots is pickled as a pair of its attributes and its slots.
    const Value slots = state.at(1).kind() == Kind::Dict ? state.at(1) : contents;
    return localPartOfDTensor(slots, toDims(shape), document);
}

Value subclassInstance(Value arguments, const PickleSetting& pickle) {
    const std::string_view inner = arguments.at(0).global();
    if (inner.ends_with("._rebuild_wrapper_subclass"))
        return wrapperInstance(arguments.at(1).global(), arguments.at(2), arguments.at(3), pickle.input.document);
    return contains(inner, "_rebuild_from_type") ? Value() : rebuildTorch(inner, arguments.at(2), pickle);
}

Value embeddedFile(Value bytes, const PickleSetting& pickle) {
    const Storage* file = bytesOf(bytes, pickle.input.arena());
    if (file == nullptr)
        throwCorrupt("an embedded storage has no bytes");
    const FormatInput inner = pickle.input.inner(*file);
    const bool isZip = file->size() >= 4 && startsLikeZip(inner.open()->readString(0, 4));
    return isZip ? readTorchZip(inner) : readLegacyTorch(inner);
}

Value rebuildUtility(std::string_view name, Value arguments, const PickleSetting& pickle) {
    Arena& arena = pickle.input.arena();
    if (name == "tensor_v2" || name == "tensor")
        return withLazyBits(denseView(arguments, std::nullopt, pickle), arguments.at(6));
    if (name == "tensor_v3") {
        const auto dtype = torchDType(arguments.at(6));
        return dtype ? withLazyBits(denseView(arguments, dtype, pickle), arguments.at(7)) : Value();
    }
    if (name == "qtensor")
        return quantized(arguments, pickle);
    if (name == "sparse_tensor" || name == "sparse_csr_tensor")
        return sparse(arguments, arena);
    if (name == "meta_tensor_no_storage")
        return withoutData(arguments.at(0), arguments.at(1), arena);
    // A nested tensor shows as the flat buffer of its components.
    if (isOneOf(name, {"parameter", "parameter_with_state", "nested_tensor", "xla_tensor", "device_tensor_from_numpy",
                       "device_tensor_from_cpu_tensor"}))
        return arguments.at(0);
    return {};
}

} // namespace

Value rebuildTorch(std::string_view function, Value arguments, const PickleSetting& pickle) {
    constexpr std::string_view utilities = "torch._utils._rebuild_";
    if (function.starts_with(utilities))
        return rebuildUtility(function.substr(utilities.size()), arguments, pickle);
    if (contains(function, "._rebuild_from_type"))
        return subclassInstance(arguments, pickle);
    if (function.ends_with("._rebuild_njt"))
        return arguments.at(0)["values"];
    if (function == "torch.storage._load_from_bytes")
        return embeddedFile(arguments.at(0), pickle);
    if (function == "torch.Size" || function == "torch.nn.parameter.Parameter" ||
        function.starts_with("torch.jit._pickle."))
        return arguments.at(0);
    return {};
}

} // namespace cairn
