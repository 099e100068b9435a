#include "core/base/byte_source.h"

#include "core/base/error.h"

#include <algorithm>

namespace cairn {
namespace {

class MemorySource final : public ByteSource {
public:
    explicit MemorySource(std::string_view bytes) : ByteSource(bytes.size()), bytes_(bytes) {}
    explicit MemorySource(std::string bytes) : ByteSource(bytes.size()), owned_(std::move(bytes)), bytes_(owned_) {}

private:
    void readInBounds(std::uint64_t offset, std::span<char> out, ReadAheadBounds /*bounds*/) override {
        bytes_.copy(out.data(), out.size(), offset);
    }

    std::string owned_;
    std::string_view bytes_;
};

class RangeSource final : public ByteSource {
public:
    RangeSource(SourcePtr parent, std::uint64_t offset, std::uint64_t length)
        : ByteSource(length), parent_(std::move(parent)), offset_(offset) {}

private:
    void readInBounds(std::uint64_t offset, std::span<char> out, ReadAheadBounds bounds) override {
        if (!rangeFits(offset_, offset, parent_->size()))
            throwTruncated();
        const std::uint64_t after = size() - offset - out.size();
        parent_->read(offset_ + offset, out, {std::min(bounds.before, offset), std::min(bounds.after, after)});
    }

    SourcePtr parent_;
    std::uint64_t offset_;
};

class HeadCachingSource final : public ByteSource {
public:
    HeadCachingSource(SourcePtr parent, std::shared_ptr<const std::string> head)
        : ByteSource(parent->size()), parent_(std::move(parent)), head_(std::move(head)) {}

private:
    void readInBounds(std::uint64_t offset, std::span<char> out, ReadAheadBounds bounds) override {
        const std::size_t cached = offset < head_->size() ? head_->copy(out.data(), out.size(), offset) : 0;
        parent_->read(offset + cached, out.subspan(cached), bounds);
    }

    SourcePtr parent_;
    std::shared_ptr<const std::string> head_;
};

} // namespace

void throwTruncated() {
    throw Error(ErrorCode::Truncated, "truncated: the data ends early");
}

void ByteSource::read(std::uint64_t offset, std::span<char> out, ReadAheadBounds bounds) {
    if (!rangeFits(offset, out.size(), size_))
        throwTruncated();
    if (!out.empty())
        readInBounds(offset, out, bounds);
}

std::string ByteSource::readString(std::uint64_t offset, std::uint64_t length) {
    if (!rangeFits(offset, length, size_))
        throwTruncated();
    std::string bytes(length, '\0');
    read(offset, bytes);
    return bytes;
}

SourcePtr memorySource(std::string_view bytes) {
    return std::make_shared<MemorySource>(bytes);
}

SourcePtr owningSource(std::string bytes) {
    return std::make_shared<MemorySource>(std::move(bytes));
}

SourcePtr rangeSource(SourcePtr parent, std::uint64_t offset, std::uint64_t length) {
    return std::make_shared<RangeSource>(std::move(parent), offset, length);
}

SourcePtr headCachingSource(SourcePtr parent, std::shared_ptr<const std::string> head) {
    return std::make_shared<HeadCachingSource>(std::move(parent), std::move(head));
}

} // namespace cairn
