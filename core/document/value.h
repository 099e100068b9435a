/// The nodes of a document's tree, which mirror Python's values.
#pragma once

#include "core/document/tensor.h"

#include <array>
#include <vector>

namespace cairn {

// clang-format off
enum class Kind : std::uint8_t {
    None, Bool, Integer, BigInteger, Float, String, Bytes, Global, Tuple, List, Set, Dict, Object, Storage, Tensor,
};
// clang-format on

/// Distinctions that only writing a pickle back needs.
enum class Variant : std::uint8_t { Usual, Python2String, ByteArray, FrozenSet, Spelled };

class TypedStorage;
struct Container;
struct Entry;
struct Object;

/// A handle to one node of a document. Accessors give nothing where the kind is wrong, so look-ups can be chained
/// through untrusted data. An object that Cairn understands answers as the value that it stands for.
class Value {
public:
    Value() = default;
    explicit Value(bool value) : kind_(Kind::Bool), integer_(value ? 1 : 0) {}
    explicit Value(std::int64_t value) : kind_(Kind::Integer), integer_(value) {}
    explicit Value(double value) : kind_(Kind::Float), float_(value) {}
    explicit Value(const Tensor* tensor) : kind_(Kind::Tensor), tensor_(tensor) {}
    explicit Value(const Storage* bytes) : kind_(Kind::Bytes), bytes_(bytes) {}
    explicit Value(const TypedStorage* storage) : kind_(Kind::Storage), storage_(storage) {}
    explicit Value(Object* object) : kind_(Kind::Object), object_(object) {}
    Value(Kind kind, Container* container) : kind_(kind), container_(container) {}
    /// For String, Global ("module.name") and BigInteger (its digits). The text must live in the arena.
    Value(Kind kind, std::string_view text)
        : kind_(kind), length_(static_cast<std::uint32_t>(text.size())), text_(text.data()) {}

    /// A `Spelled` global's text is followed in the arena by the module and name as pickled, each ending in a newline.
    Value as(Variant variant) const {
        Value value = *this;
        value.variant_ = variant;
        return value;
    }
    Variant variant() const { return variant_; }
    /// The module and name of a global.
    std::pair<std::string_view, std::string_view> spelling() const;

    Kind kind() const { return meaning().kind_; }
    bool isNone() const { return kind() == Kind::None; }
    /// Of an integer or a bool.
    std::optional<std::int64_t> integer() const;
    /// Of an integer or a float.
    std::optional<double> number() const;
    std::string_view string() const { return textOf(Kind::String); }
    std::string_view global() const { return textOf(Kind::Global); }
    std::string_view digits() const { return textOf(Kind::BigInteger); }
    const Tensor* tensor() const;
    const Storage* bytes() const;
    const TypedStorage* storage() const;

    /// Of a sequence, or of an object that was filled like a list.
    std::span<const Value> items() const;
    /// Of a dict, or of an object that was filled like one.
    std::span<const Entry> entries() const;
    /// Of an object whose state is a dict, with or without slots.
    std::span<const Entry> attributes() const;
    Value at(std::size_t index) const;
    /// An entry or attribute; None where absent.
    Value operator[](std::string_view key) const;

    /// The record of how an object was built, whether or not it is understood.
    Object* object() const { return kind_ == Kind::Object ? object_ : nullptr; }
    /// Of a tuple, list, set or dict.
    Container* container() const {
        const bool isContainer =
            kind_ == Kind::Tuple || kind_ == Kind::List || kind_ == Kind::Set || kind_ == Kind::Dict;
        return isContainer ? container_ : nullptr;
    }
    /// The value that an understood object stands for, else this one.
    const Value& meaning() const;

private:
    std::string_view textOf(Kind wanted) const;
    /// Where the items and entries of what it stands for are kept.
    const Container* meantContainer() const;

    Kind kind_ = Kind::None;
    Variant variant_ = Variant::Usual;
    std::uint32_t length_ = 0;
    union { // NOLINTBEGIN(readability-identifier-naming): the check cannot tell that these members are private.
        std::int64_t integer_ = 0;
        double float_;
        const char* text_;
        const Tensor* tensor_;
        const Storage* bytes_;
        const TypedStorage* storage_;
        Container* container_;
        Object* object_;
    }; // NOLINTEND(readability-identifier-naming)
};

struct Entry {
    Value key;
    Value value;
};

struct Container {
    explicit Container(Arena& arena) : id(arena.newNodeId()), items(&arena), entries(&arena) {}

    std::uint32_t id;
    std::pmr::vector<Value> items;
    std::pmr::vector<Entry> entries;
};

enum class Construction : std::uint8_t { Call, New, Instance, PersistentId };

/// What a pickle said about an object, kept as inert data. Nothing in it is ever imported or called.
struct Object : Container {
    using Container::Container;

    Construction construction = Construction::Call;
    Value callable;
    Value arguments;
    Value keywords;
    Value state;
    Value meaning; ///< None unless understood; never an object itself.
};

/// A torch storage: bytes with an element type.
class TypedStorage final : public DeferredStorage {
public:
    TypedStorage(DType type, std::uint64_t bytes, std::string_view location)
        : DeferredStorage(bytes), dtype(type), device(location) {}

    DType dtype;
    std::string_view device;
};

// The accessors that a reader calls for each tensor are inline.

inline const Value& Value::meaning() const {
    return kind_ == Kind::Object && object_->meaning.kind_ != Kind::None ? object_->meaning : *this;
}

inline const Container* Value::meantContainer() const {
    const Value& meant = meaning();
    return meant.object() != nullptr ? meant.object() : meant.container();
}

inline std::optional<std::int64_t> Value::integer() const {
    const Value& value = meaning();
    return value.kind_ == Kind::Integer || value.kind_ == Kind::Bool ? std::optional(value.integer_) : std::nullopt;
}

inline std::string_view Value::textOf(Kind wanted) const {
    const Value& value = meaning();
    return value.kind_ == wanted ? std::string_view(value.text_, value.length_) : std::string_view();
}

inline const Tensor* Value::tensor() const {
    return kind() == Kind::Tensor ? meaning().tensor_ : nullptr;
}

inline const TypedStorage* Value::storage() const {
    return kind() == Kind::Storage ? meaning().storage_ : nullptr;
}

inline std::span<const Value> Value::items() const {
    const Container* container = meantContainer();
    return container != nullptr ? container->items : std::span<const Value>();
}

inline std::span<const Entry> Value::entries() const {
    const Container* container = meantContainer();
    return container != nullptr ? container->entries : std::span<const Entry>();
}

inline Value Value::at(std::size_t index) const {
    const auto all = items();
    return index < all.size() ? all[index] : Value();
}

Value makeString(Arena& arena, std::string_view text);
Value makeContainer(Arena& arena, Kind kind, std::span<const Value> items = {});
/// Appends to a dict made by `makeContainer`.
void addEntry(Arena& arena, Value dict, std::string_view key, Value value);
/// Throws unless the value is a short sequence of integers.
std::vector<std::int64_t> toDims(Value value);
using DimsBuffer = std::array<std::int64_t, limits::dimensions>;
/// The same without an allocation. The result points into `buffer`.
Dims toDims(Value value, DimsBuffer& buffer);
/// The class of an object, as "module.name".
std::string_view className(Value value);

} // namespace cairn
