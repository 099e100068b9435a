#include "core/formats/torch/torch_containers.h"

#include "core/base/text.h"
#include "core/formats/torch/torch_storages.h"

namespace cairn {
namespace {

constexpr std::string_view binaryMagic = "\x8A\x0A\x6C\xFC\x9C\x46\xF9\x20\x6A\xA8\x50\x19";
constexpr std::string_view textMagic = "L119547037146038801333356L";

} // namespace

bool startsLikeLegacyTorch(std::string_view head) {
    const std::string_view start = head.substr(0, 32);
    return (start.starts_with('\x80') && contains(start, binaryMagic)) || start.starts_with(textMagic);
}

Value readLegacyTorch(const FormatInput& input) {
    const SourcePtr source = input.open();
    Cursor cursor(*source, 0, 16384);
    // The magic number, the version and the system's description. Storages are little-endian whatever that says.
    for (int skipped = 0; skipped < 3; ++skipped)
        readPickle(cursor, input);
    TorchStorages storages(input.arena());
    const Value root = storages.readPickle(cursor, input);
    const Value keys = readPickle(cursor, input);

    std::uint64_t offset = cursor.position();
    for (const Value& key : keys.items()) {
        TypedStorage* storage = storages.find(keyText(key));
        if (storage == nullptr || storage->isBound())
            throwCorrupt("it lists a storage that it does not describe");
        // Each is preceded by its element count, which the pickle has already given.
        offset = std::min(offset, source->size()) + sizeof(std::int64_t);
        storage->bind(*input.range(offset, storage->size()));
        offset += storage->size();
    }
    if (offset > source->size())
        input.noteFault(FaultKind::Truncated, "truncated");
    return root;
}

} // namespace cairn
