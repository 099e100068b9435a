#include "core/formats/safetensors/safetensors.h"

#include "core/base/cursor.h"
#include "core/base/display.h"
#include "core/base/text.h"
#include "core/document/json_value.h"
#include "core/formats/safetensors/metadata_checksum.h"
#include "core/formats/safetensors/safetensors_dtype.h"

#include <fmt/format.h>

#include <unordered_map>

namespace cairn {
namespace {

constexpr std::uint64_t lengthBytes = 8;

bool recognises(const Sample& sample) {
    return sample.head.size() > lengthBytes && loadLittle<std::uint64_t>(sample.head) < (std::uint64_t{1} << 40) &&
           trimmed(sample.head.substr(lengthBytes)).starts_with('{');
}

struct Extent {
    std::uint64_t begin;
    std::uint64_t end;
    auto operator<=>(const Extent&) const = default;
};

/// Returns where the data ends.
std::uint64_t requireTiling(std::vector<Extent>& extents) {
    std::ranges::sort(extents);
    std::uint64_t end = 0;
    for (const Extent& extent : extents) {
        if (extent.begin != end)
            throwCorrupt("its tensors overlap or leave gaps");
        end = extent.end;
    }
    return end;
}

/// Where a key is repeated, the safetensors library takes its last value.
std::vector<Entry> distinctEntries(Value header) {
    std::vector<Entry> entries;
    std::unordered_map<std::string_view, std::size_t> places;
    for (const Entry& entry : header.entries()) {
        const auto [place, isNew] = places.try_emplace(entry.key.string(), entries.size());
        if (isNew)
            entries.push_back(entry);
        else
            entries[place->second] = entry;
    }
    return entries;
}

void noteChecksum(Value root, const FormatInput& input) {
    const Value metadata = root[safetensorsMetadataKey];
    const auto crc = parseInteger(metadata[metadataChecksumKey].string());
    if (!crc || !definesChecksum(metadata))
        return;
    if (const Storage* covered = bytesUnderChecksum(root, input.arena(), input.cache))
        input.document.checksummed.push_back(
            {"the file",
             input.arena().make<RangeStorage>(*covered, 0U, covered->size(), static_cast<std::uint32_t>(*crc))});
}

/// Adds the tensor's place in the data to `extents`.
const Tensor* readTensor(const Entry& entry, std::uint64_t dataStart, const FormatInput& input,
                         std::vector<Extent>& extents) {
    DType dtype = safetensorsDType(entry.value["dtype"].string());
    std::vector<std::int64_t> shape = toDims(entry.value["shape"]);
    const std::vector<std::int64_t> offsets = toDims(entry.value["data_offsets"]);
    const std::uint64_t size = bytesFor(dtype, elementCount(shape));
    if (offsets.size() != 2 || offsets[0] < 0 || offsets[1] < offsets[0] ||
        static_cast<std::uint64_t>(offsets[1] - offsets[0]) != size)
        throwCorrupt("the offsets of " + shortened(entry.key.string(), 200) + " do not match its shape");
    // PyTorch counts float4 in pairs.
    if (dtype == DType::Float4 && !shape.empty() && shape.back() % 2 == 0) {
        dtype = DType::Float4Pair;
        shape.back() /= 2;
    }
    const auto begin = static_cast<std::uint64_t>(offsets[0]);
    extents.push_back({begin, begin + size});
    return makeRowMajor(input.arena(), dtype, shape, input.range(dataStart + begin, size));
}

std::string python(const PythonLoad& load) {
    return fmt::format("import safetensors\ntensor = safetensors.safe_open({}, \"pt\").get_tensor({})\n", load.path,
                       load.name);
}

UnwrittenFile write(std::span<const NamedTensor> tensors) {
    // Only metadata makes it read anything, and there is none.
    if (std::ranges::find(tensors, safetensorsMetadataKey, &NamedTensor::name) != tensors.end())
        throw Error(ErrorCode::Unsupported, "safetensors reserves the name __metadata__", {}, {Remedy::Rename});
    Arena arena;
    const Value root = makeFlatDict(arena, tensors);
    const Value metadata = makeContainer(arena, Kind::Dict);
    addEntry(arena, metadata, "format", makeString(arena, "pt"));
    addEntry(arena, root, safetensorsMetadataKey, metadata);
    return unwrittenFile(safetensorsBlueprint(root, localOnly));
}

Blueprint rewrite(const Document& document, bool /*onCpu*/, const Context& context) {
    return safetensorsBlueprint(document.root, context);
}

} // namespace

Value readSafetensors(const FormatInput& input) {
    const SourcePtr source = input.open();
    const auto headerLength = loadLittle<std::uint64_t>(source->readString(0, lengthBytes));
    if (headerLength > limits::headerBytes)
        throw Error(ErrorCode::Limit, "its header is larger than the limit of 100 MB");
    const Value header = parseJson(source->readString(lengthBytes, headerLength), input.arena());
    const std::uint64_t dataStart = lengthBytes + headerLength;

    const Value root = makeContainer(input.arena(), Kind::Dict);
    std::vector<Extent> extents;
    for (Entry entry : distinctEntries(header)) {
        if (entry.key.string() != safetensorsMetadataKey)
            entry.value = Value(readTensor(entry, dataStart, input, extents));
        root.container()->entries.push_back(entry);
    }
    const std::uint64_t end = dataStart + requireTiling(extents);
    if (end > source->size())
        input.noteFault(FaultKind::Truncated, "truncated");
    else if (end < source->size())
        input.noteFault(FaultKind::MissingData, "stray bytes follow its last tensor, so safetensors refuses it");
    else
        noteChecksum(root, input);
    return root;
}

extern constexpr Format safetensorsFormat{
    .name = "safetensors",
    .suffixes = {".safetensors"},
    .recognises = recognises,
    .read = readSafetensors,
    .isMadeForWeights = true,
    .python = python,
    .writing = {.label = "safetensors",
                .suffixes = {".safetensors"},
                .usualFile = "model.safetensors",
                .canShard = true,
                .write = write},
    .rewriting = {rewrite},
};

std::string_view safetensorsFlavour(const Document& document) {
    if (document.format != safetensorsFormat.name)
        return {};
    return document.root[safetensorsMetadataKey]["format"].string();
}

} // namespace cairn
