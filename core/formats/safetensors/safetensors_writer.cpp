#include "core/formats/safetensors/safetensors.h"

#include "core/base/checksum.h"
#include "core/formats/safetensors/metadata_checksum.h"
#include "core/formats/safetensors/safetensors_dtype.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace cairn {
namespace {

using Header = nlohmann::ordered_json::object_t;

std::uint32_t checksumOfBytes(const Storage& bytes, const Context& context) {
    SourceCache cache(context);
    const SourcePtr source = cache.open(bytes);
    std::uint32_t crc = 0;
    for (std::uint64_t at = 0; at < bytes.size(); at += limits::mebibyte)
        crc = crc32Of(source->readString(at, std::min(limits::mebibyte, bytes.size() - at)), crc);
    return crc;
}

/// Has as many digits as any CRC-32, so that the header's size is known before the checksum is.
constexpr std::string_view checksumPlaceholder = "4294967295";

/// `header` holds the placeholder. Spaces at its end make up for the digits that the checksum does not need.
void addHeaderWithChecksum(Blueprint& file, const std::string& header, const Storage& covered) {
    const std::string field = fmt::format(R"("{}":")", metadataChecksumKey);
    const std::size_t at = header.find(field + std::string(checksumPlaceholder)) + field.size();
    file.add(header.size(), [header, at, &covered](auto /*pieces*/, const Context& context) {
        std::string filled = header;
        filled.replace(at, checksumPlaceholder.size(), std::to_string(checksumOfBytes(covered, context)));
        filled.resize(header.size(), ' ');
        return filled;
    });
}

/// Returns the bytes that its checksum covers, where it has one.
const Storage* addMetadata(Value root, Header& header, Arena& arena, const Context& context) {
    const std::string metadataKey(safetensorsMetadataKey);
    const Value metadata = root[metadataKey];
    const Storage* checksummed = nullptr;
    for (const Entry& entry : metadata.entries()) {
        const std::string key(entry.key.string());
        if (key != metadataChecksumKey || !definesChecksum(metadata)) {
            header[metadataKey][key] = entry.value.string();
            continue;
        }
        SourceCache cache(context);
        checksummed = bytesUnderChecksum(root, arena, cache);
        if (checksummed != nullptr)
            header[metadataKey][key] = checksumPlaceholder;
    }
    return checksummed;
}

void addTensors(std::span<const Entry> tensors, Header& header) {
    std::uint64_t offset = 0;
    for (const Entry& entry : tensors) {
        const Tensor& tensor = *entry.value.tensor();
        std::vector<std::int64_t> shape(tensor.shape.begin(), tensor.shape.end());
        const bool isPaired = tensor.dtype == DType::Float4Pair && !shape.empty();
        const std::string_view dtype = safetensorsNameOf(isPaired ? DType::Float4 : tensor.dtype);
        if (dtype.empty())
            throwCannotHold("safetensors", entry.key.string(), tensor.dtype);
        if (isPaired)
            shape.back() *= 2;
        const std::uint64_t begin = offset;
        offset += tensor.storage->size();
        // Names are distinct already, and a keyed insertion would search them all.
        header.push_back(
            {std::string(entry.key.string()), {{"dtype", dtype}, {"shape", shape}, {"data_offsets", {begin, offset}}}});
    }
}

/// With its length in front, and padded so that the data is aligned.
std::string bytesOf(Header header) {
    std::string text;
    try {
        text = nlohmann::ordered_json(std::move(header)).dump();
    } catch (const nlohmann::json::exception&) {
        throw Error(ErrorCode::Unsupported, "safetensors cannot hold a name that is not UTF-8");
    }
    text.append((8 - text.size() % 8) % 8, ' ');
    if (text.size() > limits::headerBytes)
        throw Error(ErrorCode::Limit, "the header would pass the limit of 100 MB", {}, {Remedy::Shard});
    std::string length;
    appendLittle(length, std::uint64_t{text.size()});
    return length + text;
}

} // namespace

Blueprint safetensorsBlueprint(Value root, const Context& context) {
    std::vector<Entry> tensors;
    for (const Entry& entry : root.entries()) {
        if (entry.value.tensor() != nullptr)
            tensors.push_back(entry);
    }
    // With the widest first, every tensor is aligned though nothing lies between them.
    std::ranges::stable_sort(tensors, std::greater(),
                             [](const Entry& e) { return info(e.value.tensor()->dtype).bits; });
    Blueprint file;
    Header header;
    const Storage* checksummed = addMetadata(root, header, file.arena(), context);
    addTensors(tensors, header);
    const std::string headerBytes = bytesOf(std::move(header));
    if (checksummed != nullptr)
        addHeaderWithChecksum(file, headerBytes, *checksummed);
    else
        file.add(headerBytes);
    for (const Entry& entry : tensors)
        file.add(*entry.value.tensor()->storage);
    return file;
}

} // namespace cairn
