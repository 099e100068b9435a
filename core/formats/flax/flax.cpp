#include "core/formats/flax/flax.h"

#include "core/base/display.h"
#include "core/base/text.h"
#include "core/formats/array_placeholder.h"
#include "core/formats/flax/msgpack_tokens.h"
#include "core/formats/numpy/named_dtype.h"
#include "core/formats/pickle/pickle_python.h"

#include <fmt/format.h>

namespace cairn {
namespace {

using Type = MsgpackToken::Type;

constexpr int arrayExtension = 1;
constexpr int complexExtension = 2;
constexpr int scalarExtension = 3;
constexpr std::string_view chunkedKey = "__msgpack_chunked_array__";
/// Other programs keep large tables in msgpack, and a scan should not read those to their end.
constexpr std::size_t mostValuesBeforeAnArray = 1'000'000;
constexpr std::size_t longestName = 1000;

[[noreturn]] void throwBadArray() {
    throwCorrupt("an array's description is corrupt");
}

[[noreturn]] void throwOtherData() {
    throw Error(ErrorCode::UnknownFormat, "msgpack data that holds no Flax arrays");
}

class TreeReader {
public:
    explicit TreeReader(const FormatInput& input)
        : input_(input), arena_(input.arena()), source_(input.open()), tokens_(*source_, arena_) {}

    Value read() {
        Value root;
        try {
            readInto(root);
            if (tokens_.position() > source_->size())
                throwTruncated();
            if (tokens_.position() < source_->size() && !hasArray_)
                throwOtherData();
            if (tokens_.position() < source_->size())
                throwCorrupt("other bytes follow its data");
        } catch (const Error& error) {
            const bool isTruncated = error.code() == ErrorCode::Truncated;
            if (!hasArray_ || (!isTruncated && error.code() != ErrorCode::Corrupt))
                throw;
            input_.noteFault(isTruncated ? FaultKind::Truncated : FaultKind::MissingData,
                             isTruncated ? "truncated, and any arrays past the cut are unknown" : error.cause());
        }
        return root;
    }

private:
    /// A container is put in its place before it is filled, so that what precedes any damage stays.
    void readInto(Value& place) {
        countValue();
        const MsgpackToken token = tokens_.next();
        if (token.type == Type::Plain) {
            place = token.value;
            notePlaceholder(place.string());
        } else if (token.type == Type::Map) {
            place = makeContainer(arena_, Kind::Dict);
            readEntries(*place.container(), token.size);
            if (!place.entries().empty() && !place[chunkedKey].isNone())
                place = joinChunks(place);
        } else if (token.type == Type::Array) {
            place = makeContainer(arena_, Kind::List);
            for (std::uint64_t i = 0; i < token.size; ++i)
                readChild(Value(static_cast<std::int64_t>(i)), place.container()->items.emplace_back());
        } else {
            place = readPayload(token);
        }
    }

    void countValue() {
        input_.context().throwIfStopped();
        if (++values_ > limits::objects)
            limits::throwTooManyObjects();
        if (values_ > mostValuesBeforeAnArray && !hasArray_)
            throwOtherData();
    }

    void readEntries(Container& dict, std::uint64_t count) {
        for (std::uint64_t i = 0; i < count; ++i) {
            const MsgpackToken key = tokens_.next();
            if (key.type != Type::Plain)
                throwCorrupt("a key is neither text nor a number");
            dict.entries.push_back({key.value, {}});
            readChild(key.value, dict.entries.back().value);
        }
    }

    void readChild(Value key, Value& place) {
        if (keys_.size() == limits::nesting)
            limits::throwTooDeep();
        keys_.push_back(key);
        readInto(place);
        keys_.pop_back();
    }

    Value readPayload(const MsgpackToken& token) {
        if (token.extension == arrayExtension || token.extension == scalarExtension)
            return readArray(tokens_.position() + token.size);
        if (token.extension == complexExtension)
            return readComplex();
        const Storage* bytes = input_.range(tokens_.position(), token.size);
        tokens_.skip(token.size);
        return Value(bytes);
    }

    std::uint64_t expect(Type type) {
        const MsgpackToken token = tokens_.next();
        if (token.type != type)
            throwBadArray();
        return token.size;
    }

    /// The payload is itself msgpack: the shape, the name of the type, and the bytes.
    Value readArray(std::uint64_t end) {
        if (expect(Type::Array) != 3)
            throwBadArray();
        const std::uint64_t rank = expect(Type::Array);
        if (rank > limits::dimensions)
            limits::throwTooManyDimensions();
        std::vector<std::int64_t> shape(rank);
        for (std::int64_t& size : shape)
            size = tokens_.next().value.integer().value_or(invalidSize);
        const std::string_view typeName = tokens_.next().value.string();
        const std::uint64_t size = expect(Type::Binary);
        const Storage* bytes = input_.range(tokens_.position(), size);
        tokens_.skip(size);
        if (tokens_.position() != end)
            throwBadArray();
        hasArray_ = true;
        const std::optional<DType> dtype = parseNumpyName(typeName);
        if (!dtype) {
            noteUnread(fmt::format("Cairn lacks its type, {}", shortened(typeName, 40)));
            return Value(bytes);
        }
        return makeArray(*dtype, shape, bytes);
    }

