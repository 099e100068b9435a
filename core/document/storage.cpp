#include "core/document/storage.h"

#include "core/base/error.h"

#include <algorithm>

namespace cairn {
namespace {

/// Opens parts as they are needed, since there can be one for each of a thousand ranks.
class JoinedSource final : public ByteSource {
public:
    JoinedSource(std::span<const Storage* const> parts, std::uint64_t size, SourceCache& cache)
        : ByteSource(size), parts_(parts), cache_(cache) {
        std::uint64_t end = 0;
        for (const Storage* part : parts)
            ends_.push_back(end += part->size());
    }

private:
    void readInBounds(std::uint64_t offset, std::span<char> out, ReadAheadBounds /*bounds*/) override {
        while (!out.empty()) {
            const auto index = static_cast<std::size_t>(std::ranges::upper_bound(ends_, offset) - ends_.begin());
            const std::uint64_t left = ends_[index] - offset;
            const std::size_t length = std::min<std::uint64_t>(left, out.size());
            cache_.open(*parts_[index])->read(parts_[index]->size() - left, out.first(length));
            offset += length;
            out = out.subspan(length);
        }
    }

    std::span<const Storage* const> parts_;
    std::vector<std::uint64_t> ends_;
    SourceCache& cache_;
};

} // namespace

SourcePtr SourceCache::open(const Storage& storage) {
    const Storage& target = storage.resolved();
    if (auto* const found = std::ranges::find(slots_, &target, &Slot::storage); found != slots_.end()) {
        found->lastUse = ++clock_;
        return found->source;
    }
    SourcePtr source = target.open(*this);
    adopt(target, source);
    return source;
}

void SourceCache::adopt(const Storage& storage, SourcePtr source) {
    auto* slot = std::ranges::find(slots_, &storage, &Slot::storage);
    if (slot == slots_.end())
        slot = std::ranges::min_element(slots_, {}, &Slot::lastUse);
    *slot = {&storage, std::move(source), ++clock_};
}

SourcePtr FileStorage::open(SourceCache& cache) const {
    const std::string path(path_);
    OpenFile file = openFile(path, cache.context());
    if (file.info.size != info_.size || file.info.modifiedNs != info_.modifiedNs)
        throw Error(ErrorCode::Changed, "the file changed after it was listed; open it again", path);
    return std::move(file.source);
}

SourcePtr MemoryStorage::open(SourceCache& /*cache*/) const {
    return memorySource(bytes_);
}

std::uint64_t RangeStorage::available() const {
    const std::uint64_t present = parent_.available();
    return offset_ < present ? std::min(size_, present - offset_) : 0;
}

std::optional<FilePosition> RangeStorage::position() const {
    const auto parent = parent_.resolved().position();
    return parent ? std::optional(FilePosition{parent->path, parent->offset + offset_}) : std::nullopt;
}

SourcePtr RangeStorage::open(SourceCache& cache) const {
    return rangeSource(cache.open(parent_), offset_, size_);
}

SourcePtr ZipMemberStorage::open(SourceCache& cache) const {
    return openZipMember(cache.open(archive_), location_);
}

JoinedStorage::JoinedStorage(std::span<const Storage* const> parts) : parts_(parts) {
    for (const Storage* part : parts) {
        if (available_ == size_)
            available_ += part->available();
        if (__builtin_add_overflow(size_, part->size(), &size_))
            throwCorrupt("a tensor's parts have impossible sizes");
    }
}

SourcePtr JoinedStorage::open(SourceCache& cache) const {
    return std::make_shared<JoinedSource>(parts_, size_, cache);
}

std::uint64_t DeferredStorage::available() const {
    return target_ != nullptr ? std::min(size_, target_->available()) : 0;
}

SourcePtr DeferredStorage::open(SourceCache& /*cache*/) const {
    return memorySource({});
}

} // namespace cairn
