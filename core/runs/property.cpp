#include "core/runs/property.h"

#include "core/formats/value_tree.h"

#include <fmt/format.h>

#include <unordered_set>

namespace cairn {
namespace {

constexpr std::size_t mostProperties = 5000;
constexpr std::size_t deepestProperty = 16;

Property::Data dataOf(Value value) {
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
        return summaryOf(value);
    }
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
        addChildren(withoutOmegaConf(root), "", 0);
        return std::move(found_);
    }

private:
    void addChildren(Value parent, const std::string& prefix, std::size_t depth) {
        opened_.insert(identityOf(parent));
        for (const Entry& child : childrenOf(parent)) {
            if (found_.size() == mostProperties)
                return;
            const Value value = withoutOmegaConf(child.value);
            const std::string name = prefix + keyText(child.key).substr(0, 200);
            if (depth < deepestProperty && isGroup(value) && !opened_.contains(identityOf(value)))
                addChildren(value, name + ".", depth + 1);
            else
                found_.push_back({name, dataOf(value)});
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

} // namespace cairn