    Value makeArray(DType dtype, Dims shape, const Storage* bytes) const {
        if (static_cast<std::uint64_t>(elementCount(shape)) * elementBytes(dtype) != bytes->size())
            throwCorrupt("an array's bytes do not fit its shape");
        return Value(makeUnpackedArray(arena_, dtype, shape, bytes));
    }

    Value readComplex() {
        std::array<double, 2> parts{};
        if (expect(Type::Array) != parts.size())
            throwBadArray();
        for (double& part : parts) {
            const std::optional<double> number = tokens_.next().value.number();
            if (!number)
                throwBadArray();
            part = *number;
        }
        const std::string_view bytes = arena_.copy({reinterpret_cast<const char*>(parts.data()), sizeof parts});
        return makeArray(DType::Complex128, {}, arena_.make<MemoryStorage>(bytes));
    }

    /// The values of a dict whose keys are "0", "1" and so on, in that order.
    static std::vector<Value> inOrder(Value dict) {
        std::vector<Value> values(dict.entries().size());
        for (const Entry& entry : dict.entries()) {
            const auto index = static_cast<std::size_t>(parseInteger(entry.key.string()).value_or(invalidSize));
            if (index >= values.size() || !values[index].isNone())
                throwBadArray();
            values[index] = entry.value;
        }
        return values;
    }

    /// An array above 1 GiB is saved as its shape and several flat arrays.
    Value joinChunks(Value chunked) const {
        const std::vector<Value> chunks = inOrder(chunked["chunks"]);
        if (chunks.empty())
            throwBadArray();
        const Tensor* first = chunks.front().tensor();
        if (first == nullptr)
            return chunked;
        const std::span<const Storage*> parts = arena_.array<const Storage*>(chunks.size());
        for (std::size_t i = 0; i < chunks.size(); ++i) {
            const Tensor* chunk = chunks[i].tensor();
            // A chunk that was itself joined would let a small file nest without end.
            if (chunk == nullptr || chunk->dtype != first->dtype ||
                dynamic_cast<const RangeStorage*>(chunk->storage) == nullptr)
                throwBadArray();
            parts[i] = chunk->storage;
        }
        const Value shape = makeContainer(arena_, Kind::List, inOrder(chunked["shape"]));
        return makeArray(first->dtype, toDims(shape), arena_.make<JoinedStorage>(parts));
    }

    /// An array that several hosts wrote has only such a string in its place.
    void notePlaceholder(std::string_view text) {
        if (!text.starts_with("//GDAPlaceholder:") && !text.starts_with(placeholderPrefix))
            return;
        hasArray_ = true;
        noteUnread(std::string(placeholderCause));
    }

    void noteUnread(std::string cause) const {
        std::vector<UnreadTensor>& unread = input_.document.unread;
        if (unread.size() == limits::yamlValues)
            throw Error(ErrorCode::Limit, "more than the limit of 100,000 arrays cannot be read");
        std::string name;
        for (const Value& key : keys_) {
            name += (name.empty() ? "" : ".") + keyText(key);
            if (name.size() > longestName)
                limits::throwNameTooLong();
        }
        unread.push_back({std::move(name), std::move(cause)});
    }

    const FormatInput& input_;
    Arena& arena_;
    SourcePtr source_;
    MsgpackTokens tokens_;
    std::vector<Value> keys_; ///< Those that lead to the value that is being read.
    std::size_t values_ = 0;
    bool hasArray_ = false;
};

/// There is no signature. A file is a map whose first key is a name, or one bare array.
bool recognises(const Sample& sample) try {
    constexpr std::size_t enoughBytes = 300;
    const auto lead = static_cast<unsigned char>(sample.head.empty() ? '\0' : sample.head.front());
    if (lead <= 0x80)
        return false;
    Arena arena;
    const SourcePtr source = memorySource(sample.head.substr(0, enoughBytes));
    MsgpackTokens tokens(*source, arena);
    const MsgpackToken first = tokens.next();
    if (first.extension == arrayExtension)
        return tokens.next().size == 3 && tokens.next().type == Type::Array;
    if (first.type != Type::Map)
        return false;
    const std::string_view key = tokens.next().value.string();
    return !key.empty() && printable(key) == key;
} catch (const Error&) {
    return false;
}

Value read(const FormatInput& input) {
    return TreeReader(input).read();
}

std::string python(const PythonLoad& load) {
    const std::string call = fmt::format("flax.serialization.msgpack_restore(open({}, \"rb\").read())", load.path);
    return pythonForPickle(load.tensor, "flax.serialization", call, true);
}

} // namespace

extern constexpr Format flaxFormat{
    .name = "flax",
    .likelySuffixes = {".msgpack"},
    .recognises = recognises,
    .hasWeakSignature = true,
    .read = read,
    .mixesOptimizerState = true,
    .python = python,
};

} // namespace cairn
