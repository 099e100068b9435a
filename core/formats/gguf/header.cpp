#include "core/formats/gguf/header.h"

#include "core/base/cursor.h"
#include "core/base/display.h"
#include "core/formats/gguf/block_tensor.h"

#include <fmt/format.h>

#include <array>

namespace cairn::gguf {
namespace {

constexpr std::uint64_t signatureBytes = 8;
constexpr std::uint64_t mostPairs = 1'000'000;
constexpr std::uint64_t longestName = 65535;
constexpr std::uint64_t longestWholeArray = 1024;
constexpr std::uint64_t firstItemsKept = 8;
constexpr int deepestArray = 8;
constexpr std::int64_t usualAlignment = 32;
constexpr std::uint64_t largestOffset = std::uint64_t{1} << 60;

// clang-format off
enum class ValueType : std::uint8_t {
    UInt8, Int8, UInt16, Int16, UInt32, Int32, Float32, Bool, String, Array, UInt64, Int64, Float64,
};
// clang-format on

/// By `ValueType`. For strings and arrays, these are the bytes of an empty one.
constexpr std::array<std::uint64_t, 13> valueBytes{1, 1, 2, 2, 4, 4, 4, 1, 8, 12, 8, 8, 8};

struct TensorRecord {
    std::string_view name;
    std::vector<std::int64_t> shape;
    std::uint32_t type = 0;
    std::uint64_t offset = 0; ///< From the start of the data.
};

class HeaderReader {
public:
    HeaderReader(const Storage& file, Arena& arena, SourceCache& cache)
        : file_(file), arena_(arena), context_(cache.context()), source_(cache.open(file)), cursor_(*source_) {}

    Header read() {
        if (!hasReadableVersion(cursor_.take(signatureBytes)))
            throwCorrupt("it is no GGUF file of version 2 or 3");
        const auto tensorCount = cursor_.read<std::uint64_t>();
        const auto pairCount = cursor_.read<std::uint64_t>();
        if (tensorCount > limits::tensors)
            throw Error(ErrorCode::Limit, "it names more than the limit of 2,000,000 tensors");
        if (pairCount > mostPairs)
            throw Error(ErrorCode::Limit, "its metadata has more than the limit of 1,000,000 keys");

        const Value metadata = makeContainer(arena_, Kind::Dict);
        for (std::uint64_t i = 0; i < pairCount; ++i) {
            const Value key(Kind::String, readName());
            metadata.container()->entries.push_back({key, readValue(readType(), 0)});
        }
        // The count may be false, so no room is reserved for it.
        std::vector<TensorRecord> records;
        while (records.size() < tensorCount)
            records.push_back(readRecord());
        return {metadata, placeTensors(records, alignmentIn(metadata))};
    }

private:
    /// Refuses a length at once where the rest of the file, or of the largest header, could not hold it.
    void requireRoom(std::uint64_t count, std::uint64_t bytesEach) const {
        if (count > cursor_.remaining() / bytesEach)
            throwTruncated();
        if (cursor_.position() + count * bytesEach > limits::headerBytes)
            throw Error(ErrorCode::Limit, "its header is larger than the limit of 100 MB");
    }

    std::uint64_t readLength(std::uint64_t bytesEach) {
        const auto length = cursor_.read<std::uint64_t>();
        requireRoom(length, bytesEach);
        return length;
    }

    std::string_view readName() {
        const std::uint64_t length = readLength(1);
        if (length > longestName)
            throw Error(ErrorCode::Limit, "a name is longer than the limit of 65,535 bytes");
        return arena_.copy(cursor_.take(length));
    }

    ValueType readType() {
        const auto type = cursor_.read<std::uint32_t>();
        if (type >= valueBytes.size())
            throwCorrupt(fmt::format("its metadata has a value of the unknown type {}", type));
        return static_cast<ValueType>(type);
    }

    template <class Stored>
    Value readInteger() {
        return Value(static_cast<std::int64_t>(cursor_.read<Stored>()));
    }

    Value readUnsigned64() {
        const auto number = cursor_.read<std::uint64_t>();
        if (number > INT64_MAX)
            return {Kind::BigInteger, arena_.copy(std::to_string(number))};
        return Value(static_cast<std::int64_t>(number));
    }

    Value readValue(ValueType type, int depth) {
        if (++values_ > limits::objects)
            limits::throwTooManyObjects();
        switch (type) {
        case ValueType::UInt8:
            return readInteger<std::uint8_t>();
        case ValueType::Int8:
            return readInteger<std::int8_t>();
        case ValueType::UInt16:
            return readInteger<std::uint16_t>();
        case ValueType::Int16:
            return readInteger<std::int16_t>();
        case ValueType::UInt32:
            return readInteger<std::uint32_t>();
        case ValueType::Int32:
            return readInteger<std::int32_t>();
        case ValueType::UInt64:
            return readUnsigned64();
        case ValueType::Int64:
            return readInteger<std::int64_t>();
        case ValueType::Float32:
            return Value(static_cast<double>(cursor_.read<float>()));
        case ValueType::Float64:
            return Value(cursor_.read<double>());
        case ValueType::Bool:
            return Value(cursor_.read<std::uint8_t>() != 0);
        case ValueType::String:
            return makeString(arena_, cursor_.take(readLength(1)));
        case ValueType::Array:
            return readArray(depth + 1);
        }
        return {};
    }

