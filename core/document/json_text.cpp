#include "core/document/json_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <cmath>

namespace cairn {
namespace {

std::string numberText(double number) {
    if (std::isnan(number))
        return "NaN";
    if (std::isinf(number))
        return number > 0 ? "Infinity" : "-Infinity";
    return nlohmann::json(number).dump();
}

std::string indentedAt(Value value, const std::string& indent) {
    const std::string inner = indent + "  ";
    std::vector<std::string> lines;
    for (const Value& item : value.items())
        lines.push_back(inner + indentedAt(item, inner));
    for (const Entry& entry : value.entries())
        lines.push_back(inner + jsonText(entry.key) + ": " + indentedAt(entry.value, inner));
    if (lines.empty())
        return jsonText(value);
    const std::string_view brackets = value.kind() == Kind::List ? "[]" : "{}";
    return fmt::format("{}\n{}\n{}{}", brackets.front(), fmt::join(lines, ",\n"), indent, brackets.back());
}

} // namespace

std::string indentedJsonText(Value value) {
    return indentedAt(value, "") + '\n';
}

std::string jsonText(Value value) {
    std::vector<std::string> parts;
    switch (value.kind()) {
    case Kind::Bool:
        return value.integer() == 1 ? "true" : "false";
    case Kind::Integer:
        return std::to_string(value.integer().value_or(0));
    case Kind::Float:
        return numberText(value.number().value_or(0));
    case Kind::String:
        return nlohmann::json(value.string()).dump();
    case Kind::List:
        for (const Value& item : value.items())
            parts.push_back(jsonText(item));
        return fmt::format("[{}]", fmt::join(parts, ","));
    case Kind::Dict:
        for (const Entry& entry : value.entries())
            parts.push_back(jsonText(entry.key) + ':' + jsonText(entry.value));
        return fmt::format("{{{}}}", fmt::join(parts, ","));
    default:
        return "null";
    }
}

} // namespace cairn
