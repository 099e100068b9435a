#include "app/cli/json_output.h"

#include "app/cli/terminal.h"
#include "core/base/text.h"

#include <cmath>
#include <utility>

namespace cairn::cli {
namespace {

constexpr std::size_t bufferBytes = 60'000;
/// Whole numbers from here on are printed with an exponent.
constexpr double leastWithExponent = 1e16;

/// nlohmann would print `null` for NaN, and 3.0 for the third epoch.
void spellNumbers(Json& value) {
    if (value.is_structured()) {
        for (Json& inner : value)
            spellNumbers(inner);
    }
    if (!value.is_number_float())
        return;
    const double number = value.get<double>();
    if (std::isnan(number))
        value = "nan";
    else if (std::isinf(number))
        value = number > 0 ? "inf" : "-inf";
    else if (const auto whole = wholeNumber(number); whole && std::abs(number) < leastWithExponent)
        value = *whole;
}

void append(JsonRow row, std::size_t depth, std::string& buffer) {
    spellNumbers(row.members);
    buffer += row.members.dump(-1, ' ', true, Json::error_handler_t::replace);
    for (const JsonList& list : row.lists) {
        // The list goes in front of the object's closing brace.
        buffer.pop_back();
        buffer.append(buffer.ends_with('{') ? "\"" : ",\"").append(list.key).append("\":[");
        std::string_view separator = "\n";
        list.addRows([&](JsonRow inner) {
            if (buffer.size() > bufferBytes) {
                print(buffer);
                buffer.clear();
            }
            buffer.append(std::exchange(separator, ",\n")).append(depth + 1, ' ');
            append(std::move(inner), depth + 1, buffer);
        });
        buffer += "]}";
    }
}

} // namespace

Json extended(Json object, std::initializer_list<JsonMember> members) {
    auto& all = object.get_ref<Json::object_t&>();
    for (const JsonMember& member : members)
        all.emplace_back(member.key, std::move(member.value));
    return object;
}

Json objectOf(std::initializer_list<JsonMember> members) {
    // An object that outgrows its room copies all that it holds, so there is some to spare for optional members.
    constexpr std::size_t spareRoom = 3;
    Json object = Json::object();
    object.get_ref<Json::object_t&>().reserve(members.size() + spareRoom);
    return extended(std::move(object), members);
}

Json textOrNull(std::string_view text) {
    return text.empty() ? Json() : Json(text);
}

void printJson(JsonRow document) {
    std::string buffer;
    append(std::move(document), 0, buffer);
    print(buffer + '\n');
}

} // namespace cairn::cli
