#include "core/runs/contents/property.h"

#include "core/base/display.h"
#include "core/base/secrets.h"
#include "core/base/text.h"
#include "core/storage/text_file.h"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>

namespace cairn {
namespace {

Property::Data scalarOf(const YAML::Node& node) {
    if (!node.IsScalar())
        return {};
    const std::string& text = node.Scalar();
    if (node.Tag() == "!")
        return text;
    std::string lower = lowercase(text);
    if (isOneOf(lower, {"true", "false"}))
        return lower == "true";
    if (const auto whole = parseInteger(text))
        return *whole;
    if (isOneOf(lower, {".nan", ".inf", "-.inf", "+.inf"}))
        std::erase(lower, '.');
    if (const auto real = parseNumber(lower))
        return *real;
    return text;
}

Property propertyOf(const std::string& name, const YAML::Node& node, Secrecy secrecy) {
    Property property{name, scalarOf(node)};
    // A password can be all digits.
    const bool mayBeSecret =
        std::holds_alternative<std::string>(property.value) || (property.number() && secrecy == Secrecy::Certain);
    if (!mayBeSecret)
        return property;
    if (std::string masked = maskSecrets(node.Scalar(), secrecy); masked != node.Scalar()) {
        property.value = std::move(masked);
        property.digest = std::hash<std::string>()(node.Scalar());
    }
    return property;
}

std::string_view textOf(const YAML::Node& node) {
    return node.IsDefined() && node.IsScalar() ? std::string_view(node.Scalar()) : std::string_view();
}

/// Aliases share their nodes when loaded, so it is this walk that has to be bounded.
class YamlFlattener {
public:
    Properties run(const YAML::Node& root) {
        if (root.IsMap())
            addMap(root, "", 0, Secrecy::None);
        return std::move(found_);
    }

private:
    void addMap(const YAML::Node& map, const std::string& prefix, std::size_t depth, Secrecy secrecy) {
        for (const auto& entry : map) {
            const std::string key = entry.first.IsScalar() ? shortened(entry.first.Scalar(), 4096) : "?";
            if (key == "<<" && entry.second.IsMap()) {
                addMap(entry.second, prefix, deeper(depth), secrecy);
                continue;
            }
            const Secrecy own = isValueOfRecord(key, map.size())
                                    ? std::max(secrecyOfName(textOf(map["name"])), secrecyOfName(textOf(map["key"])))
                                    : secrecyOfName(key);
            add(entry.second, prefix + key, depth, std::max(secrecy, own));
        }
    }

    void add(const YAML::Node& node, const std::string& name, std::size_t depth, Secrecy secrecy) {
        count(1 + (name.size() + (node.IsScalar() ? node.Scalar().size() : 0)) / 256);
        const std::string& tag = node.Tag();
        if (contains(tag, "python/object") && !contains(tag, "Namespace"))
            found_.push_back({name, "<" + shortened(tag.substr(tag.rfind(':') + 1), 200) + ">"});
        else if (node.IsMap() && node.size() > 0)
            addMap(node, name + ".", deeper(depth), secrecy);
        else if (node.IsSequence() || node.IsMap())
            addSequence(node, name, depth, secrecy);
        else
            found_.push_back(propertyOf(name, node, secrecy));
    }

    void addSequence(const YAML::Node& sequence, const std::string& name, std::size_t depth, Secrecy secrecy) {
        count(sequence.size() / 16);
        if (std::all_of(sequence.begin(), sequence.end(), [](const YAML::Node& item) { return item.IsScalar(); }))
            return found_.push_back({name, joined(sequence, secrecy)});
        std::size_t index = 0;
        std::string_view before;
        for (const YAML::Node& item : sequence) {
            const Secrecy own = secrecyOfItem(before, textOf(item), sequence.size());
            add(item, fmt::format("{}.{}", name, index++), deeper(depth), std::max(secrecy, own));
            before = textOf(item);
        }
    }

    std::string joined(const YAML::Node& scalars, Secrecy secrecy) {
        std::string text;
        std::string_view before;
        for (auto item = scalars.begin(); item != scalars.end() && text.size() <= 200; ++item) {
            const std::string_view scalar = textOf(*item);
            count(scalar.size() / 256);
            const Property shown =
                propertyOf({}, *item, std::max(secrecy, secrecyOfItem(before, scalar, scalars.size())));
            text += (text.empty() ? "" : ", ") + shortened(shown.digest != 0 ? shown.text() : std::string(scalar), 200);
            before = scalar;
        }
        return "[" + shortened(text, 200) + "]";
    }

    std::size_t deeper(std::size_t depth) {
        constexpr std::size_t deepest = 100;
        count(1);
        if (depth == deepest)
            throw Error(ErrorCode::Limit, "it nests deeper than the limit of 100 levels");
        return depth + 1;
    }

    void count(std::size_t values) {
        visited_ += values;
        if (visited_ > limits::yamlValues)
            throw Error(ErrorCode::Limit, "it expands to more than the limit of 100,000 values");
    }

    Properties found_;
    std::size_t visited_ = 0;
};

YAML::Node load(std::string_view text) {
    // The library takes about 500 bytes for each value, before any of them can be counted.
    constexpr std::ptrdiff_t mostMarks = 500'000;
    if (std::ranges::count_if(
            text, [](char c) { return std::string_view(",:[{\n\r").find(c) != std::string_view::npos; }) > mostMarks)
        throw Error(ErrorCode::Limit, "it has more than the limit of 500,000 lines, commas, colons and brackets");
    try {
        return YAML::Load(std::string(text));
    } catch (const YAML::Exception& error) {
        if (!text.ends_with('\n') && contains(text, "\n"))
            return load(text.substr(0, text.rfind('\n') + 1));
        // After a colon the message quotes the file, where that can be a password.
        const std::string cause = error.msg.substr(0, error.msg.find(": "));
        throwCorrupt(fmt::format("invalid YAML on line {}: {}", error.mark.line + 1, cause));
    }
}

} // namespace

Properties parseYaml(std::string_view text) {
    // A last line without its end or a colon is a key that is still being written.
    const std::string_view lastLine = text.substr(text.rfind('\n') + 1);
    if (!lastLine.empty() && isLetter(lastLine[0]) && !contains(lastLine, ":"))
        text.remove_suffix(lastLine.size());
    return YamlFlattener().run(load(text));
}

Properties readYamlFile(const std::string& path, const Context& context) {
    try {
        return parseYaml(readTextFile(path, limits::yamlBytes, context));
    } catch (const Error& error) {
        throw error.at(path);
    }
}

} // namespace cairn
