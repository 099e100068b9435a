#include "core/formats/format.h"

#include "core/base/text.h"

#include <array>

namespace cairn {
namespace {

using namespace std::string_view_literals;

struct Signature {
    std::string_view prefix;
    std::string_view description;
};

constexpr std::array signatures{
    Signature{"\xD8\x5E\x3A\x7F", "an encrypted MindSpore checkpoint or MindIR file (AES-GCM); decrypt it first"},
    Signature{"\xD9\x5E\x3A\x7F", "an encrypted MindSpore checkpoint or MindIR file (AES-CBC); decrypt it first"},
    Signature{"\xDA\x5E\x3A\x7F", "an encrypted MindSpore checkpoint or MindIR file (SM4-CBC); decrypt it first"},
    Signature{"\x89HDF\r\n", "an HDF5 file, as Keras writes, which Cairn does not read"},
    Signature{"GGUF", "a GGUF file, which Cairn does not read"},
};

constexpr std::array compressions{
    Signature{"\x1F\x8B", "gzip"},
    Signature{"BZh", "bzip2"},
    Signature{"\xFD"
              "7zXZ",
              "xz"},
    Signature{"\x28\xB5\x2F\xFD", "Zstandard"},
};

/// A small map whose first key is a short string.
bool isMsgpackMap(std::string_view head) {
    const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(head[i]); };
    return head.size() > 3 && byte(0) > 0x80 && byte(0) <= 0x8F && byte(1) > 0xA0 && byte(1) <= 0xBF &&
           (isLetter(head[2]) || isDigit(head[2]));
}

/// `current_stage`, then an item that starts with a name.
bool isMindsporeStrategy(std::string_view head) {
    return head.size() > 6 && head[0] == '\x08' && (head[2] == '\x12' || head[2] == '\x1A') &&
           (head[4] == '\x0A' || head[5] == '\x0A');
}

/// The error for a file of a format that Cairn can name, if it is one.
std::optional<Error> nameUnreadFormat(std::string_view head) {
    for (const Signature& signature : signatures) {
        if (head.starts_with(signature.prefix))
            return Error(ErrorCode::Unsupported, std::string(signature.description));
    }
    if (isMsgpackMap(head))
        return Error(ErrorCode::Unsupported, "a Flax msgpack checkpoint, which Cairn does not read");
    if (isMindsporeStrategy(head))
        return Error(ErrorCode::Unsupported, "a MindSpore parallel strategy file, which holds no tensors");
    for (const Signature& compression : compressions) {
        if (head.starts_with(compression.prefix))
            return Error(ErrorCode::UnknownFormat,
                         "compressed with " + std::string(compression.description) + "; decompress it first");
    }
    return std::nullopt;
}

} // namespace

bool isUnreadFormat(const std::string& path) {
    constexpr std::uint64_t signatureBytes = 16;
    const OpenFile file = openFile(path);
    return nameUnreadFormat(file.source->readString(0, std::min(signatureBytes, file.info.size))).has_value();
}

void refuseUnknown(const Sample& sample) {
    const std::string_view head = sample.head;
    if (head.empty())
        throw Error(ErrorCode::Truncated, "the file is empty");
    if (head.find_first_not_of('\0') == std::string_view::npos)
        throwCorrupt("the file starts with nothing but zeros, as after a crash during writing");

    const std::string text = lowercase(trimmed(head.substr(head.starts_with("\xEF\xBB\xBF") ? 3 : 0, 200)));
    if (text.starts_with("version https://git-lfs"))
        throw Error(ErrorCode::Placeholder, "a Git LFS pointer, not the file itself; run `git lfs pull`");
    if (text.starts_with("<!doctype html") || text.starts_with("<html") || text.starts_with("<?xml"))
        throw Error(ErrorCode::Placeholder, "a web page, not a checkpoint; the download probably failed");

    if (const auto named = nameUnreadFormat(head))
        throw Error(*named);
    if (head.size() < 4 && "PK\3\4"sv.starts_with(head))
        throwTruncated();
    throw Error(ErrorCode::UnknownFormat, "not a checkpoint format that Cairn knows");
}

} // namespace cairn
