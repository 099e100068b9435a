#include "core/engine/json_rules.h"

#include "core/base/text.h"
#include "core/base/unicode.h"

#include <fmt/format.h>

#include <charconv>
#include <mutex>

namespace cairn {
namespace {

using nlohmann::json;

/// Before two hexadecimal digits it stands for a byte that is not UTF-8, or for itself. Before "nan", "inf" or "-inf"
/// it makes the whole text stand for that number.
constexpr char escape = '\0';

std::string escaped(std::string_view bytes) {
    std::string text;
    while (!bytes.empty()) {
        const auto character = firstCharacter(bytes);
        const std::size_t length = character ? character->bytes : 1;
        if (character && bytes.front() != escape)
            text += bytes.substr(0, length);
        else
            text += fmt::format("{}{:02x}", escape, static_cast<unsigned char>(bytes.front()));
        bytes.remove_prefix(length);
    }
    return text;
}

std::string unescaped(std::string_view text) {
    std::string bytes;
    for (std::size_t at = text.find(escape); at != std::string_view::npos; at = text.find(escape)) {
        const std::string_view digits = text.substr(at + 1, 2);
        unsigned char byte = 0;
        if (std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16).ptr != digits.data() + 2)
            throwCorrupt("a text in the engine's JSON has a broken escape");
        bytes.append(text.substr(0, at)).push_back(static_cast<char>(byte));
        text.remove_prefix(at + 3);
    }
    return bytes.append(text);
}

void escapeLeaf(json& value) {
    if (value.is_string()) {
        value = escaped(value.get_ref<const std::string&>());
    } else if (value.is_number_float() && !std::isfinite(value.get<double>())) {
        const double number = value.get<double>();
        value = fmt::format("{}{}", escape, std::isnan(number) ? std::abs(number) : number);
    }
}

void unescapeLeaf(json& value) {
    if (!value.is_string())
        return;
    const std::string_view text = value.get_ref<const std::string&>();
    if (text.starts_with(escape) && isOneOf(text.substr(1), {"nan", "inf", "-inf"}))
        value = parseNumber(text.substr(1)).value();
    else
        value = unescaped(text);
}

/// Parsing and freeing need no stack, but all else that walks a value does. A tree of a file takes two levels for one.
void requireShallow(const json& root) {
    std::vector<std::pair<const json*, std::size_t>> pending{{&root, 0}};
    while (!pending.empty()) {
        const auto [value, depth] = pending.back();
        pending.pop_back();
        if (depth > 2 * limits::nesting + 20)
            limits::throwTooDeep();
        for (const json& inner : *value) {
            if (inner.is_structured())
                pending.emplace_back(&inner, depth + 1);
        }
    }
}

void rewrite(json& value, void (*rewriteLeaf)(json&), std::string (*rewriteKey)(std::string_view)) {
    if (value.is_array()) {
        for (json& item : value.get_ref<json::array_t&>())
            rewrite(item, rewriteLeaf, rewriteKey);
    } else if (value.is_object()) {
        json::object_t members;
        for (auto& [key, member] : value.get_ref<json::object_t&>()) {
            rewrite(member, rewriteLeaf, rewriteKey);
            members.emplace_hint(members.end(), rewriteKey(key), std::move(member));
        }
        value = std::move(members);
    } else {
        rewriteLeaf(value);
    }
}

} // namespace

std::string toJsonText(json value) {
    rewrite(value, escapeLeaf, escaped);
    return value.dump();
}

json fromJsonText(std::string_view text) {
    json value = json::parse(text);
    requireShallow(value);
    rewrite(value, unescapeLeaf, unescaped);
    return value;
}

std::string_view internedName(const std::string& name) {
    static std::mutex mutex;
    static std::set<std::string> names;
    const std::lock_guard lock(mutex);
    // There are only a few dozen, and another machine could send new ones without end.
    constexpr std::size_t mostNames = 1000;
    if (name.size() > mostNames || (names.size() == mostNames && !names.contains(name)))
        return "unknown";
    return *names.insert(name).first;
}

} // namespace cairn
