#include "core/runs/contents/property.h"

#include "core/base/secrets.h"
#include "core/document/json_value.h"
#include "core/document/shown_value.h"

#include <fmt/format.h>

#include <unordered_set>

namespace cairn {
namespace {

constexpr std::size_t mostProperties = 5000;
constexpr std::size_t deepestProperty = 16;
constexpr std::size_t digestedBytes = 65536;

Property::Data dataOf(const ShownValue& shown) {
    const Value value = shown.value;
    if (shown.isSecret())
        return shown.summary();
    switch (value.kind()) {
    case Kind::None:
        return {};
    case Kind::Bool:
        return value.integer() == 1;
    case Kind::Integer:
        return value.integer().value_or(0);
    case Kind::Float:
        return value.number().value_or(0);
    default:
        return shown.summary();
    }
}

Property propertyOf(std::string name, const ShownValue& shown) {
    Property property{std::move(name), dataOf(shown)};
    if (shown.value.kind() == Kind::String && property.text() != shown.value.string())
        property.digest = std::hash<std::string_view>()(shown.value.string().substr(0, digestedBytes));
    return property;
}

/// OmegaConf wraps every container and leaf in a node that also points to its parent.
Value withoutOmegaConf(Value value) {
    if (!className(value).starts_with("omegaconf."))
        return value;
    return value["_content"].isNone() ? value["_val"] : value["_content"];
}

class Flattener {
public:
    Properties run(Value root) {
        addChildren({{}, withoutOmegaConf(root)}, "", 0);
        return std::move(found_);
    }

private:
    void addChildren(const ShownValue& parent, const std::string& prefix, std::size_t depth) {
        opened_.insert(identityOf(parent.value));
        for (const Entry& entry : childrenOf(parent.value)) {
            if (found_.size() == mostProperties)
                return;
            const ShownValue child = parent.child({entry.key, withoutOmegaConf(entry.value)});
            const std::string name = prefix + child.name().substr(0, 200);
            if (depth < deepestProperty && isGroup(child.value) && !opened_.contains(identityOf(child.value)))
                addChildren(child, name + ".", depth + 1);
            else
                found_.push_back(propertyOf(name, child));
        }
    }

    static bool isGroup(Value value) {
        if (value.kind() == Kind::Object && value.entries().empty())
            return !value.attributes().empty() && !isModule(value);
        return !value.entries().empty() ||
               std::ranges::any_of(value.items(), [](Value item) { return identityOf(item) != nullptr; });
    }

    Properties found_;
    std::unordered_set<const Container*> opened_;
};

} // namespace

std::string Property::text() const {
    struct Formatter {
        std::string operator()(std::monostate /*none*/) const { return summaryOf({}); }
        std::string operator()(bool flag) const { return summaryOf(Value(flag)); }
        std::string operator()(std::int64_t whole) const { return summaryOf(Value(whole)); }
        std::string operator()(double real) const { return fmt::format("{:.8g}", real); }
        std::string operator()(const std::string& words) const { return words; }
    };
    return std::visit(Formatter(), value);
}

std::optional<double> Property::number() const {
    if (const auto* whole = std::get_if<std::int64_t>(&value))
        return static_cast<double>(*whole);
    const auto* real = std::get_if<double>(&value);
    return real != nullptr ? std::optional(*real) : std::nullopt;
}

Properties flatten(Value root) {
    return Flattener().run(root);
}

Properties readSettingsFile(const std::string& path, const Context& context) {
    if (path.ends_with(".json"))
        return flatten(readJsonFile(path, context)->root);
    if (path.ends_with(".jsonl"))
        return flatten(readFirstJsonLine(path, context)->root);
    Properties properties = readYamlFile(path, context);
    for (Property& property : properties)
        property.name = maskSecrets(property.name);
    return properties;
}

} // namespace cairn
