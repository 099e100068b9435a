#include "core/document/json_value.h"

#include "core/base/text.h"
#include "core/storage/text_file.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace cairn {
namespace {

/// Starts the strings that stand in for Python's non-finite numbers, which are not JSON.
constexpr std::string_view nonFiniteMark = "\xEF\xB7\x90";

/// The non-finite number with which the text starts. Empty where there is none.
std::string_view leadingNonFinite(std::string_view text) {
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
        if (text.starts_with(word))
            return word;
    }
    return {};
}

std::string quoteNonFinite(std::string_view text) {
    std::string out;
    out.reserve(text.size());
    bool inString = false;
    while (!text.empty()) {
        if (const std::string_view word = inString ? "" : leadingNonFinite(text); !word.empty()) {
            out += fmt::format("\"{}{}\"", nonFiniteMark, word);
            text.remove_prefix(word.size());
            continue;
        }
        if (text.starts_with('"'))
            inString = !inString;
        const bool isEscape = inString && text.starts_with('\\');
        const std::string_view token = text.substr(0, isEscape ? 2 : 1);
        out += token;
        text.remove_prefix(token.size());
    }
    return out;
}

class Builder final : public nlohmann::json::json_sax_t {
public:
    Builder(Arena& arena, std::string_view text) : arena_(arena), text_(text) {}
    Value root() const { return root_; }

    bool null() override { return add({}); }
    bool boolean(bool value) override { return add(Value(value)); }
    bool number_integer(std::int64_t value) override { return add(Value(value)); }
    bool number_unsigned(std::uint64_t value) override {
        return add(value > INT64_MAX ? Value(static_cast<double>(value)) : Value(static_cast<std::int64_t>(value)));
    }
    bool number_float(double value, const std::string& /*text*/) override { return add(Value(value)); }
    bool string(std::string& text) override {
        const auto number =
            text.starts_with(nonFiniteMark) ? parseNumber(text.substr(nonFiniteMark.size())) : std::nullopt;
        return add(number ? Value(*number) : makeString(arena_, text));
    }
    bool binary(binary_t& /*bytes*/) override { return false; }
    bool key(std::string& text) override {
        key_ = makeString(arena_, text);
        return true;
    }
    bool start_object(std::size_t /*size*/) override { return open(Kind::Dict); }
    bool start_array(std::size_t /*size*/) override { return open(Kind::List); }
    bool end_object() override { return end_array(); }
    bool end_array() override {
        open_.pop_back();
        return true;
    }
    bool parse_error(std::size_t position, const std::string& /*token*/,
                     const nlohmann::json::exception& /*error*/) override {
        if (position > text_.size())
            throw Error(ErrorCode::Truncated, "truncated: its JSON ends early");
        throwCorrupt(fmt::format("invalid JSON on line {}", std::ranges::count(text_.substr(0, position), '\n') + 1));
    }

private:
    bool add(Value value) {
        if (open_.empty())
            root_ = value;
        else if (open_.back().kind() == Kind::Dict)
            open_.back().container()->entries.push_back({key_, value});
        else
            open_.back().container()->items.push_back(value);
        return true;
    }
    bool open(Kind kind) {
        if (open_.size() == limits::nesting)
            limits::throwTooDeep();
        const Value container = makeContainer(arena_, kind);
        add(container);
        open_.push_back(container);
        return true;
    }

    Arena& arena_;
    std::string_view text_;
    std::vector<Value> open_;
    Value key_;
    Value root_;
};

DocumentPtr readJson(const std::string& path, bool firstLineOnly, const Context& context) {
    try {
        auto document = std::make_shared<Document>();
        document->path = path;
        document->format = "json";
        const std::string text = readTextFile(path, limits::jsonBytes, context);
        std::string_view content = trimmed(text);
        document->root = parseJson(firstLineOnly ? takeLine(content) : std::string_view(text), document->arena);
        return document;
    } catch (const Error& error) {
        throw error.at(path);
    }
}

} // namespace

Value parseJson(std::string_view text, Arena& arena) {
    std::string quoted;
    if (contains(text, "NaN") || contains(text, "Infinity")) {
        quoted = quoteNonFinite(text);
        text = quoted;
    }
    Builder builder(arena, text);
    nlohmann::json::sax_parse(text, &builder, nlohmann::json::input_format_t::json, true, true);
    return builder.root();
}

DocumentPtr readJsonFile(const std::string& path, const Context& context) {
    return readJson(path, false, context);
}

DocumentPtr readFirstJsonLine(const std::string& path, const Context& context) {
    return readJson(path, true, context);
}

std::optional<double> jsonNumber(Value value) {
    return value.kind() == Kind::String ? parseNumber(trimmed(value.string())) : value.number();
}

std::optional<std::int64_t> jsonInteger(Value value) {
    const std::optional<double> number = jsonNumber(value);
    return number ? wholeNumber(*number) : std::nullopt;
}

} // namespace cairn
