#include "core/formats/mindspore/checkpoint_file.h"

#include "core/base/display.h"
#include "core/base/text.h"
#include "core/base/unicode.h"
#include "core/containers/protobuf.h"

namespace cairn::mindspore {
namespace {

/// One entry of the file: a parameter, or a slice of a large one.
struct Slice {
    std::string name;
    std::string type;
    std::vector<std::int64_t> dims;
    const Storage* bytes = nullptr;
    bool isMap = false;
};

/// Stops at the content, which comes last, so that a slice cut short is still listed.
Slice readSlice(ProtoMessage entry, const FormatInput& input) {
    Slice slice;
    while (const auto field = entry.next()) {
        if (field->is(EntryName))
            slice.name = entry.text(*field);
        slice.isMap = slice.isMap || field->is(EntryMapTensor);
        if (!field->is(EntryTensor))
            continue;
        ProtoMessage tensor = entry.message(*field);
        while (const auto part = tensor.next()) {
            if (part->number == TensorShape)
                tensor.appendIntegers(*part, slice.dims, limits::dimensions);
            else if (part->is(TensorType))
                slice.type = tensor.text(*part);
            else if (part->is(TensorContent))
                slice.bytes = input.range(part->offset, part->value);
            if (slice.bytes != nullptr && !slice.type.empty() && !slice.name.empty())
                return slice;
        }
    }
    return slice;
}

Value joinSlices(std::span<const Slice> slices, const FormatInput& input) {
    Arena& arena = input.arena();
    const Slice& first = slices.front();
    if (first.isMap)
        input.document.unread.push_back({first.name, "Cairn does not read MindSpore's map tensors"});
    if (first.bytes == nullptr)
        return {};
    const Storage* bytes = first.bytes;
    if (slices.size() > 1) {
        const auto parts = arena.array<const Storage*>(slices.size());
        std::ranges::transform(slices, parts.begin(), &Slice::bytes);
        bytes = arena.make<JoinedStorage>(parts);
    }
    if (first.type == "str") {
        const std::uint64_t length = std::min(bytes->available(), limits::mebibyte);
        return makeString(arena, fromUtf32(input.cache.open(*bytes)->readString(0, length)));
    }
    auto dtype = dtypeNamed(lowercase(first.type));
    if (!dtype)
        throw Error(ErrorCode::Unsupported, "a tensor has the unknown dtype " + shortened(first.type, 40));
    const bool isOldScalar = first.dims == std::vector<std::int64_t>{0} && bytes->size() > 0;
    const Dims shape = isOldScalar ? Dims() : Dims(first.dims);
    // Int4 is saved from its packed int8 form, under that form's shape.
    if (dtype == DType::Int4 && bytes->size() == static_cast<std::uint64_t>(elementCount(shape)))
        dtype = DType::Int8;
    return Value(makeRowMajor(arena, *dtype, shape, bytes));
}

/// Returns the length of the protobuf before it.
std::uint64_t readTrailer(ByteSource& source, const FormatInput& input) {
    if (source.size() < trailerBytes)
        return source.size();
    const std::uint64_t length = source.size() - trailerBytes;
    const std::string trailer = source.readString(length, trailerBytes);
    if (!trailer.starts_with(trailerTag))
        return source.size();
    const std::uint32_t crc = __builtin_bswap32(loadLittle<std::uint32_t>(trailer, trailerBytes - 4));
    input.document.checksummed.push_back({"the file", input.arena().make<RangeStorage>(input.bytes, 0U, length, crc)});
    return length;
}

} // namespace

/// There is no signature, so this looks for an entry that holds a name and then a tensor.
bool recognises(const Sample& sample) {
    try {
        const SourcePtr head = memorySource(sample.head);
        Cursor cursor(*head, 0, 256);
        ProtoMessage file(cursor);
        const auto first = file.next();
        if (!first || !first->is(FileEntry))
            return false;
        ProtoMessage entry = file.message(*first);
        const auto name = entry.next();
        if (!name || !name->is(EntryName))
            return false;
        const auto tensor = entry.next();
        return tensor && (tensor->is(EntryTensor) || tensor->is(EntryMapTensor)) &&
               tensor->offset + tensor->value == first->offset + first->value;
    } catch (const Error&) {
        return false;
    }
}

Value read(const FormatInput& input) {
    const SourcePtr whole = input.open();
    const SourcePtr body = rangeSource(whole, 0, readTrailer(*whole, input));
    Cursor cursor(*body, 0, 512);
    ProtoMessage file(cursor);
    const Value root = makeContainer(input.arena(), Kind::Dict);
    std::vector<Slice> pending;
    const auto flush = [&] {
        if (!pending.empty())
            addEntry(input.arena(), root, pending.front().name, joinSlices(pending, input));
        pending.clear();
    };
    try {
        while (const auto field = file.next()) {
            if (!field->is(FileEntry))
                throwCorrupt("it holds something other than parameters");
            Slice slice = readSlice(file.message(*field), input);
            if (!pending.empty() && (slice.name != pending.front().name || slice.bytes == nullptr))
                flush();
            pending.push_back(std::move(slice));
        }
    } catch (const Error& error) {
        if (error.code() != ErrorCode::Truncated)
            throw;
        input.noteFault(FaultKind::Truncated, "truncated, so later tensors may be lost");
    }
    flush();
    return root;
}

} // namespace cairn::mindspore
