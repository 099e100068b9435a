#include "core/document/strided.h"

#include <cstring>

namespace cairn {
namespace {

constexpr std::int64_t bufferBytes = std::int64_t{256} * 1024;
/// Reading through a gap this short costs less than another system call.
constexpr std::int64_t cheapGapBytes = 4096;

template <std::size_t Bytes>
void copyRow(const CopyAxis& axis, const char* source, char* target) {
    constexpr auto bytes = static_cast<std::int64_t>(Bytes);
    for (std::int64_t i = 0; i < axis.size; ++i)
        std::memcpy(target + i * axis.targetStride * bytes, source + i * axis.sourceStride * bytes, Bytes);
}

class Gatherer {
public:
    Gatherer(ByteSource& source, std::size_t elementBytes)
        : source_(source), bytes_(static_cast<std::int64_t>(elementBytes)) {}

    /// `axes` are sorted by falling source stride. The outermost is halved until a piece is worth reading whole.
    void read(std::span<CopyAxis> axes, std::int64_t offset, char* target) {
        while (!axes.empty() && axes.front().size == 1)
            axes = axes.subspan(1);
        std::int64_t reach = 1;
        std::int64_t widestGap = 0;
        bool isDirect = true;
        for (std::size_t i = axes.size(); i-- > 0;) {
            isDirect = isDirect && axes[i].sourceStride == reach && axes[i].targetStride == reach;
            widestGap = std::max(widestGap, axes[i].sourceStride - reach);
            reach += (axes[i].size - 1) * axes[i].sourceStride;
        }
        const auto position = static_cast<std::uint64_t>(offset * bytes_);
        const auto length = static_cast<std::size_t>(reach * bytes_);
        if (isDirect)
            return source_.read(position, {target, length});
        if (reach * bytes_ <= bufferBytes && widestGap * bytes_ <= cheapGapBytes) {
            buffer_.resize(std::max(buffer_.size(), length));
            source_.read(position, {buffer_.data(), length});
            return copy(axes, buffer_.data(), target);
        }
        CopyAxis& outer = axes.front();
        const std::int64_t size = outer.size;
        const std::int64_t half = size / 2;
        outer.size = half;
        read(axes, offset, target);
        outer.size = size - half;
        read(axes, offset + half * outer.sourceStride, target + half * outer.targetStride * bytes_);
        outer.size = size;
    }

private:
    void copy(std::span<const CopyAxis> axes, const char* source, char* target) const {
        const CopyAxis& axis = axes.front();
        if (axes.size() > 1) {
            for (std::int64_t i = 0; i < axis.size; ++i)
                copy(axes.subspan(1), source + i * axis.sourceStride * bytes_, target + i * axis.targetStride * bytes_);
            return;
        }
        switch (bytes_) {
        case 1:
            return copyRow<1>(axis, source, target);
        case 2:
            return copyRow<2>(axis, source, target);
        case 4:
            return copyRow<4>(axis, source, target);
        case 8:
            return copyRow<8>(axis, source, target);
        default:
            return copyRow<16>(axis, source, target);
        }
    }

    ByteSource& source_;
    std::int64_t bytes_;
    std::vector<char> buffer_;
};

} // namespace

void forEachBox(Dims shape, std::int64_t first, std::int64_t count, const std::function<void(const Box&)>& visit) {
    const std::vector<std::int64_t> strides = rowMajorStrides(shape);
    Box box{strides, strides, first};
    while (count > 0) {
        // The box grows along the outermost axis whose whole inner blocks start here and fit.
        std::int64_t covered = 0;
        for (std::size_t axis = 0; axis < shape.size(); ++axis) {
            box.origin[axis] = box.firstElement / strides[axis] % shape[axis];
            box.sizes[axis] = covered > 0 ? shape[axis] : 1;
            if (covered == 0 && box.firstElement % strides[axis] == 0 && strides[axis] <= count) {
                box.sizes[axis] = std::min(count / strides[axis], shape[axis] - box.origin[axis]);
                covered = box.sizes[axis] * strides[axis];
            }
        }
        visit(box);
        covered = std::max<std::int64_t>(covered, 1);
        box.firstElement += covered;
        count -= covered;
    }
}

void gather(ByteSource& source, std::int64_t sourceOffset, std::vector<CopyAxis> axes, std::size_t elementBytes,
            char* target) {
    std::erase_if(axes, [](const CopyAxis& axis) { return axis.size == 1; });
    std::ranges::stable_sort(axes, std::greater(), &CopyAxis::sourceStride);
    Gatherer(source, elementBytes).read(axes, sourceOffset, target);
}

} // namespace cairn
