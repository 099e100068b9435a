#include "core/document/value.h"

#include <cstring>

namespace cairn {
namespace {

const Entry* findLast(std::span<const Entry> entries, std::string_view key) {
    for (std::size_t i = entries.size(); i-- > 0;) {
        if (entries[i].key.kind() == Kind::String && entries[i].key.string() == key)
            return &entries[i];
    }
    return nullptr;
}

} // namespace

std::optional<double> Value::number() const {
    const Value& value = meaning();
    if (value.kind_ == Kind::Integer)
        return static_cast<double>(value.integer_);
    return value.kind_ == Kind::Float ? std::optional(value.float_) : std::nullopt;
}

const Storage* Value::bytes() const {
    return kind() == Kind::Bytes ? meaning().bytes_ : nullptr;
}

std::span<const Entry> Value::attributes() const {
    if (kind() != Kind::Object)
        return {};
    const Value& state = object_->state;
    const bool hasSlots = state.kind() == Kind::Tuple && state.items().size() == 2 && state.at(1).kind() == Kind::Dict;
    if (hasSlots && state.at(0).isNone())
        return state.at(1).entries();
    return hasSlots ? state.at(0).entries() : state.entries();
}

Value Value::operator[](std::string_view key) const {
    const Entry* entry = findLast(entries(), key);
    if (entry == nullptr)
        entry = findLast(attributes(), key);
    return entry != nullptr ? entry->value : Value();
}

std::pair<std::string_view, std::string_view> Value::spelling() const {
    const std::string_view name = global();
    if (variant_ != Variant::Spelled)
        return {name.substr(0, name.rfind('.')), name.substr(name.rfind('.') + 1)};
    const auto line = [](const char* start) { return std::string_view(start, std::strchr(start, '\n')); };
    const std::string_view module = line(text_ + length_);
    return {module, line(module.data() + module.size() + 1)};
}

Value makeString(Arena& arena, std::string_view text) {
    return {Kind::String, arena.copy(text)};
}

Value makeContainer(Arena& arena, Kind kind, std::span<const Value> items) {
    auto* container = arena.make<Container>(arena);
    container->items.assign(items.begin(), items.end());
    return {kind, container};
}

void addEntry(Arena& arena, Value dict, std::string_view key, Value value) {
    dict.container()->entries.push_back({makeString(arena, key), value});
}

Dims toDims(Value value, DimsBuffer& buffer) {
    if (value.kind() != Kind::Tuple && value.kind() != Kind::List)
        throwCorrupt("a tensor's shape is not a sequence");
    const std::span<const Value> items = value.items();
    if (items.size() > buffer.size())
        limits::throwTooManyDimensions();
    for (std::size_t axis = 0; axis < items.size(); ++axis) {
        const Kind kind = items[axis].kind();
        if (kind != Kind::Integer && kind != Kind::Bool)
            throwCorrupt("a tensor's shape holds something other than integers");
        buffer[axis] = items[axis].integer().value_or(0);
    }
    return {buffer.data(), items.size()};
}

std::vector<std::int64_t> toDims(Value value) {
    DimsBuffer buffer;
    const Dims dims = toDims(value, buffer);
    return {dims.begin(), dims.end()};
}

std::string_view className(Value value) {
    const Object* object = value.object();
    if (object == nullptr)
        return {};
    const std::string_view callable = object->callable.global();
    // Protocols 0 and 1 build instances through a helper that takes the class.
    if (callable == "copyreg._reconstructor" || callable == "copyreg.__newobj__")
        return object->arguments.at(0).global();
    // dill defines local classes in place, with the name second.
    if (const Object* definition = object->callable.object(); definition != nullptr && callable.empty())
        return definition->arguments.at(1).string();
    return callable;
}

} // namespace cairn
