#include "core/formats/pickle/pickle.h"

#include "core/base/text.h"
#include "core/formats/pickle/pickle_literals.h"
#include "core/formats/pickle/pickle_opcodes.h"
#include "core/formats/pickle/rebuild.h"

#include <fmt/format.h>

namespace cairn {
namespace {

constexpr std::uint64_t longestInlineBytes = 4096;
constexpr int newestProtocol = 5;
constexpr std::size_t mostMemos = 4 * limits::objects;
/// Enough for the pickle of one tensor, of which a folder of dumps has thousands.
constexpr std::size_t firstRoom = 32;
/// These two size the memo ahead, which spares a usual pickle the copies of its growth.
constexpr std::size_t usualBytesPerMemo = 12;
constexpr std::size_t mostFirstMemos = 16384;

class Unpickler {
public:
    Unpickler(Cursor& cursor, const FormatInput& input, const PickleOptions& options)
        : cursor_(cursor), input_(input), arena_(input.arena()), options_(options),
          emptyTuple_(makeContainer(arena_, Kind::Tuple)) {
        stack_.reserve(firstRoom);
        marks_.reserve(firstRoom);
        memo_.reserve(std::clamp<std::uint64_t>(cursor.remaining() / usualBytesPerMemo, firstRoom, mostFirstMemos));
    }

    /// The attributes here and on `step` make one function of the loop, which saves a tenth of a listing's time.
    [[gnu::noinline]] Value run() {
        for (std::size_t steps = 0; steps < 10 * limits::objects; ++steps) {
            const auto opcode = cursor_.read<Opcode>();
            if (opcode == Opcode::Stop)
                return pop();
            step(opcode);
        }
        throw Error(ErrorCode::Limit, "its pickle is longer than the limit of 100,000,000 operations");
    }

private:
    // clang-format off
    [[gnu::always_inline]] void step(Opcode opcode) {
        using enum Opcode;
        switch (opcode) {
        case Proto: return setProtocol(cursor_.read<std::uint8_t>());
        case Frame: return cursor_.skip(sizeof(std::uint64_t));
        case Mark: return mark();
        case Pop: return drop(stack_.size() > groupStart() ? stack_.size() - 1 : popMark());
        case PopMark: return drop(popMark());
        case Dup: return push(top());
        case ReadOnlyBuffer: case Stop: return;

        case None: return push({});
        case NewTrue: return push(Value(true));
        case NewFalse: return push(Value(false));
        case Int: case Long: return push(parsePickleInteger(arena_, cursor_.line()));
        case BinInt: return pushInteger<std::int32_t>();
        case BinInt1: return pushInteger<std::uint8_t>();
        case BinInt2: return pushInteger<std::uint16_t>();
        case Long1: return push(decodePickleLong(arena_, counted<std::uint8_t>()));
        case Long4: return push(decodePickleLong(arena_, counted<std::uint32_t>()));
        case Float: return pushTextFloat();
        case BinFloat: return push(Value(std::bit_cast<double>(__builtin_bswap64(cursor_.read<std::uint64_t>()))));

        case String: return push(makeString(arena_, unquotePickleString(cursor_.line())).as(Variant::Python2String));
        case Unicode: return pushString(decodeRawUnicode(cursor_.line()));
        case ShortBinString: return pushPython2String(cursor_.read<std::uint8_t>());
        case ShortBinUnicode: return pushString(counted<std::uint8_t>());
        case BinString: return pushPython2String(cursor_.read<std::uint32_t>());
        case BinUnicode: return pushString(counted<std::uint32_t>());
        case BinUnicode8: return pushString(counted<std::uint64_t>());
        case ShortBinBytes: return pushBytes(cursor_.read<std::uint8_t>());
        case BinBytes: return pushBytes(cursor_.read<std::uint32_t>());
        case BinBytes8: return pushBytes(cursor_.read<std::uint64_t>());
        case ByteArray8: return pushBytes(cursor_.read<std::uint64_t>(), Variant::ByteArray);

        case EmptyTuple: return push(emptyTuple_);
        case EmptyList: return push(makeContainer(arena_, Kind::List));
        case EmptyDict: return push(makeContainer(arena_, Kind::Dict));
        case EmptySet: return push(makeContainer(arena_, Kind::Set));
        case Tuple1: return push(collect(Kind::Tuple, lastOnStack(1)));
        case Tuple2: return push(collect(Kind::Tuple, lastOnStack(2)));
        case Tuple3: return push(collect(Kind::Tuple, lastOnStack(3)));
        case Tuple: return push(collect(Kind::Tuple, popMark()));
        case List: return push(collect(Kind::List, popMark()));
        case FrozenSet: return push(collect(Kind::Set, popMark()).as(Variant::FrozenSet));
        case Dict: return pushDict(popMark());
        case Append: return appendItems(lastOnStack(1));
        case Appends: case AddItems: return appendItems(popMark());
        case SetItem: return setItems(lastOnStack(2));
        case SetItems: return setItems(popMark());

        case Put: return remember(textIndex());
        case BinPut: return remember(cursor_.read<std::uint8_t>());
        case LongBinPut: return remember(cursor_.read<std::uint32_t>());
        case Memoize: return remember(memo_.size());
        case Get: return recall(textIndex());
        case BinGet: return recall(cursor_.read<std::uint8_t>());
        case LongBinGet: return recall(cursor_.read<std::uint32_t>());

        case Global: return push(readGlobal());
        case StackGlobal: return pushStackGlobal();
        case Ext1: return pushExtension(cursor_.read<std::uint8_t>());
        case Ext2: return pushExtension(cursor_.read<std::uint16_t>());
        case Ext4: return pushExtension(cursor_.read<std::uint32_t>());
        case Reduce: return constructFromStack(Construction::Call, {});
        case NewObj: return constructFromStack(Construction::New, {});
        case NewObjEx: return constructFromStack(Construction::New, pop());
        case Inst: return instantiate(readGlobal(), popMark());
        case Obj: return instantiateFromStack(popMark());
        case Build: return build(pop());
        case PersId: return pushPersistent(makeString(arena_, cursor_.line()));
        case BinPersId: return pushPersistent(pop());
        case NextBuffer: throw Error(ErrorCode::Unsupported, "its pickle keeps its data in out-of-band buffers");
        }
        throwCorrupt(fmt::format("the pickle holds an unknown opcode at byte {}", cursor_.position() - 1));
    }
    // clang-format on

