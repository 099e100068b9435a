#include "core/formats/tensorflow/index_entries.h"

#include "core/containers/protobuf_view.h"
#include "core/formats/tensorflow/index_table.h"

#include <array>

namespace cairn::bundle {
namespace {

/// Each pair of them is compared, to prove that they cover their tensor.
constexpr std::size_t mostSlices = 4096;

// clang-format off
/// The quantized types are plain integers, whose ranges are other tensors.
constexpr std::array<std::pair<std::uint64_t, DType>, 24> dtypes{{
    {1, DType::Float32}, {2, DType::Float64}, {3, DType::Int32}, {4, DType::UInt8}, {5, DType::Int16}, {6, DType::Int8},
    {8, DType::Complex64}, {9, DType::Int64}, {10, DType::Bool}, {11, DType::Int8}, {12, DType::UInt8},
    {13, DType::Int32}, {14, DType::BFloat16}, {15, DType::Int16}, {16, DType::UInt16}, {17, DType::UInt16},
    {18, DType::Complex128}, {19, DType::Float16}, {22, DType::UInt32}, {23, DType::UInt64}, {24, DType::Float8E5M2},
    {25, DType::Float8E4M3}, {26, DType::Float8E4M3Fnuz}, {28, DType::Float8E5M2Fnuz},
}};
// clang-format on

std::int64_t integerIn(std::string_view message, std::uint64_t number, std::int64_t absent) {
    ProtoView view(message);
    while (const auto field = view.next()) {
        if (field->is(number, WireType::Varint))
            return static_cast<std::int64_t>(field->value);
    }
    return absent;
}

/// One integer of each of the messages in a repeated field, which has one for each axis.
std::vector<std::int64_t> perAxis(std::string_view message, std::uint64_t repeated, std::uint64_t number,
                                  std::int64_t absent) {
    std::vector<std::int64_t> values;
    ProtoView view(message);
    while (const auto field = view.next()) {
        if (values.size() > limits::dimensions)
            limits::throwTooManyDimensions();
        if (field->is(repeated))
            values.push_back(integerIn(field->bytes, number, absent));
    }
    return values;
}

/// In the form that sorts as the numbers do: a one for each of its bytes, a zero, and the number. A negative one has
/// all bits inverted.
void appendOrdered(std::int64_t number, std::string& key) {
    const auto magnitude = static_cast<std::uint64_t>(number < 0 ? ~number : number);
    const auto length = static_cast<std::size_t>(std::bit_width(magnitude)) / 7 + 1;
    for (std::size_t i = 0; i < length; ++i) {
        const std::size_t shift = 8 * (length - 1 - i);
        const std::size_t ones = std::min<std::size_t>(8, length - std::min(length, 8 * i));
        const std::uint64_t byte = (shift < 64 ? magnitude >> shift : 0) | 0xFF00U >> ones;
        key += static_cast<char>(number < 0 ? ~byte : byte);
    }
}

} // namespace

std::optional<DType> IndexEntry::dtype() const {
    const auto* found = std::ranges::find(dtypes, type, &std::pair<std::uint64_t, DType>::first);
    return found != dtypes.end() ? std::optional(found->second) : std::nullopt;
}

bool IndexEntry::isText() const {
    constexpr std::uint64_t text = 7;
    return type == text;
}

bool IndexEntry::isObject() const {
    constexpr std::uint64_t resource = 20;
    constexpr std::uint64_t variant = 21;
    return type == resource || type == variant;
}

Header parseHeader(std::string_view message) {
    return {static_cast<std::uint64_t>(integerIn(message, 1, 0)), integerIn(message, 2, 0) == 1};
}

IndexEntry parseEntry(std::string_view message) {
    IndexEntry entry;
    entry.crc32c = unmasked(0);
    ProtoView view(message);
    while (const auto field = view.next()) {
        if (field->is(1, WireType::Varint))
            entry.type = field->value;
        else if (field->is(2))
            entry.shape = perAxis(field->bytes, 2, 1, 0);
        else if (field->is(3, WireType::Varint))
            entry.shard = field->value;
        else if (field->is(4, WireType::Varint))
            entry.offset = field->value;
        else if (field->is(5, WireType::Varint))
            entry.bytes = field->value;
        else if (field->is(6, WireType::Fixed32))
            entry.crc32c = unmasked(static_cast<std::uint32_t>(field->value));
        else if (field->is(7))
            entry.slices.push_back({perAxis(field->bytes, 1, 1, 0), perAxis(field->bytes, 1, 2, -1)});
        if (entry.slices.size() > mostSlices)
            throw Error(ErrorCode::Limit, "a tensor has more than the limit of 4,096 slices");
    }
    return entry;
}

std::string keyOfSlice(std::string_view key, const Slice& slice) {
    using namespace std::string_view_literals;
    std::string encoded(1, '\0');
    for (const char byte : key) {
        encoded += byte;
        if (byte == '\0' || byte == '\xFF')
            encoded += static_cast<char>(~byte);
    }
    encoded += "\0\1"sv;
    // The rank follows the number of its own bytes.
    if (slice.origin.empty())
        encoded += '\0';
    else
        encoded.append("\1") += static_cast<char>(slice.origin.size());
    for (std::size_t axis = 0; axis < slice.origin.size(); ++axis) {
        appendOrdered(slice.origin[axis], encoded);
        appendOrdered(slice.sizes[axis], encoded);
    }
    return encoded;
}

} // namespace cairn::bundle
