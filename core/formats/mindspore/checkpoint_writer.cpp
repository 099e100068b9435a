#include "core/formats/mindspore/checkpoint_file.h"

#include "core/base/display.h"
#include "core/base/text.h"
#include "core/base/unicode.h"
#include "core/containers/protobuf.h"

namespace cairn::mindspore {
namespace {

char keyOf(int number, WireType type) {
    return static_cast<char>(number << 3 | static_cast<int>(type));
}

/// The start of a length-delimited protobuf field, of which `pending` more bytes follow.
std::string protoField(int number, const std::string& content, std::uint64_t pending = 0) {
    return keyOf(number, WireType::Delimited) + encodeVarint(content.size() + pending) + content;
}

void addSlices(Blueprint& file, std::string_view name, std::string_view type, Dims shape, const Storage& bytes) {
    constexpr std::uint64_t sliceBytes = 512 * limits::mebibyte;
    std::string description;
    for (const std::int64_t size : shape)
        description += keyOf(TensorShape, WireType::Varint) + encodeVarint(static_cast<std::uint64_t>(size));
    description += protoField(TensorType, std::string(type));
    for (std::uint64_t offset = 0; offset < bytes.size(); offset += sliceBytes) {
        const std::uint64_t size = std::min(sliceBytes, bytes.size() - offset);
        const std::string tensor = protoField(EntryTensor, description + protoField(TensorContent, "", size), size);
        file.add(protoField(FileEntry, protoField(EntryName, std::string(name)) + tensor, size));
        file.add(*file.arena().make<RangeStorage>(bytes, offset, size));
    }
}

std::string_view typeNameFor(std::string_view name, DType dtype) {
    for (const std::string_view type : {"Float32", "Float16", "BFloat16", "Float64", "Bool", "Int8", "Int16", "Int32",
                                        "Int64", "UInt8", "UInt16", "UInt32", "UInt64"}) {
        if (equalsIgnoringCase(type, info(dtype).name))
            return type;
    }
    throwCannotHold("MindSpore", name, dtype);
}

std::string utf32Of(std::string_view text) {
    std::string wide;
    while (!text.empty()) {
        const auto character = firstCharacter(text);
        if (!character)
            break;
        appendLittle(wide, static_cast<std::uint32_t>(character->code));
        text.remove_prefix(character->bytes);
    }
    return wide;
}

} // namespace

Blueprint blueprintOf(Value root, bool withChecksum) {
    Blueprint file;
    for (const Entry& entry : root.entries()) {
        const std::string_view name = entry.key.string();
        if (const Tensor* tensor = entry.value.tensor())
            addSlices(file, name, typeNameFor(name, tensor->dtype), tensor->shape, *tensor->storage);
        else if (entry.value.kind() == Kind::String)
            addSlices(file, name, "str", {}, *file.keep(utf32Of(entry.value.string())));
        else
            throw Error(ErrorCode::Unsupported, shortened(name, 200) + " is a map tensor, which Cairn cannot write");
    }
    if (withChecksum) {
        file.add(trailerBytes, [](auto pieces, const Context& /*context*/) {
            std::string trailer(trailerTag);
            trailer.resize(trailerBytes - sizeof(std::uint32_t));
            appendLittle(trailer, __builtin_bswap32(checksumOf(pieces.first(pieces.size() - 1))));
            return trailer;
        });
    }
    return file;
}

} // namespace cairn::mindspore
