#include "core/formats/safetensors/metadata_checksum.h"

#include "core/document/tensor_reader.h"

#include <map>

namespace cairn {
namespace {

/// A damaged counter could otherwise stand for more zeros than can ever be read.
constexpr double mostZeros = 1 << 30;

class ZeroSource final : public ByteSource {
public:
    using ByteSource::ByteSource;

private:
    void readInBounds(std::uint64_t /*offset*/, std::span<char> out, ReadAheadBounds /*bounds*/) override {
        std::ranges::fill(out, '\0');
    }
};

class ZeroStorage final : public Storage {
public:
    explicit ZeroStorage(std::uint64_t size) : size_(size) {}
    std::uint64_t size() const override { return size_; }

private:
    SourcePtr open(SourceCache& /*cache*/) const override { return std::make_shared<ZeroSource>(size_); }

    std::uint64_t size_;
};

bool isIntegerScalar(const Tensor& tensor) {
    return tensor.shape.empty() && tensor.dtype != DType::Bool && info(tensor.dtype).kind == DTypeKind::Integer;
}

} // namespace

bool definesChecksum(Value metadata) {
    return metadata["format"].string() == "ms";
}

const Storage* bytesUnderChecksum(Value root, Arena& arena, SourceCache& cache) {
    std::map<std::string_view, const Tensor*> byName;
    for (const Entry& entry : root.entries()) {
        if (const Tensor* tensor = entry.value.tensor())
            byName[entry.key.string()] = tensor;
    }
    std::vector<const Storage*> parts;
    double zeros = 0;
    for (const auto& [name, tensor] : byName) {
        parts.push_back(arena.make<MemoryStorage>(name));
        if (!isIntegerScalar(*tensor)) {
            parts.push_back(tensor->storage);
            continue;
        }
        // The checksum is of Python's `bytes` of each array, which turns an integer scalar into that many zeros.
        const std::optional<double> count = readScalar(Value(tensor), cache);
        if (!count || *count < 0 || zeros + *count > mostZeros)
            return nullptr;
        zeros += *count;
        parts.push_back(arena.make<ZeroStorage>(static_cast<std::uint64_t>(*count)));
    }
    return arena.make<JoinedStorage>(arena.copyOf<const Storage*>(parts));
}

} // namespace cairn