    template <class Length>
    std::string_view counted() {
        return cursor_.take(cursor_.read<Length>());
    }

    /// Where the values after the latest mark begin.
    std::size_t groupStart() const { return marks_.empty() ? 0 : marks_.back(); }
    std::span<const Value> above(std::size_t first) const { return std::span(stack_).subspan(first); }
    void discard(std::size_t first) { stack_.erase(stack_.begin() + static_cast<std::ptrdiff_t>(first), stack_.end()); }

    /// dill makes calls for their effect alone, and drops the result.
    void drop(std::size_t first) {
        if (std::ranges::any_of(above(first), [](const Value& value) { return value.object() != nullptr; }))
            input_.document.unrecorded = "a call made only for its effect";
        discard(first);
    }

    std::size_t lastOnStack(std::size_t count) const {
        if (stack_.size() - groupStart() < count)
            throwCorrupt("the pickle takes a value that it never gave");
        return stack_.size() - count;
    }
    Value top() const { return stack_[lastOnStack(1)]; }
    Value pop() {
        const Value value = top();
        stack_.pop_back();
        return value;
    }
    void push(Value value) {
        if (stack_.size() == limits::objects)
            limits::throwTooManyObjects();
        stack_.push_back(value);
    }
    void mark() {
        if (marks_.size() > 4 * limits::nesting)
            limits::throwTooDeep();
        marks_.push_back(stack_.size());
    }
    std::size_t popMark() {
        if (marks_.empty())
            throwCorrupt("the pickle closes a group that it never opened");
        const std::size_t first = marks_.back();
        marks_.pop_back();
        return first;
    }

    void setProtocol(int protocol) {
        if (protocol > newestProtocol)
            throw Error(ErrorCode::Unsupported, fmt::format("pickle protocol {} is newer than Cairn knows", protocol));
        if (input_.embedding == 0)
            input_.document.pickleProtocol = protocol;
    }

    template <class Stored>
    void pushInteger() {
        push(Value(static_cast<std::int64_t>(cursor_.read<Stored>())));
    }
    void pushTextFloat() {
        const auto number = parseNumber(trimmed(cursor_.line()));
        if (!number)
            throwCorrupt("the pickle holds a malformed number");
        push(Value(*number));
    }
    void pushString(std::string_view text) { push(makeString(arena_, text)); }
    /// Python 2 has one type for text and bytes; long ones are array data.
    void pushPython2String(std::uint64_t length) {
        if (length > longestInlineBytes)
            return pushBytes(length, Variant::Python2String);
        push(makeString(arena_, cursor_.take(length)).as(Variant::Python2String));
    }
    void pushBytes(std::uint64_t length, Variant variant = Variant::Usual) {
        if (input_.document.pickleProtocol == 3 && input_.document.refusedForm.empty())
            input_.document.refusedForm = "the bytes of pickle protocol 3";
        if (length <= longestInlineBytes)
            return push(Value(arena_.make<MemoryStorage>(arena_.copy(cursor_.take(length)))).as(variant));
        push(Value(input_.range(cursor_.position(), length)).as(variant));
        cursor_.skip(length);
    }

