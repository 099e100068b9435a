#include "core/formats/pickle/pickle_writer.h"

#include "core/base/text.h"
#include "core/formats/pickle/pickle_literals.h"
#include "core/formats/pickle/pickle_opcodes.h"

#include <bit>
#include <unordered_set>
#include <utility>

namespace cairn {
namespace {

class Pickler {
public:
    Pickler(const PickleReducer& reduce, const Blueprint& file) : reduce_(reduce), file_(file) {}

    const Storage* run(Value root, int protocol) {
        emit(Opcode::Proto, static_cast<std::uint8_t>(protocol));
        write(root);
        emit(Opcode::Stop);
        parts_.push_back(file_.keep(out_));
        return file_.join(parts_);
    }

private:
    using enum Opcode;

    void emit(Opcode opcode) { out_ += static_cast<char>(opcode); }

    template <class Integer>
    void emit(Opcode opcode, Integer argument) {
        emit(opcode);
        appendLittle(out_, argument);
    }

    /// Takes the opcode whose argument is one byte, where that is enough.
    void emitShortest(Opcode forByte, Opcode forWord, std::size_t argument) {
        if (argument <= UINT8_MAX)
            emit(forByte, static_cast<std::uint8_t>(argument));
        else
            emit(forWord, static_cast<std::uint32_t>(argument));
    }

    void remember(const void* identity) {
        const auto index = static_cast<std::uint32_t>(memo_.size());
        if (memo_.emplace(identity, index).second)
            emitShortest(BinPut, LongBinPut, index);
    }

    bool recall(const void* identity) {
        const auto found = memo_.find(identity);
        if (found == memo_.end())
            return false;
        emitShortest(BinGet, LongBinGet, found->second);
        return true;
    }

    void write(Value value) {
        if (++depth_ > 2 * limits::nesting)
            limits::throwTooDeep();
        if (const cairn::Object* object = value.object())
            writeObject(*object);
        else if (const Container* container = value.container())
            writeContainer(value, *container);
        else
            writeLeaf(value);
        --depth_;
    }

    void writeLeaf(Value value) {
        switch (value.kind()) {
        case Kind::Bool:
            return emit(value.integer() == 1 ? NewTrue : NewFalse);
        case Kind::Integer:
            return writeInteger(value.integer().value_or(0));
        case Kind::BigInteger:
            return writeLong(encodePickleLong(value.digits()));
        case Kind::Float:
            return emit(BinFloat, __builtin_bswap64(std::bit_cast<std::uint64_t>(value.number().value_or(0))));
        case Kind::String:
            return writeString(value.string(), value.variant());
        case Kind::Bytes:
            return writeBytes(*value.bytes(), value.variant());
        case Kind::Global:
            return writeGlobal(value);
        case Kind::Storage:
            write(reduce_(value));
            return emit(BinPersId);
        case Kind::Tensor:
            if (!recall(value.tensor())) {
                write(reduce_(value));
                remember(value.tensor());
            }
            return;
        default:
            return emit(None);
        }
    }

    void writeInteger(std::int64_t number) {
        if (number >= 0 && number <= UINT8_MAX)
            return emit(BinInt1, static_cast<std::uint8_t>(number));
        if (number >= INT32_MIN && number <= INT32_MAX)
            return emit(BinInt, static_cast<std::int32_t>(number));
        std::string bytes;
        appendLittle(bytes, number);
        writeLong(bytes);
    }

    void writeLong(std::string_view bytes) {
        emitShortest(Long1, Long4, bytes.size());
        out_ += bytes;
    }

    /// A string that the file gave once and used often is written once, or the result could grow without bound.
    void writeString(std::string_view text, Variant variant = Variant::Usual) {
        const bool isShared = text.size() >= 8;
        if (isShared && recall(text.data()))
            return;
        if (variant == Variant::Python2String)
            emitShortest(ShortBinString, BinString, text.size());
        else
            emit(BinUnicode, static_cast<std::uint32_t>(text.size()));
        out_ += text;
        if (isShared)
            remember(text.data());
    }

