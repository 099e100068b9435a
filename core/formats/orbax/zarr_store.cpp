#include "core/formats/orbax/zarr_store.h"

#include "core/base/display.h"
#include "core/formats/orbax/zarr_chunks.h"

#include <fmt/format.h>

namespace cairn {
namespace {

constexpr std::int64_t mostBlocks = 4'000'000;
/// These take no bytes on the disk, so a few bytes of metadata could ask for any number of look-ups.
constexpr std::int64_t mostAbsentBlocks = 200'000;
constexpr std::uint64_t largestMetadata = limits::mebibyte;

} // namespace

const Tensor* ZarrStore::open(const std::string& name) try { return openChecked(name); } catch (const Error& error) {
    const bool isDamage = error.code() == ErrorCode::Corrupt || error.code() == ErrorCode::Truncated;
    if (!isDamage && error.code() != ErrorCode::Unsupported)
        throw;
    if (isDamage)
        input_.noteFault(FaultKind::MissingData,
                         fmt::format("the description of {}: {}", shortened(name, 200), error.cause()));
    input_.document.unread.push_back({name, error.cause()});
    return nullptr;
}

const Tensor* ZarrStore::openChecked(const std::string& name) {
    StoredValue metadata = find_(name + "/.zarray");
    if (metadata.file == nullptr)
        metadata = find_(name + "/zarr.json");
    if (!metadata.isWhole()) {
        noteLoss(metadata, name);
        input_.document.unread.push_back({name, "its description is missing"});
        return nullptr;
    }
    if (metadata.size > largestMetadata)
        throwCorrupt("it is larger than 1 MiB");
    const std::string json = input_.cache.open(*metadata.file)->readString(metadata.offset, metadata.size);
    ZarrLayout layout = parseZarrLayout(json, input_.arena());
    layout.fillsWithZeros = layout.fillsWithZeros && !storesEveryChunk_;
    if (layout.fillsWithZeros && elementCount(layout.shape) > limits::unstoredElements)
        throw Error(ErrorCode::Limit, "an array that may leave out chunks has more than the limit of 2^32 elements");

    const std::int64_t count = elementCount(layout.grid());
    blockCount_ += count;
    if (blockCount_ > mostBlocks)
        throw Error(ErrorCode::Limit, "its arrays have more than the limit of 4,000,000 chunks");
    std::vector<StoredValue> blocks;
    for (std::int64_t index = 0; index < count; ++index) {
        input_.context().throwIfStopped();
        const std::string key = name + '/' + layout.keyOfBlock(index);
        const StoredValue& block = blocks.emplace_back(find_(key));
        if (!block.isWhole() && (block.file != nullptr || !layout.fillsWithZeros)) {
            noteLoss(block, key);
            break;
        }
        if (block.file == nullptr && ++absentCount_ > mostAbsentBlocks)
            throw Error(ErrorCode::Limit, "its arrays leave out more than the limit of 200,000 chunks");
    }
    return makeZarrTensor(input_.arena(), layout, input_.arena().copyOf<StoredValue>(blocks));
}

void ZarrStore::noteLoss(const StoredValue& value, const std::string& key) const {
    const std::string part = shortened(key, 200);
    const std::string file = shortened(value.fileName, 200);
    if (value.file == nullptr)
        input_.noteFault(FaultKind::MissingFile, part + " is missing");
    else if (!value.file->position())
        input_.noteFault(FaultKind::MissingFile, fmt::format("{} is missing: it holds {}", file, part));
    else
        input_.noteFault(FaultKind::Truncated, fmt::format("{} is truncated: it ends before {} does", file, part));
}

} // namespace cairn