    Value collect(Kind kind, std::size_t first) {
        const Value container = makeContainer(arena_, kind, above(first));
        discard(first);
        return container;
    }
    Container& containerBelow(std::size_t first) const {
        if (first > groupStart()) {
            const Value& target = stack_[first - 1];
            if (target.object() != nullptr)
                return *target.object();
            if (target.container() != nullptr && target.kind() != Kind::Tuple)
                return *target.container();
        }
        throwCorrupt("the pickle adds items to something that takes none");
    }
    void appendItems(std::size_t first) {
        auto& items = containerBelow(first).items;
        items.insert(items.end(), above(first).begin(), above(first).end());
        discard(first);
    }
    void moveEntries(std::size_t first, Container& target) {
        const auto values = above(first);
        if (values.size() % 2 != 0)
            throwCorrupt("the pickle holds a key without a value");
        if (target.entries.empty())
            target.entries.reserve(values.size() / 2);
        for (std::size_t i = 0; i < values.size(); i += 2)
            target.entries.push_back({values[i], values[i + 1]});
        discard(first);
    }
    void setItems(std::size_t first) { moveEntries(first, containerBelow(first)); }
    void pushDict(std::size_t first) {
        const Value dict = makeContainer(arena_, Kind::Dict);
        moveEntries(first, *dict.container());
        push(dict);
    }

    std::size_t textIndex() {
        return static_cast<std::size_t>(parseInteger(trimmed(cursor_.line())).value_or(invalidSize));
    }
    void remember(std::size_t index) {
        if (index == memo_.size() && index < mostMemos)
            memo_.push_back(top());
        else
            rememberOutOfOrder(index);
    }
    void rememberOutOfOrder(std::size_t index) {
        // Writers number their memo in order, give or take the few entries that an optimiser removed.
        if (index > cursor_.position() + 256)
            throwCorrupt("the pickle's memo index is out of range");
        if (index >= mostMemos)
            limits::throwTooManyObjects();
        memo_.resize(std::max(memo_.size(), index + 1));
        memo_[index] = top();
    }
    void recall(std::size_t index) {
        if (index >= memo_.size())
            throwCorrupt("the pickle refers to a value that it never stored");
        push(memo_[index]);
    }

    Value makeGlobal(std::string_view module, std::string_view name) {
        if (module.size() + name.size() > longestInlineBytes)
            throwCorrupt("the pickle names a class with an impossibly long name");
        const std::string qualified = qualifiedName(module, name);
        char* const first = arena_.array<char>(qualified.size() + module.size() + name.size() + 2).data();
        char* next = first + qualified.copy(first, qualified.size());
        for (const std::string_view line : {module, name}) {
            if (line.find('\n') != std::string_view::npos || line.find('\0') != std::string_view::npos)
                throwCorrupt("the pickle names a class with an impossible name");
            next += line.copy(next, line.size());
            *next++ = '\n';
        }
        const std::string_view text(first, qualified.size());
        input_.document.globals.push_back(text);
        return Value(Kind::Global, text).as(Variant::Spelled);
    }
    Value readGlobal() {
        const std::string module(trimmed(cursor_.line()));
        return makeGlobal(module, trimmed(cursor_.line()));
    }
    void pushStackGlobal() {
        const Value name = pop();
        const Value module = pop();
        if (name.kind() != Kind::String || module.kind() != Kind::String)
            throwCorrupt("the pickle names a class with something other than text");
        push(makeGlobal(module.string(), name.string()));
    }
    void pushExtension(std::uint32_t code) {
        input_.document.unrecorded = "a class known only by a registered number";
        push(makeGlobal("copyreg", fmt::format("extension_{}", code)));
    }

    Object& pushObject(Construction construction, Value callable, Value arguments) {
        auto* object = arena_.make<Object>(arena_);
        object->construction = construction;
        object->callable = callable;
        object->arguments = arguments;
        push(Value(object));
        return *object;
    }
    void constructFromStack(Construction construction, Value keywords) {
        const Value arguments = pop();
        Object& object = pushObject(construction, pop(), arguments);
        object.keywords = keywords;
        understandCall(object, {input_, options_.bigEndian});
    }
    void instantiate(Value callable, std::size_t first) {
        pushObject(Construction::Instance, callable, collect(Kind::Tuple, first));
    }
    void instantiateFromStack(std::size_t first) {
        if (first == stack_.size())
            throwCorrupt("the pickle builds an object without a class");
        const Value arguments = collect(Kind::Tuple, first + 1);
        pushObject(Construction::Instance, pop(), arguments);
    }
    void build(Value state) {
        // dill also sets the state of modules and classes, which hold nothing to show.
        Object* object = top().object();
        if (object == nullptr || !object->state.isNone())
            input_.document.unrecorded = "state given to a class, or twice to one object";
        if (object != nullptr) {
            object->state = state;
            understandState(*object, {input_, options_.bigEndian});
        }
    }
    void pushPersistent(Value id) {
        Object& object = pushObject(Construction::PersistentId, {}, id);
        if (options_.loadPersistent)
            setMeaning(object, options_.loadPersistent(id));
    }

    Cursor& cursor_;
    const FormatInput& input_;
    Arena& arena_;
    const PickleOptions& options_;
    Value emptyTuple_;
    std::vector<Value> stack_;
    std::vector<std::size_t> marks_;
    std::vector<Value> memo_;
};

} // namespace

Value readPickle(Cursor& cursor, const FormatInput& input, const PickleOptions& options) {
    return Unpickler(cursor, input, options).run();
}

} // namespace cairn
