#include "core/formats/pickle/pickle_python.h"

#include "core/base/text.h"
#include "core/formats/python_snippet.h"

#include <fmt/format.h>

namespace cairn {
namespace {

std::string attributeOf(const std::string& owner, std::string_view name) {
    const bool isIdentifier = !name.empty() && !isDigit(name.front()) &&
                              std::ranges::all_of(name, [](char c) { return isLetter(c) || isDigit(c) || c == '_'; });
    return isIdentifier ? fmt::format("{}.{}", owner, name)
                        : fmt::format("getattr({}, {})", owner, pythonLiteral(name));
}

std::string itemOf(const std::string& owner, Value key) {
    return fmt::format("{}[{}]", owner, key.kind() == Kind::String ? pythonLiteral(key.string()) : keyText(key));
}

/// Follows a tensor's dotted name through the tree, where keys can hold dots themselves.
class Route {
public:
    explicit Route(const NamedTensor& wanted) : wanted_(wanted) {}

    std::optional<std::string> from(Value value, const std::string& expression, std::string_view name,
                                    std::size_t depth = 0) {
        // No tensor is named deeper than this, but a key with many dots can lead round a cycle.
        if (depth > limits::nesting)
            return std::nullopt;
        if (isModule(value) && !wanted_.isTransient)
            return fmt::format("{}.state_dict()[{}]", expression, pythonLiteral(name));
        if (isModule(value))
            return fmt::format("operator.attrgetter({})({})", pythonLiteral(name), expression);
        const std::size_t subscripted = value.entries().size() + value.items().size();
        const std::vector<Entry> children = childrenOf(value);
        for (std::size_t i = 0; i < std::min(children.size(), subscripted + value.attributes().size()); ++i) {
            const auto& [key, child] = children[i];
            const std::string text = keyText(key);
            const bool canBeSpelled = key.kind() == Kind::String || key.integer();
            if (++steps_ > limits::objects || !name.starts_with(text) || !canBeSpelled)
                continue;
            std::string inner = i < subscripted ? itemOf(expression, key) : attributeOf(expression, text);
            if (name.size() == text.size() && child.tensor() == wanted_.tensor)
                return inner;
            if (name.size() > text.size() && name[text.size()] == '.') {
                if (auto found = from(child, inner, name.substr(text.size() + 1), depth + 1))
                    return found;
            }
        }
        return std::nullopt;
    }

private:
    NamedTensor wanted_;
    std::size_t steps_ = 0;
};

} // namespace

std::string pythonForPickle(const TensorHandle& tensor, std::string_view module, const std::string& call, bool isSafe) {
    const Value root = tensor.document->root;
    const auto route = root.tensor() != nullptr ? "data" : Route(tensor.named).from(root, "data", tensor.named.name);
    if (!route)
        throw Error(ErrorCode::Unsupported, "it lies inside an object that only its own class can open");
    return fmt::format("{}import {}\n{}data = {}\ntensor = {}\n", tensor.named.isTransient ? "import operator\n" : "",
                       module, isSafe ? "" : "# This runs code from the file, so do it only if you trust the file.\n",
                       call, *route);
}

} // namespace cairn
