#include "core/base/checksum.h"
#include "core/base/display.h"
#include "core/base/text.h"
#include "core/base/unicode.h"
#include "core/containers/protobuf.h"
#include "core/formats/numpy/numpy_dtype.h"
#include "core/formats/safetensors/metadata_checksum.h"
#include "core/formats/safetensors/safetensors_dtype.h"
#include "core/formats/writers.h"
#include "core/formats/zip_writer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

namespace cairn {
namespace {

[[noreturn]] void refuseDType(std::string_view format, std::string_view name, DType dtype) {
    throw Error(ErrorCode::Unsupported,
                fmt::format("{} cannot hold {}, which is {}", format, shortened(name, 200), info(dtype).name), {},
                {info(dtype).kind == DTypeKind::Float ? Remedy::Cast : Remedy::None});
}

const Storage* npyBytes(std::string_view name, const Tensor& tensor, const Blueprint& file) {
    constexpr std::string_view signature{"\x93NUMPY\1\0", 8};
    constexpr std::size_t alignment = 64;
    const std::string_view code = numpyCodeOf(tensor.dtype);
    if (code.empty())
        refuseDType("NumPy", name, tensor.dtype);
    std::string description = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{}), }}", code,
                                          fmt::join(tensor.shape, ", "), tensor.shape.size() == 1 ? "," : "");
    description.append(alignment - 1 - (signature.size() + 2 + description.size()) % alignment, ' ') += '\n';
    std::string header(signature);
    appendLittle(header, static_cast<std::uint16_t>(description.size()));
    return file.join(std::array{file.keep(header + description), tensor.storage});
}

/// The start of a length-delimited protobuf field, of which `pending` more bytes follow.
std::string protoField(int number, const std::string& content, std::uint64_t pending = 0) {
    return static_cast<char>(number << 3 | 2) + encodeVarint(content.size() + pending) + content;
}

void addMindsporeEntry(Blueprint& file, std::string_view name, std::string_view type, Dims shape,
                       const Storage& bytes) {
    constexpr std::uint64_t sliceBytes = 512 * limits::mebibyte;
    std::string description;
    for (const std::int64_t size : shape)
        description += '\x08' + encodeVarint(static_cast<std::uint64_t>(size));
    description += protoField(2, std::string(type));
    for (std::uint64_t offset = 0; offset < bytes.size(); offset += sliceBytes) {
        const std::uint64_t size = std::min(sliceBytes, bytes.size() - offset);
        const std::string tensor = protoField(2, description + protoField(3, "", size), size);
        file.add(protoField(1, protoField(1, std::string(name)) + tensor, size));
        file.add(*file.arena().make<RangeStorage>(bytes, offset, size));
    }
}

std::string_view mindsporeType(std::string_view name, DType dtype) {
    for (const std::string_view type : {"Float32", "Float16", "BFloat16", "Float64", "Bool", "Int8", "Int16", "Int32",
                                        "Int64", "UInt8", "UInt16", "UInt32", "UInt64"}) {
        if (equalsIgnoringCase(type, info(dtype).name))
            return type;
    }
    refuseDType("MindSpore", name, dtype);
}

std::string utf32Of(std::string_view text) {
    std::string wide;
    while (const auto character = text.empty() ? std::nullopt : firstCharacter(text)) {
        appendLittle(wide, static_cast<std::uint32_t>(character->code));
        text.remove_prefix(character->bytes);
    }
    return wide;
}

std::uint32_t checksumOfBytes(const Storage& bytes) {
    SourceCache cache;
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
    const std::string field = fmt::format(R"("{}":")", mindsporeChecksumKey);
    const std::size_t at = header.find(field + std::string(checksumPlaceholder)) + field.size();
    file.add(header.size(), [header, at, &covered](auto /*pieces*/) {
        std::string filled = header;
        filled.replace(at, checksumPlaceholder.size(), std::to_string(checksumOfBytes(covered)));
        filled.resize(header.size(), ' ');
        return filled;
    });
}

} // namespace

Blueprint safetensorsBlueprint(Value root) {
    nlohmann::ordered_json::object_t header;
    std::vector<Entry> tensors;
    for (const Entry& entry : root.entries()) {
        if (entry.value.tensor() != nullptr)
            tensors.push_back(entry);
    }
    Blueprint file;
    const Storage* checksummed = nullptr;
    const Value metadata = root["__metadata__"];
    const bool isMindspore = metadata["format"].string() == "ms";
    for (const Entry& entry : metadata.entries()) {
        const std::string key(entry.key.string());
        if (!isMindspore || key != mindsporeChecksumKey) {
            header["__metadata__"][key] = entry.value.string();
            continue;
        }
        SourceCache cache;
        checksummed = mindsporeChecksummedBytes(root, file.arena(), cache);
        if (checksummed != nullptr)
            header["__metadata__"][key] = checksumPlaceholder;
    }
    // With the widest first, every tensor is aligned though nothing lies between them.
    std::ranges::stable_sort(tensors, std::greater(),
                             [](const Entry& e) { return info(e.value.tensor()->dtype).bits; });
    std::uint64_t offset = 0;
    for (const Entry& entry : tensors) {
        const Tensor& tensor = *entry.value.tensor();
        std::vector<std::int64_t> shape(tensor.shape.begin(), tensor.shape.end());
        const bool isPaired = tensor.dtype == DType::Float4Pair && !shape.empty();
        const std::string_view dtype = safetensorsNameOf(isPaired ? DType::Float4 : tensor.dtype);
        if (dtype.empty())
            refuseDType("safetensors", entry.key.string(), tensor.dtype);
        if (isPaired)
            shape.back() *= 2;
        const std::uint64_t begin = std::exchange(offset, offset + tensor.storage->size());
        // Names are distinct already, and a keyed insertion would search them all.
        header.push_back(
            {std::string(entry.key.string()), {{"dtype", dtype}, {"shape", shape}, {"data_offsets", {begin, offset}}}});
    }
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
    if (checksummed != nullptr)
        addHeaderWithChecksum(file, length + text, *checksummed);
    else
        file.add(length + text);
    for (const Entry& entry : tensors)
        file.add(*entry.value.tensor()->storage);
    return file;
}

Blueprint mindsporeBlueprint(Value root, bool withChecksum) {
    Blueprint file;
    for (const Entry& entry : root.entries()) {
        const std::string_view name = entry.key.string();
        if (const Tensor* tensor = entry.value.tensor())
            addMindsporeEntry(file, name, mindsporeType(name, tensor->dtype), tensor->shape, *tensor->storage);
        else if (entry.value.kind() == Kind::String)
            addMindsporeEntry(file, name, "str", {}, *file.keep(utf32Of(entry.value.string())));
        else
            throw Error(ErrorCode::Unsupported, shortened(name, 200) + " is a map tensor, which Cairn cannot write");
    }
    if (withChecksum) {
        file.add(17, [](auto pieces) {
            std::string trailer = "crc_num" + std::string(6, '\0');
            appendLittle(trailer, __builtin_bswap32(checksumOf(pieces.first(pieces.size() - 1))));
            return trailer;
        });
    }
    return file;
}

Blueprint npzBlueprint(Value root) {
    Blueprint file;
    std::vector<Record> members;
    for (const Entry& entry : root.entries())
        members.push_back({file.arena().copy(std::string(entry.key.string()) + ".npy"),
                           npyBytes(entry.key.string(), *entry.value.tensor(), file)});
    addZip(file, members);
    return file;
}

Blueprint npyBlueprint(const Tensor& tensor) {
    Blueprint file;
    file.add(*npyBytes("the tensor", tensor, file));
    return file;
}

} // namespace cairn
