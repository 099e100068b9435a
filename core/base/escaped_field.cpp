#include "core/base/escaped_field.h"

#include "core/base/checksum.h"

#include <fmt/format.h>

#include <charconv>

namespace cairn {

std::string escapedField(std::string_view text) {
    std::string out;
    for (const char byte : text) {
        if (byte > ' ' && byte < 0x7F && byte != '%')
            out += byte;
        else
            out += fmt::format("%{:02X}", static_cast<unsigned char>(byte));
    }
    return out;
}

std::string unescapedField(std::string_view text) {
    std::string out;
    for (std::size_t i = 0; i < text.size(); ++i) {
        auto byte = static_cast<unsigned char>(text[i]);
        if (byte == '%' && i + 2 < text.size()) {
            std::from_chars(&text[i + 1], &text[i + 2] + 1, byte, 16);
            i += 2;
        }
        out += static_cast<char>(byte);
    }
    return out;
}

std::string fileNameFor(std::string_view path) {
    return fmt::format("{:08x}{:08x}", crc32Of(path), crc32cOf(path));
}

} // namespace cairn
