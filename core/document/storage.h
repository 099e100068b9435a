/// The places where bytes can lie: in a file, a range, a zip member, memory, or several of those joined.
#pragma once

#include "core/containers/zip.h"
#include "core/storage/file_system.h"

#include <array>
#include <optional>
#include <unordered_map>

namespace cairn {

class SourceCache;

struct FilePosition {
    std::string_view path;
    std::uint64_t offset;
};

/// Says where a run of bytes is, without holding them or an open file. Lives in an `Arena`.
class Storage {
public:
    virtual std::uint64_t size() const = 0;
    /// How many of the leading bytes exist. Less than `size` after truncation.
    virtual std::uint64_t available() const { return size(); }
    /// The CRC-32 that the file recorded for these bytes.
    virtual std::optional<std::uint32_t> checksum() const { return std::nullopt; }
    /// Where the bytes lie, if they lie as they are in one piece of a file.
    virtual std::optional<FilePosition> position() const { return std::nullopt; }
    /// The storage that this one merely names.
    virtual const Storage& resolved() const { return *this; }

protected:
    ~Storage() = default;

private:
    friend class SourceCache;
    virtual SourcePtr open(SourceCache& cache) const = 0;
};

/// Keeps recently used storages open for one thread. It must outlive its sources, and not the documents.
class SourceCache {
public:
    explicit SourceCache(Context context) : context_(std::move(context)) {}

    /// The job that its sources serve.
    const Context& context() const { return context_; }
    SourcePtr open(const Storage& storage);
    void adopt(const Storage& storage, SourcePtr source);

private:
    /// Bounds the file descriptors that one thread holds.
    static constexpr std::size_t slotCount = 12;

    struct Slot {
        const Storage* storage = nullptr;
        SourcePtr source;
        std::uint64_t lastUse = 0;
    };
    Context context_;
    std::array<Slot, slotCount> slots_;
    std::uint64_t clock_ = 0;
};

/// A whole file, which refuses to open once it has changed.
class FileStorage final : public Storage {
public:
    FileStorage(std::string_view path, const FileInfo& info) : path_(path), info_(info) {}
    std::uint64_t size() const override { return info_.size; }
    std::optional<FilePosition> position() const override { return FilePosition{path_, 0}; }

private:
    SourcePtr open(SourceCache& cache) const override;

    std::string_view path_;
    FileInfo info_;
};

class MemoryStorage final : public Storage {
public:
    explicit MemoryStorage(std::string_view bytes) : bytes_(bytes) {}
    std::uint64_t size() const override { return bytes_.size(); }

private:
    SourcePtr open(SourceCache& cache) const override;

    std::string_view bytes_;
};

/// May pass its parent's end.
class RangeStorage final : public Storage {
public:
    RangeStorage(const Storage& parent, std::uint64_t offset, std::uint64_t size, std::optional<std::uint32_t> crc = {})
        : parent_(parent), offset_(offset), size_(size), crc_(crc) {}
    std::uint64_t size() const override { return size_; }
    std::uint64_t available() const override;
    std::optional<std::uint32_t> checksum() const override { return crc_; }
    std::optional<FilePosition> position() const override;

private:
    SourcePtr open(SourceCache& cache) const override;

    const Storage& parent_;
    std::uint64_t offset_;
    std::uint64_t size_;
    std::optional<std::uint32_t> crc_;
};

class ZipMemberStorage final : public Storage {
public:
    ZipMemberStorage(const Storage& archive, const ZipLocation& location, bool hasChecksum)
        : archive_(archive), location_(location), hasChecksum_(hasChecksum) {}
    std::uint64_t size() const override { return location_.size; }
    std::optional<std::uint32_t> checksum() const override {
        return hasChecksum_ ? std::optional(location_.crc) : std::nullopt;
    }

private:
    SourcePtr open(SourceCache& cache) const override;

    const Storage& archive_;
    ZipLocation location_;
    bool hasChecksum_;
};

/// Its parts, end to end.
class JoinedStorage final : public Storage {
public:
    explicit JoinedStorage(std::span<const Storage* const> parts);
    std::uint64_t size() const override { return size_; }
    std::uint64_t available() const override { return available_; }

private:
    SourcePtr open(SourceCache& cache) const override;

    std::span<const Storage* const> parts_;
    std::uint64_t size_ = 0;
    std::uint64_t available_ = 0;
};

/// Bytes that a file names before it says where they are. They count as missing until `bind`.
class DeferredStorage : public Storage {
public:
    explicit DeferredStorage(std::uint64_t size) : size_(size) {}
    void bind(const Storage& target) { target_ = &target; }
    bool isBound() const { return target_ != nullptr; }
    std::uint64_t size() const override { return size_; }
    std::uint64_t available() const override;
    const Storage& resolved() const override { return target_ != nullptr ? target_->resolved() : *this; }

private:
    SourcePtr open(SourceCache& cache) const override;

    std::uint64_t size_;
    const Storage* target_ = nullptr;
};

} // namespace cairn
