#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace cairn::cli {

/// Streams JSON to stdout, so that a listing of any length takes no memory. Arrays of objects get a line per
/// element. Unknown is `null`, non-finite numbers are strings, and the output is ASCII.
class JsonWriter {
public:
    JsonWriter& beginObject() { return open('{', '}'); }
    JsonWriter& beginArray() { return open('[', ']'); }
    /// Closes the innermost object or array. Closing the outermost one prints what is left.
    JsonWriter& end();
    JsonWriter& key(std::string_view name);

    JsonWriter& null() { return literal("null"); }
    JsonWriter& value(bool flag) { return literal(flag ? "true" : "false"); }
    JsonWriter& value(std::int64_t number) { return literal(std::to_string(number)); }
    JsonWriter& value(std::uint64_t number) { return literal(std::to_string(number)); }
    JsonWriter& value(double number);
    JsonWriter& value(std::string_view text);
    JsonWriter& value(const char* text) { return value(std::string_view(text)); }
    template <class T>
    JsonWriter& value(const std::optional<T>& maybe) {
        return maybe ? value(*maybe) : null();
    }

    template <class T>
    JsonWriter& field(std::string_view name, const T& content) {
        return key(name).value(content);
    }
    /// Empty text is unknown.
    JsonWriter& textOrNull(std::string_view name, std::string_view text) {
        return text.empty() ? key(name).null() : field(name, text);
    }
    template <class Range>
    JsonWriter& list(std::string_view name, const Range& items) {
        key(name).beginArray();
        for (const auto& item : items)
            value(item);
        return end();
    }

private:
    struct Level {
        char closer;
        bool isEmpty = true;
        bool breaksLines = false;
    };

    JsonWriter& open(char opener, char closer);
    JsonWriter& literal(std::string_view text);
    void separate();

    std::string buffer_;
    std::vector<Level> levels_;
    bool afterKey_ = false;
};

} // namespace cairn::cli