    void writeBytes(const Storage& bytes, Variant variant) {
        if (recall(&bytes))
            return;
        if (variant == Variant::ByteArray || bytes.size() > UINT32_MAX)
            emit(variant == Variant::ByteArray ? ByteArray8 : BinBytes8, bytes.size());
        else
            emit(variant == Variant::Python2String ? BinString : BinBytes, static_cast<std::uint32_t>(bytes.size()));
        parts_.push_back(file_.keep(std::exchange(out_, {})));
        parts_.push_back(&bytes);
        remember(&bytes);
    }

    void writeGlobal(Value value) {
        const void* identity = &*globals_.emplace(value.global()).first;
        if (recall(identity))
            return;
        const auto [module, name] = value.spelling();
        if (contains(name, ".")) {
            for (const std::string_view part : {module, name}) {
                emit(BinUnicode, static_cast<std::uint32_t>(part.size()));
                out_ += part;
            }
            emit(StackGlobal);
        } else {
            emit(Global);
            out_.append(module).append("\n").append(name).append("\n");
        }
        remember(identity);
    }

    void writeGroup(std::span<const Value> items, Opcode closer) {
        emit(Mark);
        for (const Value& item : items)
            write(item);
        emit(closer);
    }

    void fill(std::span<const Value> items, std::span<const Entry> entries, Opcode appender = Appends) {
        if (!items.empty())
            writeGroup(items, appender);
        if (entries.empty())
            return;
        emit(Mark);
        for (const Entry& entry : entries) {
            write(entry.key);
            write(entry.value);
        }
        emit(SetItems);
    }

    void writeContainer(Value value, const Container& container) {
        if (value.kind() == Kind::Tuple && container.items.empty())
            return emit(EmptyTuple);
        if (recall(&container))
            return;
        if (value.kind() == Kind::Tuple || value.variant() == Variant::FrozenSet) {
            writeGroup(container.items, value.kind() == Kind::Tuple ? Tuple : FrozenSet);
            return remember(&container);
        }
        if (value.kind() == Kind::Set)
            emit(EmptySet);
        else
            emit(value.kind() == Kind::List ? EmptyList : EmptyDict);
        remember(&container);
        fill(container.items, container.entries, value.kind() == Kind::Set ? AddItems : Appends);
    }

    void writeObject(const cairn::Object& object) {
        if (object.construction == Construction::PersistentId) {
            if (object.meaning.isNone())
                throw Error(ErrorCode::Unsupported, "it refers to an object that its own program supplies");
            return write(object.meaning);
        }
        if (recall(&object))
            return;
        std::span<const Value> items = object.items;
        std::span<const Entry> entries = object.entries;
        Value arguments = object.arguments;
        // The reader copies contents that were passed as arguments, and they must not be given twice.
        if (object.callable.global() == "collections.OrderedDict") {
            arguments = makeContainer(file_.arena(), Kind::Tuple);
        } else if (object.callable.global() == "copyreg._reconstructor") {
            items = items.subspan(std::min(items.size(), arguments.at(2).items().size()));
            entries = entries.subspan(std::min(entries.size(), arguments.at(2).entries().size()));
        }
        construct(object, arguments);
        // Its arguments can lead back to it, in which case it has been written whole by now.
        if (memo_.contains(&object)) {
            emit(Pop);
            recall(&object);
            return;
        }
        remember(&object);
        fill(items, entries);
        if (!object.state.isNone()) {
            write(object.state);
            emit(Build);
        }
    }

    void construct(const cairn::Object& object, Value arguments) {
        if (object.construction == Construction::Instance) {
            std::vector<Value> all{object.callable};
            all.insert(all.end(), arguments.items().begin(), arguments.items().end());
            return writeGroup(all, Obj);
        }
        write(object.callable);
        write(arguments);
        const bool hasKeywords = !object.keywords.isNone();
        if (hasKeywords)
            write(object.keywords);
        if (object.construction == Construction::Call)
            emit(Reduce);
        else
            emit(hasKeywords ? NewObjEx : NewObj);
    }

    const PickleReducer& reduce_;
    const Blueprint& file_;
    std::string out_;
    std::vector<const Storage*> parts_;
    std::unordered_map<const void*, std::uint32_t> memo_;
    std::unordered_set<std::string_view> globals_;
    std::size_t depth_ = 0;
};

} // namespace

const Storage* pickleValue(Value root, int protocol, const PickleReducer& reduce, const Blueprint& file) {
    return Pickler(reduce, file).run(root, protocol);
}

} // namespace cairn
