/// Tensors whose elements are worked out as they are read, so that a writer needs only to copy bytes.
#pragma once

#include "core/base/context.h"
#include "core/document/arena.h"
#include "core/document/tensor.h"

#include <atomic>

namespace cairn {

using ElementReader = std::function<void(std::int64_t first, std::int64_t count, char* out)>;
/// Presents row-major elements as bytes, and asks for a few thousand at a time.
SourcePtr elementSource(DType dtype, std::int64_t count, ElementReader read);

/// `makeReader(SourceCache&)` gives an `ElementReader` for one thread.
template <class MakeReader>
const Tensor* makeComputed(Arena& arena, DType dtype, const Tensor& like, MakeReader makeReader) {
    static_assert(std::is_trivially_destructible_v<MakeReader>, "an arena runs no destructors");
    class Computed final : public Storage {
    public:
        Computed(DType type, std::int64_t count, MakeReader maker) : dtype_(type), count_(count), makeReader_(maker) {}
        std::uint64_t size() const override { return bytesFor(dtype_, count_); }

    private:
        SourcePtr open(SourceCache& cache) const override { return elementSource(dtype_, count_, makeReader_(cache)); }

        DType dtype_;
        std::int64_t count_;
        MakeReader makeReader_;
    };
    Tensor* tensor = makeRowMajor(arena, dtype, like.shape, arena.make<Computed>(dtype, like.elementCount, makeReader));
    tensor->device = like.device;
    return tensor;
}

/// The dtype of a tensor's values: float32 for a quantized one.
DType plainDType(const Tensor& tensor);
/// Whether each element is one real floating-point number of at least a byte.
bool isFloating(const Tensor& tensor);
/// PyTorch's name, or `fp64`, `fp32`, `fp16` or `bf16`. Throws unless it is one of those four types.
DType parseCastTarget(std::string_view name);

/// The same values, dense, row-major and little-endian, in a storage of exactly their size. Casts round as PyTorch's
/// do, and set `overflowed` when a finite value becomes infinite.
const Tensor* packed(Arena& arena, const Tensor& tensor, DType dtype, std::atomic<bool>* overflowed = nullptr);
/// Its dimension `i` is the original's `axes[i]`.
const Tensor* permuted(Arena& arena, const Tensor& tensor, std::span<const std::size_t> axes);
/// Returns whether a finite value became infinite. Throws for a dtype that it cannot write, even with no values.
bool encode(DType dtype, std::span<const double> values, char* out);
/// Whether the shapes are equal, and every bit once both are in `dtype`.
bool holdSameValues(const Tensor& a, const Tensor& b, DType dtype, const Context& context);

/// Equal for tensors that are one view of one storage, as tied weights are.
using ViewKey = std::tuple<const void*, DType, std::int64_t, std::vector<std::int64_t>, bool, bool>;
ViewKey viewKeyOf(const Tensor& tensor);

} // namespace cairn
