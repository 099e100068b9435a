/// What `--json` prints. Unknown is `null`, numbers that are not finite are strings, and the output is ASCII.
#pragma once

#include "core/engine/json.h"

namespace cairn::cli {

using Json = nlohmann::ordered_json;

struct JsonMember {
    std::string_view key;
    mutable Json value; ///< So that it can be moved out of an initializer list.
};

/// Adds members to an object, without looking for namesakes among those that it has.
Json extended(Json object, std::initializer_list<JsonMember> members);
/// Several times as fast as nlohmann's own lists, and never mistaken for an array.
Json objectOf(std::initializer_list<JsonMember> members);
/// Empty text is unknown.
Json textOrNull(std::string_view text);

struct JsonRow;
using AddRow = std::function<void(JsonRow)>;

/// An array whose rows are made and printed one at a time, so that one of any length takes no memory.
struct JsonList {
    std::string_view key;
    std::function<void(const AddRow&)> addRows;
};

/// An object, whose lists follow its other members.
struct JsonRow {
    Json members = Json::object();
    std::vector<JsonList> lists;
};

/// `items` must outlive the list. `describe` gives a `Json` or a `JsonRow` for each.
template <class Item, class Describe>
JsonList listOf(std::string_view key, const std::vector<Item>& items, Describe describe) {
    return {key, [&items, rowOf = std::move(describe)](const AddRow& add) {
                for (const Item& item : items)
                    add(JsonRow{rowOf(item)});
            }};
}

/// For items whose documented keys are those of the engine's own JSON.
template <class Item>
JsonList listOf(std::string_view key, const std::vector<Item>& items) {
    return listOf(key, items, [](const Item& item) { return Json(item); });
}

/// Each row of a list gets a line. Nothing is printed where a list throws within its first rows.
void printJson(JsonRow document);

} // namespace cairn::cli
