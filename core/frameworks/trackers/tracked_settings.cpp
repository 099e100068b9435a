#include "core/frameworks/trackers/tracked_settings.h"

#include "core/base/text.h"
#include "core/document/json_value.h"

namespace cairn {
namespace {

constexpr std::size_t mostSettings = 5000;
constexpr std::size_t deepestPath = 16;
constexpr std::size_t mostBytes = 16 * limits::mebibyte;

Value valueOfText(std::string_view text, Arena& arena) {
    if (text == "None")
        return {};
    if (isOneOf(text, {"True", "False"}))
        return Value(text == "True");
    // Python writes no number with a leading zero, so this is a name, such as "007".
    if (text.size() > 1 && text[0] == '0' && isDigit(text[1]))
        return makeString(arena, text);
    if (const auto whole = parseInteger(text))
        return Value(*whole);
    const auto real = parseNumber(text);
    return real ? Value(*real) : makeString(arena, text);
}

Value valueOfJson(std::string_view text, Arena& arena) {
    try {
        return parseJson(text, arena);
    } catch (const Error&) {
        return makeString(arena, text);
    }
}

} // namespace

void TrackedSettings::set(const Path& path, Stored value) {
    bytes_ += value.text.size();
    if (!path.empty() && path.size() <= deepestPath && values_.size() < mostSettings && bytes_ <= mostBytes)
        values_.insert_or_assign(path, std::move(value));
}

void TrackedSettings::setJson(const Path& path, std::string json) {
    set(path, {std::move(json), true});
}

void TrackedSettings::setText(std::string_view key, std::string text) {
    Path path(1);
    for (const char c : key) {
        if (c == '/' || c == '.')
            path.emplace_back();
        else
            path.back() += c;
    }
    set(path, {std::move(text), false});
}

Properties TrackedSettings::properties() const {
    Arena arena;
    const Value root = makeContainer(arena, Kind::Dict);
    // The values are nested again, since a secret's parent may be what gives it away.
    for (const auto& [path, stored] : values_) {
        Value parent = root;
        for (const std::string& key : std::span(path).first(path.size() - 1)) {
            // The paths are in order, so a group that exists already is the last.
            const auto entries = parent.entries();
            if (entries.empty() || entries.back().key.string() != key || entries.back().value.kind() != Kind::Dict)
                addEntry(arena, parent, key, makeContainer(arena, Kind::Dict));
            parent = parent.entries().back().value;
        }
        const Value value = stored.isJson ? valueOfJson(stored.text, arena) : valueOfText(stored.text, arena);
        addEntry(arena, parent, path.back(), value);
    }
    // A nested update comes after the group that it changes.
    Properties properties;
    std::map<std::string, std::size_t> places;
    for (Property& property : flatten(root)) {
        const auto [place, isNew] = places.try_emplace(property.name, properties.size());
        if (isNew)
            properties.emplace_back();
        properties[place->second] = std::move(property);
    }
    return properties;
}

} // namespace cairn
