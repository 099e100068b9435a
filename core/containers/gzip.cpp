#include "core/containers/gzip.h"

#include "core/base/error.h"

#include <zlib.h>

#include <algorithm>
#include <vector>

namespace cairn {
namespace {

constexpr std::size_t pieceBytes = 65536;
constexpr std::size_t windowBytes = 32768;
constexpr std::uint64_t closestSpacing = 1 << 20;
constexpr std::uint64_t mostPoints = 256;

/// A zlib stream that fetches its own input.
class Inflater {
public:
    Inflater(ByteSource& compressed, std::uint64_t offset, int windowBits) : compressed_(compressed), next_(offset) {
        if (inflateInit2(&state, windowBits) != Z_OK)
            throw std::bad_alloc();
    }
    Inflater(const Inflater&) = delete;
    Inflater& operator=(const Inflater&) = delete;
    ~Inflater() { inflateEnd(&state); }

    /// Fills the start of `out`, which is then what is left of it. Gives zlib's code.
    int inflateInto(std::span<char>& out, int flush) {
        if (state.avail_in == 0) {
            input_ = compressed_.readString(next_, std::min(pieceBytes, compressed_.size() - next_));
            next_ += input_.size();
            state.next_in = reinterpret_cast<Bytef*>(input_.data());
            state.avail_in = static_cast<uInt>(input_.size());
        }
        const auto wanted = static_cast<uInt>(std::min(out.size(), pieceBytes * 16));
        state.next_out = reinterpret_cast<Bytef*>(out.data());
        state.avail_out = wanted;
        const int code = inflate(&state, flush);
        out = out.subspan(wanted - state.avail_out);
        return code;
    }

    z_stream state{};

private:
    ByteSource& compressed_;
    std::uint64_t next_;
    std::string input_;
};

/// zlib reports in `data_type` that it has stopped after a block, and whether that was the last.
bool isAtBlockStart(const z_stream& state) {
    return (state.data_type & 128) != 0 && (state.data_type & 64) == 0;
}

GzipPoint pointAt(z_stream& state, std::pmr::memory_resource& memory) {
    auto* window = static_cast<char*>(memory.allocate(windowBytes, 1));
    uInt length = 0;
    inflateGetDictionary(&state, reinterpret_cast<Bytef*>(window), &length);
    return {state.total_in, state.total_out, state.data_type & 7, {window, length}};
}

class GzipSource final : public ByteSource {
public:
    GzipSource(SourcePtr compressed, const GzipIndex& index)
        : ByteSource(index.size), compressed_(std::move(compressed)), points_(index.points) {}

private:
    void readInBounds(std::uint64_t offset, std::span<char> out, ReadAheadBounds /*bounds*/) override {
        const GzipPoint& point = *std::prev(std::ranges::upper_bound(points_, offset, {}, &GzipPoint::offset));
        if (!inflater_ || position_ > offset || position_ < point.offset)
            startAt(point);
        std::vector<char> discarded(std::min<std::uint64_t>(offset - position_, pieceBytes));
        while (position_ < offset)
            fill(std::span(discarded).first(std::min<std::uint64_t>(offset - position_, pieceBytes)));
        fill(out);
    }

    void startAt(const GzipPoint& point) {
        const auto before = static_cast<unsigned char>(compressed_->readString(point.compressedOffset - 1, 1).front());
        inflater_ = std::make_unique<Inflater>(*compressed_, point.compressedOffset, -MAX_WBITS);
        inflatePrime(&inflater_->state, point.spareBits, before >> (8 - point.spareBits));
        inflateSetDictionary(&inflater_->state, reinterpret_cast<const Bytef*>(point.window.data()),
                             static_cast<uInt>(point.window.size()));
        position_ = point.offset;
    }

    /// After a failure there is no inflater, so that the next read starts anew.
    void fill(std::span<char> out) {
        std::unique_ptr<Inflater> inflater = std::move(inflater_);
        position_ += out.size();
        while (!out.empty()) {
            if (inflater->inflateInto(out, Z_NO_FLUSH) != Z_OK && !out.empty())
                throwCorrupt("the compressed data is corrupt");
        }
        inflater_ = std::move(inflater);
    }

    SourcePtr compressed_;
    std::span<const GzipPoint> points_;
    std::unique_ptr<Inflater> inflater_;
    std::uint64_t position_ = 0;
};

} // namespace

bool startsLikeGzip(std::string_view head) {
    return head.starts_with("\x1F\x8B\x08");
}

std::string_view nameInGzip(std::string_view head) {
    constexpr std::size_t fixedBytes = 10;
    constexpr char hasOnlyName = 8;
    if (!startsLikeGzip(head) || head.size() < fixedBytes || head[3] != hasOnlyName)
        return {};
    head.remove_prefix(fixedBytes);
    return head.substr(0, head.find('\0'));
}

GzipIndex indexGzip(ByteSource& compressed, std::pmr::memory_resource& memory, const Context& context) {
    const std::uint64_t spacing = std::max(closestSpacing, compressed.size() / mostPoints);
    Inflater inflater(compressed, 0, 16 + MAX_WBITS);
    std::vector<GzipPoint> points;
    std::vector<char> discarded(pieceBytes);
    int code = Z_OK;
    while (code == Z_OK) {
        context.throwIfStopped();
        std::span<char> out(discarded);
        code = inflater.inflateInto(out, Z_BLOCK);
        const bool isDue = points.empty() || inflater.state.total_in >= points.back().compressedOffset + spacing;
        if (code == Z_OK && isDue && isAtBlockStart(inflater.state))
            points.push_back(pointAt(inflater.state, memory));
    }
    GzipPoint* kept = std::pmr::polymorphic_allocator<GzipPoint>(&memory).allocate(points.size() + 1);
    std::uninitialized_copy(points.begin(), points.end(), kept);
    return {.points = {kept, points.size()},
            .size = points.empty() ? 0 : inflater.state.total_out,
            .isTruncated = code == Z_BUF_ERROR,
            .isDamaged = code != Z_BUF_ERROR && code != Z_STREAM_END};
}

SourcePtr gzipSource(SourcePtr compressed, const GzipIndex& index) {
    return std::make_shared<GzipSource>(std::move(compressed), index);
}

} // namespace cairn
