/// Tensors whose elements are worked out as they are read, so that a writer needs only to copy bytes.
#pragma once

#include "core/document/tensor.h"

#include <functional>

namespace cairn {

using ElementReader = std::function<void(std::int64_t first, std::int64_t count, char* out)>;
/// Presents row-major elements as bytes, and asks for a few thousand at a time.
SourcePtr elementSource(DType dtype, std::int64_t count, ElementReader read);

/// `makeReader(SourceCache&)` gives an `ElementReader` for one thread.
template <class MakeReader>
Tensor* makeComputed(Arena& arena, DType dtype, Dims shape, MakeReader makeReader) {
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
    return makeRowMajor(arena, dtype, shape, arena.make<Computed>(dtype, elementCount(shape), makeReader));
}

/// The same, with the shape and the device of another tensor.
template <class MakeReader>
const Tensor* makeComputed(Arena& arena, DType dtype, const Tensor& like, MakeReader makeReader) {
    Tensor* tensor = makeComputed(arena, dtype, like.shape, makeReader);
    tensor->device = like.device;
    return tensor;
}

/// Returns whether a finite value became infinite. Throws for a dtype that it cannot write, even with no values.
bool encode(DType dtype, std::span<const double> values, char* out);

} // namespace cairn
