/// Describing a file before it is written, and then writing it.
#pragma once

#include "core/base/context.h"
#include "core/document/document.h"

namespace cairn {

/// A file that is yet to be written, as a list of pieces that follow one another. Its size is exact, and making it
/// reads no tensor. A safetensors file, for example, is a piece for its header and then one for each tensor's storage.
class Blueprint {
public:
    struct Piece;
    using Maker = std::function<std::string(std::span<const Piece> pieces, const Context& context)>;
    struct Piece {
        std::uint64_t offset = 0;
        std::uint64_t size = 0;
        const Storage* bytes = nullptr;
        /// In place of `bytes`: called once the checksums of every storage, and of the pieces before it, are known.
        Maker make;
        std::uint32_t crc = 0;
    };

    /// For the storages that pieces are made of. They must outlive the blueprint if they live elsewhere.
    Arena& arena() const { return *arena_; }
    const Storage* keep(std::string_view bytes) const { return arena_->make<MemoryStorage>(arena_->copy(bytes)); }
    const Storage* join(std::span<const Storage* const> parts) const {
        return arena_->make<JoinedStorage>(arena_->copyOf(parts));
    }

    void add(const Storage& bytes);
    void add(std::string_view bytes) { add(*keep(bytes)); }
    void add(std::uint64_t size, Maker make);

    std::uint64_t size() const { return size_; }
    std::size_t pieceCount() const { return pieces_.size(); }

    /// Creates the file on all cores in flat memory, syncs it, and reads it back. After a failure the caller deletes
    /// it. Progress is in bytes.
    void write(const std::string& path, const Context& context) const;

private:
    std::shared_ptr<Arena> arena_ = std::make_shared<Arena>();
    std::vector<Piece> pieces_;
    std::uint64_t size_ = 0;
};

/// Throws unless the file has this size and CRC-32.
void requireReadsBack(const std::string& path, std::uint64_t size, std::uint32_t crc, const Context& context);
/// The CRC-32 of pieces in a row.
std::uint32_t checksumOf(std::span<const Blueprint::Piece> pieces);

template <class Integer>
void appendLittle(std::string& out, Integer value) {
    out.append(reinterpret_cast<const char*>(&value), sizeof value);
}

} // namespace cairn
