#include "core/frameworks/vision/python_config.h"

#include "core/base/text.h"

namespace cairn {
namespace {

constexpr int deepest = 100;

class ConfigParser {
public:
    ConfigParser(std::string_view text, Arena& arena) : rest_(text), arena_(arena) {}

    Value parseFile() {
        const Value settings = makeContainer(arena_, Kind::Dict);
        for (skipBlanks(); !rest_.empty(); skipBlanks()) {
            const std::string_view name = takeName();
            if (!name.empty() && take('='))
                addEntry(arena_, settings, name, parseValue(0));
            else
                skipLine();
        }
        return settings;
    }

private:
    void skipLine() { rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size())); }

    void skipBlanks() {
        while (!rest_.empty() && contains(" \t\r\n#", rest_.substr(0, 1))) {
            if (rest_.front() == '#')
                skipLine();
            else
                rest_.remove_prefix(1);
        }
    }

    bool take(char wanted) {
        skipBlanks();
        const bool isNext = rest_.starts_with(wanted);
        rest_.remove_prefix(isNext ? 1 : 0);
        return isNext;
    }

    std::string_view takeFirst(std::size_t length) {
        const std::string_view first = rest_.substr(0, length);
        rest_.remove_prefix(first.size());
        return first;
    }

    std::string_view takeName() {
        const auto end = std::ranges::find_if_not(rest_, [](char c) { return isLetter(c) || isDigit(c) || c == '_'; });
        return takeFirst(static_cast<std::size_t>(end - rest_.begin()));
    }

    /// Takes the comma or the bracket after an item, and says whether another item follows.
    bool goesOnBefore(char closing) {
        const bool hasComma = take(',');
        if (take(closing))
            return false;
        if (!hasComma)
            throwCorrupt("its settings have a bracket that is not closed");
        return true;
    }

    Value parseValue(int depth) {
        if (depth == deepest)
            throw Error(ErrorCode::Limit, "its settings nest deeper than the limit of 100 levels");
        constexpr std::string_view dictCall = "dict(";
        if (take('['))
            return parseItems(Kind::List, ']', depth);
        if (take('('))
            return parseItems(Kind::Tuple, ')', depth);
        if (take('{'))
            return parseMapping(depth);
        if (rest_.starts_with('\'') || rest_.starts_with('"'))
            return parseString();
        if (!rest_.starts_with(dictCall))
            return parseWord();
        rest_.remove_prefix(dictCall.size());
        return parseKeywords(depth);
    }

    Value parseItems(Kind kind, char closing, int depth) {
        const Value items = makeContainer(arena_, kind);
        for (bool goesOn = !take(closing); goesOn; goesOn = goesOnBefore(closing))
            items.container()->items.push_back(parseValue(depth + 1));
        return items;
    }

    Value parseMapping(int depth) {
        const Value mapping = makeContainer(arena_, Kind::Dict);
        for (bool goesOn = !take('}'); goesOn; goesOn = goesOnBefore('}')) {
            const Value key = parseValue(depth + 1);
            const Value value = take(':') ? parseValue(depth + 1) : Value();
            mapping.container()->entries.push_back({key, value});
        }
        return mapping;
    }

    /// Keys that are no names are printed as `dict({'a.b': 1})`.
    Value parseKeywords(int depth) {
        const Value keywords = makeContainer(arena_, Kind::Dict);
        for (bool goesOn = !take(')'); goesOn; goesOn = goesOnBefore(')')) {
            const std::string_view name = takeName();
            if (take('=')) {
                addEntry(arena_, keywords, name, parseValue(depth + 1));
                continue;
            }
            for (const Entry& entry : parseValue(depth + 1).entries())
                keywords.container()->entries.push_back(entry);
        }
        return keywords;
    }

    Value parseString() {
        const char quote = takeFirst(1).front();
        std::string text;
        while (!rest_.starts_with(quote)) {
            if (rest_.empty())
                throwCorrupt("its settings have a quote that is not closed");
            const bool isEscape = rest_.size() > 1 && rest_.front() == '\\' && (rest_[1] == quote || rest_[1] == '\\');
            rest_.remove_prefix(isEscape ? 1 : 0);
            text += takeFirst(1);
        }
        rest_.remove_prefix(1);
        return makeString(arena_, text);
    }

    /// Up to the end of the item, which lies past any brackets of its own, as in `range(0, 5)`.
    std::string_view takeWord() {
        std::size_t open = 0;
        std::size_t length = 0;
        for (; length < rest_.size(); ++length) {
            const std::string_view next = rest_.substr(length, 1);
            if (open == 0 && contains(",:)]}\n", next))
                break;
            if (contains("([{", next))
                ++open;
            else if (contains(")]}", next))
                --open;
        }
        return trimmed(takeFirst(length));
    }

    Value parseWord() {
        const std::string_view word = takeWord();
        if (word == "None")
            return {};
        if (isOneOf(word, {"True", "False"}))
            return Value(word == "True");
        if (const auto whole = parseInteger(word))
            return Value(*whole);
        const auto real = parseNumber(word);
        return real ? Value(*real) : makeString(arena_, word);
    }

    std::string_view rest_;
    Arena& arena_;
};

} // namespace

Value parsePythonConfig(std::string_view text, Arena& arena) {
    if (text.size() > limits::yamlBytes)
        throw Error(ErrorCode::Limit, "its settings are longer than the limit of 8 MiB");
    return ConfigParser(text, arena).parseFile();
}

} // namespace cairn