    Value readArray(int depth) {
        if (depth > deepestArray)
            throw Error(ErrorCode::Limit, "its arrays are nested deeper than the limit of 8 levels");
        context_.throwIfStopped();
        const ValueType type = readType();
        const std::uint64_t length = readLength(valueBytes.at(static_cast<std::size_t>(type)));
        const std::uint64_t kept = length <= longestWholeArray || type == ValueType::Array ? length : firstItemsKept;
        const Value items = makeContainer(arena_, Kind::List);
        for (std::uint64_t i = 0; i < kept; ++i)
            items.container()->items.push_back(readValue(type, depth));
        if (kept == length)
            return items;
        skipValues(type, length - kept);
        const Value summary = makeContainer(arena_, Kind::Dict);
        addEntry(arena_, summary, "length", Value(static_cast<std::int64_t>(length)));
        addEntry(arena_, summary, "first", items);
        return summary;
    }

    void skipValues(ValueType type, std::uint64_t count) {
        if (type != ValueType::String)
            return cursor_.skip(count * valueBytes.at(static_cast<std::size_t>(type)));
        for (std::uint64_t i = 0; i < count; ++i)
            cursor_.skip(readLength(1));
    }

    TensorRecord readRecord() {
        TensorRecord record{readName()};
        const auto rank = cursor_.read<std::uint32_t>();
        if (rank > limits::dimensions)
            limits::throwTooManyDimensions();
        record.shape.resize(rank);
        for (auto size = record.shape.rbegin(); size != record.shape.rend(); ++size)
            *size = cursor_.read<std::int64_t>();
        record.type = cursor_.read<std::uint32_t>();
        record.offset = cursor_.read<std::uint64_t>();
        if (record.offset > largestOffset)
            throwCorrupt("the offset of " + shortened(record.name, 200) + " is impossible");
        return record;
    }

    static std::uint64_t alignmentIn(Value metadata) {
        const Value stated = metadata["general.alignment"];
        const std::int64_t alignment = stated.isNone() ? usualAlignment : stated.integer().value_or(0);
        if (alignment <= 0 || alignment > UINT32_MAX || !std::has_single_bit(static_cast<std::uint64_t>(alignment)))
            throwCorrupt("its alignment is not a power of two");
        return static_cast<std::uint64_t>(alignment);
    }

    /// Nothing for a type that is unknown.
    static std::optional<std::uint64_t> sizeOf(const TensorRecord& record) {
        const std::int64_t elements = elementCount(record.shape);
        if (const auto dtype = plainType(record.type))
            return bytesFor(*dtype, elements);
        const BlockType* type = blockType(record.type);
        if (type == nullptr)
            return std::nullopt;
        if (record.shape.empty() || record.shape.back() % type->elements != 0)
            throwCorrupt(
                fmt::format("the rows of {} are not whole blocks of {}", shortened(record.name, 200), type->name));
        return elements / type->elements * type->bytes;
    }

    const Tensor* makeTensor(const TensorRecord& record, const Storage* bytes) const {
        if (const auto dtype = plainType(record.type))
            return makeRowMajor(arena_, *dtype, record.shape, bytes);
        if (const BlockType* type = blockType(record.type))
            return makeBlockTensor(arena_, *type, record.shape, bytes);
        return makeUndecodedTensor(arena_, arena_.copy(fmt::format("type_{}", record.type)), record.shape, bytes);
    }

    /// As ggml demands, each tensor starts at the first aligned place after the one before it. One of an unknown type
    /// reaches to the next, or to the end of the file.
    std::vector<NamedTensor> placeTensors(std::span<const TensorRecord> records, std::uint64_t alignment) const {
        const auto aligned = [&](std::uint64_t offset) { return (offset + alignment - 1) / alignment * alignment; };
        const std::uint64_t dataStart = aligned(cursor_.position());
        const std::uint64_t dataBytes = file_.size() - std::min(file_.size(), dataStart);
        std::vector<NamedTensor> tensors;
        tensors.reserve(records.size());
        std::uint64_t end = 0;
        for (const TensorRecord& record : records) {
            if (record.offset != aligned(end))
                throwCorrupt("its tensors overlap or leave gaps, as at " + shortened(record.name, 200));
            const std::uint64_t next = &record == &records.back() ? dataBytes : (&record + 1)->offset;
            const std::uint64_t room = next > record.offset ? next - record.offset : 1;
            const std::uint64_t size = sizeOf(record).value_or(elementCount(record.shape) == 0 ? 0 : room);
            const Storage* bytes = arena_.make<RangeStorage>(file_, dataStart + record.offset, size);
            tensors.push_back({record.name, makeTensor(record, bytes)});
            end = record.offset + size;
        }
        return tensors;
    }

    const Storage& file_;
    Arena& arena_;
    const Context& context_;
    SourcePtr source_;
    Cursor cursor_;
    std::size_t values_ = 0;
};

} // namespace

bool hasReadableVersion(std::string_view head) {
    if (!head.starts_with("GGUF") || head.size() < signatureBytes)
        return false;
    const auto version = loadLittle<std::uint32_t>(head, 4);
    return version == 2 || version == 3;
}

Header readHeader(const Storage& file, Arena& arena, SourceCache& cache) {
    return HeaderReader(file, arena, cache).read();
}

} // namespace cairn::gguf
