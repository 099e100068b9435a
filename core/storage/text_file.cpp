#include "core/storage/text_file.h"

#include "core/base/display.h"
#include "core/base/error.h"
#include "core/base/unicode.h"
#include "core/storage/file_system.h"

namespace cairn {

std::string normalizedText(std::string bytes) {
    if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF"))
        bytes = fromUtf16(bytes, bytes[0] == '\xFE');
    std::size_t kept = 0;
    for (std::size_t i = bytes.starts_with("\xEF\xBB\xBF") ? 3 : 0; i < bytes.size(); ++i) {
        // Some writers leave a DOS end-of-file mark, and a crash can leave zeros.
        if (bytes[i] == '\x1A' || bytes[i] == '\0' || (bytes[i] == '\r' && bytes[i + 1] == '\n'))
            continue;
        bytes[kept++] = bytes[i] == '\r' ? '\n' : bytes[i];
    }
    bytes.resize(kept);
    return bytes;
}

std::string readWholeFile(const std::string& path, std::uint64_t limit, const Context& context) {
    const OpenFile file = openFile(path, context);
    if (file.info.size > limit)
        throw Error(ErrorCode::Limit, "larger than the limit of " + formatBytes(limit), path);
    try {
        return file.source->readString(0, file.info.size);
    } catch (const Error& error) {
        throw error.at(path);
    }
}

std::string readTextFile(const std::string& path, std::uint64_t limit, const Context& context) try {
    return normalizedText(readWholeFile(path, limit, context));
} catch (const Error& error) {
    throw error.at(path);
}

std::string_view takeLine(std::string_view& text) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    return line;
}

} // namespace cairn
