#include "library/torch/conversions.h"

#include "core/analysis/conversion.h"
#include "core/base/threads/parallel.h"
#include "core/formats/torch/torch_writer.h"

#include <ATen/ops/empty.h>

namespace cairn::train {
namespace {

/// By LibTorch's own names, since which of them exist depends on its version.
constexpr std::array<std::pair<DType, std::string_view>, 21> typeNames{{
    {DType::Float32, "Float"},
    {DType::Float64, "Double"},
    {DType::Float16, "Half"},
    {DType::BFloat16, "BFloat16"},
    {DType::Int64, "Long"},
    {DType::Int32, "Int"},
    {DType::Int16, "Short"},
    {DType::Int8, "Char"},
    {DType::UInt8, "Byte"},
    {DType::Bool, "Bool"},
    {DType::Complex32, "ComplexHalf"},
    {DType::Complex64, "ComplexFloat"},
    {DType::Complex128, "ComplexDouble"},
    {DType::UInt16, "UInt16"},
    {DType::UInt32, "UInt32"},
    {DType::UInt64, "UInt64"},
    {DType::Float8E4M3, "Float8_e4m3fn"},
    {DType::Float8E4M3Fnuz, "Float8_e4m3fnuz"},
    {DType::Float8E5M2, "Float8_e5m2"},
    {DType::Float8E5M2Fnuz, "Float8_e5m2fnuz"},
    {DType::Float8E8M0, "Float8_e8m0fnu"},
}};

DType dtypeOf(at::ScalarType type) {
    for (const auto& [dtype, name] : typeNames) {
        if (name == c10::toString(type))
            return dtype;
    }
    throw Error(ErrorCode::Unsupported, std::string("a tensor of type ") + c10::toString(type) + " cannot be saved");
}

std::optional<at::ScalarType> scalarTypeOf(DType dtype) {
    const auto named = std::ranges::find(typeNames, dtype, &std::pair<DType, std::string_view>::first);
    for (int i = 0; named != typeNames.end() && i < static_cast<int>(at::ScalarType::Undefined); ++i) {
        if (named->second == c10::toString(static_cast<at::ScalarType>(i)))
            return static_cast<at::ScalarType>(i);
    }
    return std::nullopt;
}

} // namespace

const Tensor* Describer::describeDense(Arena& arena, const at::Tensor& tensor, std::optional<DType> dtype) {
    const at::Tensor dense = tensor.layout() == at::kStrided ? tensor.detach() : tensor.detach().to_dense();
    const at::Tensor& plain = alive_.emplace_back(dense.to(at::kCPU).resolve_conj().resolve_neg().contiguous());
    const std::string_view bytes(static_cast<const char*>(plain.data_ptr()), plain.nbytes());
    return makeRowMajor(arena, dtype ? *dtype : dtypeOf(plain.scalar_type()),
                        {plain.sizes().data(), plain.sizes().size()}, arena.make<MemoryStorage>(bytes));
}

Value Describer::describeQuantized(Arena& arena, const at::Tensor& tensor) {
    const at::ScalarType type = tensor.scalar_type();
    const bool isPerTensor = tensor.qscheme() == at::kPerTensorAffine;
    if ((type != at::kQInt8 && type != at::kQUInt8 && type != at::kQInt32) ||
        (!isPerTensor && tensor.qscheme() != at::kPerChannelAffine))
        return Value(describeDense(arena, tensor.dequantize()));
    const DType dtype = type == at::kQInt8 ? DType::QInt8 : type == at::kQUInt8 ? DType::QUInt8 : DType::QInt32;
    std::vector<Value> scheme{{Kind::Global, isPerTensor ? "torch.per_tensor_affine" : "torch.per_channel_affine"}};
    if (isPerTensor)
        scheme.insert(scheme.end(), {Value(tensor.q_scale()), Value(tensor.q_zero_point())});
    else
        scheme.insert(scheme.end(), {Value(describeDense(arena, tensor.q_per_channel_scales())),
                                     Value(describeDense(arena, tensor.q_per_channel_zero_points())),
                                     Value(tensor.q_per_channel_axis())});
    // Its call takes a dense tensor's arguments, with the scheme after the strides.
    const Value dense =
        makeTensorCall(arena, *describeDense(arena, tensor.int_repr(), dtype), false).object()->arguments;
    return makeCall(arena, "torch._utils._rebuild_qtensor",
                    {dense.at(0), dense.at(1), dense.at(2), dense.at(3), makeContainer(arena, Kind::Tuple, scheme),
                     dense.at(4), dense.at(5)});
}

Value Describer::describe(Arena& arena, const at::Tensor& tensor) {
    if (!tensor.defined() || tensor.is_meta())
        throw Error(ErrorCode::Usage, "a tensor without data cannot be saved");
    if (tensor.is_quantized())
        return describeQuantized(arena, tensor);
    if (tensor.layout() != at::kStrided || tensor.is_conj() || tensor.is_neg())
        return Value(describeDense(arena, tensor));
    alive_.push_back(tensor);
    Value& value = known_[{tensor.data_ptr(), tensor.scalar_type(), tensor.sizes().vec(), tensor.strides().vec()}];
    return value = value.isNone() ? Value(describeDense(arena, tensor)) : value;
}

at::Tensor readTensor(const Tensor& tensor, const Context& context) {
    constexpr std::uint64_t pieceBytes = 8 * limits::mebibyte;
    DType dtype = plainDType(tensor);
    // No other type has room for all the values of these, so they come as their bits.
    const bool isRaw = !scalarTypeOf(dtype) && (dtype == DType::UInt64 || dtype == DType::Float4Pair);
    if (!scalarTypeOf(dtype) && !isRaw)
        dtype = info(dtype).kind == DTypeKind::Integer ? DType::Int64 : DType::Float32;
    Arena arena;
    const Storage& bytes = *packed(arena, tensor, dtype)->storage;
    if (tensor.elementCount > limits::unstoredElements &&
        bytesFor(tensor.dtype, tensor.elementCount) > tensor.bytesReached)
        throw Error(ErrorCode::Limit, "it declares more than the limit of 2^32 elements that are not stored");
    at::Tensor result =
        at::empty({tensor.shape.data(), tensor.shape.size()},
                  at::TensorOptions(scalarTypeOf(dtype).value_or(dtype == DType::UInt64 ? at::kLong : at::kByte)));
    const std::span<char> out(static_cast<char*>(result.data_ptr()), bytes.size());
    std::vector<SourceCache> caches(mostWorkers(), SourceCache(context));
    parallelFor((out.size() + pieceBytes - 1) / pieceBytes, [&](std::size_t piece, std::size_t worker) {
        const std::uint64_t offset = piece * pieceBytes;
        caches[worker].open(bytes)->read(offset, out.subspan(offset, std::min(pieceBytes, out.size() - offset)));
    });
    return result;
}

} // namespace cairn::train
