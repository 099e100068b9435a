#include "core/containers/inflate.h"

#include "core/base/error.h"

#include <zlib.h>

#include <algorithm>
#include <vector>

namespace cairn {
namespace {

constexpr std::size_t blockBytes = 65536;
constexpr std::uint64_t minimumRestartSpacing = 1 << 20;
constexpr std::uint64_t maximumRestartPoints = 256;

/// zlib rather than libdeflate, which can only inflate a whole stream into memory.
struct Stream {
    Stream() {
        if (inflateInit2(&state, -MAX_WBITS) != Z_OK)
            throw std::bad_alloc();
    }
    explicit Stream(z_stream& original) {
        if (inflateCopy(&state, &original) != Z_OK)
            throw std::bad_alloc();
        state.avail_in = 0;
    }
    Stream(const Stream&) = delete;
    Stream& operator=(const Stream&) = delete;
    ~Stream() { inflateEnd(&state); }

    z_stream state{};
};

class InflatingSource final : public ByteSource {
public:
    InflatingSource(SourcePtr compressed, std::uint64_t size)
        : ByteSource(size), compressed_(std::move(compressed)),
          spacing_(std::max(minimumRestartSpacing, size / maximumRestartPoints)) {
        restartPoints_.push_back(std::make_unique<Stream>());
    }

private:
    void readInBounds(std::uint64_t offset, std::span<char> out, ReadAheadBounds /*bounds*/) override {
        const std::size_t point = std::min<std::size_t>(offset / spacing_, restartPoints_.size() - 1);
        if (!stream_ || position() > offset || position() < point * spacing_)
            stream_ = std::make_unique<Stream>(restartPoints_[point]->state);
        std::vector<char> discarded(std::min<std::uint64_t>(offset - position(), blockBytes));
        while (position() < offset)
            inflateSome(std::span(discarded).first(std::min<std::uint64_t>(offset - position(), blockBytes)));
        while (!out.empty())
            out = out.subspan(inflateSome(out));
    }

    std::uint64_t position() const { return stream_->state.total_out; }

    std::size_t inflateSome(std::span<char> out) {
        z_stream& state = stream_->state;
        if (position() == restartPoints_.size() * spacing_)
            restartPoints_.push_back(std::make_unique<Stream>(state));
        if (state.avail_in == 0) {
            input_ =
                compressed_->readString(state.total_in, std::min(blockBytes, compressed_->size() - state.total_in));
            state.next_in = reinterpret_cast<Bytef*>(input_.data());
            state.avail_in = static_cast<uInt>(input_.size());
        }
        const auto wanted =
            static_cast<uInt>(std::min({out.size(), blockBytes * 16, restartPoints_.size() * spacing_ - position()}));
        state.next_out = reinterpret_cast<Bytef*>(out.data());
        state.avail_out = wanted;
        const int result = inflate(&state, Z_NO_FLUSH);
        if (result != Z_OK && !(result == Z_STREAM_END && state.avail_out == 0))
            throwCorrupt("the compressed data is corrupt");
        return wanted - state.avail_out;
    }

    SourcePtr compressed_;
    std::uint64_t spacing_;
    std::vector<std::unique_ptr<Stream>> restartPoints_; ///< The i-th has produced `i * spacing_` bytes.
    std::unique_ptr<Stream> stream_;
    std::string input_;
};

} // namespace

SourcePtr inflatingSource(SourcePtr compressed, std::uint64_t size) {
    return std::make_shared<InflatingSource>(std::move(compressed), size);
}

} // namespace cairn
