#include "core/document/shown_value.h"

#include "core/base/display.h"
#include "core/document/packing.h"

#include <fmt/format.h>

#include <algorithm>

namespace cairn {
namespace {

constexpr std::size_t summaryBytes = 200;
/// A secret is masked before the text is cut, since its start alone may not look like one.
constexpr std::size_t searchedBytes = 8192;

std::string maskedStart(std::string_view text) {
    return maskSecrets(text.substr(0, searchedBytes));
}

/// OmegaConf wraps each text of a list or dict in a node.
std::string_view textIn(Value value) {
    return className(value).starts_with("omegaconf.") ? value["_val"].string() : value.string();
}

Secrecy secrecyAt(std::span<const Value> items, std::size_t index) {
    if (index == 0 || index >= items.size())
        return Secrecy::None;
    return secrecyOfItem(textIn(items[index - 1]), textIn(items[index]), items.size());
}

Secrecy secrecyOfChild(Value parent, Value key) {
    if (const auto index = key.integer())
        return secrecyAt(parent.items(), static_cast<std::size_t>(*index));
    if (isValueOfRecord(key.string(), parent.entries().size() + parent.attributes().size()))
        return std::max(secrecyOfName(textIn(parent["name"])), secrecyOfName(textIn(parent["key"])));
    return secrecyOfName(key.string());
}

std::string floatText(double number) {
    std::string text = fmt::format("{}", number);
    return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
}

std::string joined(std::span<const Value> items, Secrecy secrecy) {
    std::string text;
    for (std::size_t i = 0; i < items.size(); ++i) {
        const ShownValue item{{}, items[i], std::max(secrecy, secrecyAt(items, i))};
        text += (text.empty() ? "" : ", ") + item.summary();
    }
    return shortened(text, summaryBytes);
}

/// A class such as `SecretStr` or `Credentials` says what its arguments are.
Secrecy secrecyOfArguments(Value value) {
    if (value.kind() != Kind::Object || !value.attributes().empty())
        return Secrecy::None;
    const std::string_view name = className(value);
    return secrecyOfName(name.substr(name.rfind('.') + 1));
}

std::string objectSummary(Value value, Secrecy secrecy) {
    const Object& object = *value.object();
    const std::size_t count = object.entries.size() + object.items.size();
    const std::string name = shortened(className(value), summaryBytes);
    if (count > 0)
        return formatCount(count, "item");
    if (object.state.isNone() && isShortFlatSequence(object.arguments.items()))
        return fmt::format("{}({})", name.substr(name.rfind('.') + 1),
                           joined(object.arguments.items(), std::max(secrecy, secrecyOfArguments(value))));
    return "<" + name + ">";
}

/// The size of a packed tensor does not follow from its shape.
std::string tensorSummary(const Tensor& tensor) {
    const std::string summary = fmt::format("{} [{}]", storedTypeName(tensor), formatShape(tensor.shape));
    return tensor.packing != nullptr ? summary + ", " + formatBytes(storedBytes(tensor)) : summary;
}

} // namespace

bool isShortFlatSequence(std::span<const Value> items) {
    return items.size() <= 8 && std::ranges::all_of(items, [](Value item) { return identityOf(item) == nullptr; });
}

ShownValue ShownValue::child(const Entry& entry) const {
    return {entry.key, entry.value, std::max({secrecy, secrecyOfArguments(value), secrecyOfChild(value, entry.key)})};
}

std::string ShownValue::name() const {
    return key.kind() == Kind::String ? maskedStart(key.string()) : keyText(key);
}

bool ShownValue::isSecret() const {
    if (value.kind() == Kind::Integer || value.kind() == Kind::BigInteger)
        return secrecy == Secrecy::Certain;
    return cairn::isSecret(value.string(), secrecy);
}

std::string ShownValue::summary() const {
    if (isSecret())
        return std::string(secretMask);
    switch (value.kind()) {
    case Kind::None:
        return "None";
    case Kind::Bool:
        return value.integer() == 1 ? "True" : "False";
    case Kind::Integer:
        return std::to_string(value.integer().value_or(0));
    case Kind::BigInteger:
        return shortened(value.digits(), summaryBytes);
    case Kind::Float:
        return floatText(value.number().value_or(0));
    case Kind::String:
        return shortened(maskedStart(value.string()), summaryBytes);
    case Kind::Global:
        return shortened(value.global(), summaryBytes);
    case Kind::Bytes:
        return formatBytes(value.bytes()->size());
    case Kind::Storage:
        return fmt::format("{}, {}", info(value.storage()->dtype).name, formatBytes(value.storage()->size()));
    case Kind::Tensor:
        return tensorSummary(*value.tensor());
    case Kind::Tuple:
    case Kind::List:
    case Kind::Set:
        return isShortFlatSequence(value.items()) ? "[" + joined(value.items(), secrecy) + "]"
                                                  : formatCount(value.items().size(), "item");
    case Kind::Dict:
        return formatCount(value.entries().size(), "item");
    case Kind::Object:
        return objectSummary(value, secrecy);
    }
    return {};
}

std::string summaryOf(Value value) {
    return ShownValue{{}, value}.summary();
}

bool visitShownTree(Value root, std::size_t maximumDepth, std::size_t maximumNodes,
                    const std::function<void(const ShownValue&, std::size_t, bool)>& visit) {
    std::vector<ShownValue> route{{{}, root}};
    return visitTree(root, maximumDepth, maximumNodes, [&](const Entry& entry, std::size_t depth, bool opened) {
        route.resize(depth + 1);
        route.push_back(route.back().child(entry));
        visit(route.back(), depth, opened);
    });
}

} // namespace cairn
