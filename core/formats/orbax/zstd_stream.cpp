#include "core/formats/orbax/zstd_stream.h"

#include "core/base/display.h"
#include "core/base/error.h"

#include <zstd.h>

#include <algorithm>
#include <vector>

namespace cairn {
namespace {

constexpr std::uint64_t pieceBytes = std::uint64_t{128} * 1024;
/// 32 MiB. Only the "ultra" levels need more, and many frames can be open at once.
constexpr int largestWindowLog = 25;

class Frame {
public:
    explicit Frame(ByteSource& compressed) : compressed_(compressed) {
        if (!state_)
            throw std::bad_alloc();
        ZSTD_DCtx_setParameter(state_.get(), ZSTD_d_windowLogMax, largestWindowLog);
    }

    /// Fills `out` unless the frame ends first, and gives the number of bytes.
    std::size_t expand(std::span<char> out) {
        ZSTD_outBuffer output{out.data(), out.size(), 0};
        while (!hasEnded_ && output.pos < output.size) {
            if (input_.pos == input_.size)
                fetch();
            const std::size_t before = output.pos;
            const std::size_t code = ZSTD_decompressStream(state_.get(), &output, &input_);
            if (ZSTD_isError(code) != 0)
                throwCorrupt(std::string("its compressed data is corrupt: ") + ZSTD_getErrorName(code));
            hasEnded_ = code == 0;
            if (!hasEnded_ && input_.size == 0 && output.pos == before)
                throw Error(ErrorCode::Truncated, "truncated: its compressed data ends early");
        }
        return output.pos;
    }

private:
    void fetch() {
        piece_ = compressed_.readString(fetched_, std::min(pieceBytes, compressed_.size() - fetched_));
        fetched_ += piece_.size();
        input_ = {piece_.data(), piece_.size(), 0};
    }

    ByteSource& compressed_;
    std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> state_{ZSTD_createDCtx(), ZSTD_freeDCtx};
    std::string piece_;
    ZSTD_inBuffer input_{};
    std::uint64_t fetched_ = 0;
    bool hasEnded_ = false;
};

class ZstdSource final : public ByteSource {
public:
    ZstdSource(SourcePtr compressed, std::uint64_t size) : ByteSource(size), compressed_(std::move(compressed)) {}

private:
    void readInBounds(std::uint64_t offset, std::span<char> out, ReadAheadBounds /*bounds*/) override {
        // The frame is kept only after a read that succeeds, and only while it has more to give.
        std::unique_ptr<Frame> frame = std::move(frame_);
        if (!frame || position_ > offset) {
            frame = std::make_unique<Frame>(*compressed_);
            position_ = 0;
        }
        std::vector<char> discarded(std::min(offset - position_, pieceBytes));
        while (position_ < offset)
            fill(*frame, std::span(discarded).first(std::min(offset - position_, pieceBytes)));
        fill(*frame, out);
        if (position_ < size())
            frame_ = std::move(frame);
        else if (char extra = 0; frame->expand({&extra, 1}) != 0)
            throwCorrupt("its compressed data expands to more than its shape holds");
    }

    void fill(Frame& frame, std::span<char> out) {
        if (frame.expand(out) != out.size())
            throwCorrupt("its compressed data expands to less than its shape holds");
        position_ += out.size();
    }

    SourcePtr compressed_;
    std::unique_ptr<Frame> frame_;
    std::uint64_t position_ = 0;
};

} // namespace

SourcePtr zstdSource(SourcePtr compressed, std::uint64_t size) {
    return std::make_shared<ZstdSource>(std::move(compressed), size);
}

std::string expandZstd(std::string_view compressed, std::uint64_t limit) {
    const SourcePtr source = memorySource(compressed);
    Frame frame(*source);
    std::string bytes;
    std::string piece(pieceBytes, '\0');
    while (const std::size_t filled = frame.expand(piece)) {
        if (bytes.size() + filled > limit)
            throw Error(ErrorCode::Limit, "it expands to more than the limit of " + formatBytes(limit));
        bytes.append(piece, 0, filled);
    }
    return bytes;
}

} // namespace cairn
