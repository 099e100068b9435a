#include "core/formats/python_snippet.h"

#include "core/base/unicode.h"
#include "core/formats/registry.h"

#include <fmt/format.h>

namespace cairn {

std::string pythonToLoad(const TensorHandle& tensor, const Context& context) {
    const Document& document = *tensor.document;
    const Format& format = formatOf(document);
    if (format.python == nullptr)
        throw Error(
            ErrorCode::Unsupported,
            fmt::format("Python cannot load one tensor of the {} format; export it as .npy instead", document.format));
    return format.python(
        {tensor, pythonLiteral(canonicalPath(document.path, context)), pythonLiteral(tensor.named.name)});
}

std::string pythonLiteral(std::string_view text) {
    constexpr unsigned firstEscapedByte = 0xDC00;
    std::string out = "\"";
    while (!text.empty()) {
        const Character strayByte{firstEscapedByte + static_cast<unsigned char>(text.front()), 1};
        const Character next = firstCharacter(text).value_or(strayByte);
        if (next.code == '"' || next.code == '\\')
            out += '\\';
        if (next.code >= ' ' && next.code <= '~')
            out += text.front();
        else
            out += fmt::format("\\U{:08x}", static_cast<std::uint32_t>(next.code));
        text.remove_prefix(next.bytes);
    }
    return out + '"';
}

} // namespace cairn
