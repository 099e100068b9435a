#include "core/formats/python_snippet.h"

#include "core/base/text.h"
#include "core/base/unicode.h"
#include "core/formats/pickle/pickle_safety.h"

#include <fmt/format.h>

namespace cairn {
namespace {

/// In ASCII. Bytes that are not UTF-8 are escaped as Python's `os.fsdecode` would.
std::string literal(std::string_view text) {
    std::string out = "\"";
    while (!text.empty()) {
        const Character next =
            firstCharacter(text).value_or(Character{0xDC00U + static_cast<unsigned char>(text.front()), 1});
        if (next.code >= ' ' && next.code <= '~')
            out.append(next.code == '"' || next.code == '\\' ? "\\" : "").push_back(text.front());
        else
            out += fmt::format("\\U{:08x}", static_cast<std::uint32_t>(next.code));
        text.remove_prefix(next.bytes);
    }
    return out + '"';
}

std::string attributeOf(const std::string& owner, std::string_view name) {
    const bool isIdentifier = !name.empty() && !isDigit(name.front()) &&
                              std::ranges::all_of(name, [](char c) { return isLetter(c) || isDigit(c) || c == '_'; });
    return isIdentifier ? fmt::format("{}.{}", owner, name) : fmt::format("getattr({}, {})", owner, literal(name));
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
            return fmt::format("{}.state_dict()[{}]", expression, literal(name));
        if (isModule(value))
            return fmt::format("operator.attrgetter({})({})", literal(name), expression);
        const std::size_t subscripted = value.entries().size() + value.items().size();
        const std::vector<Entry> children = childrenOf(value);
        for (std::size_t i = 0; i < std::min(children.size(), subscripted + value.attributes().size()); ++i) {
            const auto& [key, child] = children[i];
            const std::string text = keyText(key);
            const bool isText = key.kind() == Kind::String;
            if (++steps_ > limits::objects || !name.starts_with(text) || (!isText && !key.integer()))
                continue;
            const std::string inner = i >= subscripted ? attributeOf(expression, text)
                                                       : expression + '[' + (isText ? literal(text) : text) + ']';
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

std::string fromPickle(const TensorHandle& tensor, const std::string& module, const std::string& load, bool isSafe) {
    const Value root = tensor.document->root;
    const auto route = root.tensor() != nullptr ? "data" : Route(tensor.named).from(root, "data", tensor.named.name);
    if (!route)
        throw Error(ErrorCode::Unsupported, "it lies inside an object that only its own class can open");
    return fmt::format("{}import {}\n{}data = {}\ntensor = {}\n", tensor.named.isTransient ? "import operator\n" : "",
                       module, isSafe ? "" : "# This runs code from the file, so do it only if you trust the file.\n",
                       load, *route);
}

} // namespace

std::string pythonToLoad(const TensorHandle& tensor) {
    const Document& document = *tensor.document;
    const std::string path = literal(canonicalPath(document.path));
    const std::string name = literal(tensor.named.name);
    const std::string_view format = document.format;
    const auto call = [](std::string_view import, const std::string& expression) {
        return fmt::format("{}\ntensor = {}\n", import, expression);
    };
    if (format == "torch") {
        const bool isSafe = refusedGlobals(document).empty() && document.refusedForm.empty() &&
                            (document.pickleProtocol == 2 || document.pickleProtocol == 3);
        return fromPickle(
            tensor, "torch",
            fmt::format("torch.load({}, map_location=\"cpu\", weights_only={})", path, isSafe ? "True" : "False"),
            isSafe);
    }
    if (format == "pickle" || (format == "npy" && document.root.tensor() == nullptr))
        return format == "pickle"
                   ? fromPickle(tensor, "pickle", "pickle.load(open(" + path + ", \"rb\"))", false)
                   : fromPickle(tensor, "numpy", "numpy.load(" + path + ", allow_pickle=True)[()]", false);
    if (format == "torchscript")
        return call("import torch", "torch.jit.load(" + path + ", map_location=\"cpu\").state_dict()[" + name + "]");
    if (format == "safetensors")
        return call("import safetensors", "safetensors.safe_open(" + path + ", \"pt\").get_tensor(" + name + ")");
    if (format == "npy" || format == "npz")
        return call("import numpy", "numpy.load(" + path + ")" + (format == "npz" ? "[" + name + "]" : ""));
    if (format == "mindspore")
        return call("import mindspore", "mindspore.load_checkpoint(" + path + ")[" + name + "]");
    if (format == "onnx")
        return call("import onnx", "next(onnx.numpy_helper.to_array(t) for t in onnx.load(" + path +
                                       ").graph.initializer if t.name == " + name + ")");
    throw Error(ErrorCode::Unsupported,
                fmt::format("Python cannot load one tensor of the {} format; export it as .npy instead", format));
}

} // namespace cairn
