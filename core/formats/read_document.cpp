#include "core/formats/read_document.h"

#include "core/base/text.h"
#include "core/formats/registry.h"
#include "core/storage/path.h"

#include <array>

namespace cairn {
namespace {

using namespace std::string_view_literals;

constexpr std::uint64_t headBytes = 16384;

struct Compression {
    std::string_view signature;
    std::string_view name;
};

constexpr std::array compressions{
    Compression{"\x1F\x8B", "gzip"},
    Compression{"BZh", "bzip2"},
    Compression{"\xFD\x37zXZ", "xz"},
    Compression{"\x28\xB5\x2F\xFD", "Zstandard"},
};

/// The error for a file of a format that Cairn can name, if it is one.
std::optional<Error> nameUnreadFormat(std::string_view head) {
    for (const Format* format : allFormats()) {
        if (format->describeUnread == nullptr)
            continue;
        if (const std::string_view description = format->describeUnread(head); !description.empty())
            return Error(ErrorCode::Unsupported, std::string(description));
    }
    for (const Compression& compression : compressions) {
        if (head.starts_with(compression.signature))
            return Error(ErrorCode::UnknownFormat,
                         "compressed with " + std::string(compression.name) + "; decompress it first");
    }
    return std::nullopt;
}

/// Throws the error that best says what a file is, when no format reads it.
[[noreturn]] void refuseUnknown(std::string_view head) {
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

void readContent(Document& document, const Storage& bytes, std::string_view head, SourceCache& cache) {
    const Format* format = formatOfFile({head, bytes.size(), fileName(document.path)});
    if (format == nullptr)
        refuseUnknown(head);
    document.format = format->name;
    document.root = format->read({document, bytes, cache});
    indexTensors(document);
}

std::shared_ptr<Document> readFile(const std::string& path, SourceCache& cache) try {
    SourceCache listing(cache.context().forListing());
    const OpenFile file = openFile(path, listing.context());
    auto document = std::make_shared<Document>();
    document->path = path;
    document->file = file.info;
    const auto* bytes = document->arena.make<FileStorage>(document->path, file.info);
    const auto head = std::make_shared<std::string>(file.source->readString(0, std::min(headBytes, file.info.size)));
    const SourcePtr source = headCachingSource(file.source, head);
    listing.adopt(*bytes, source);
    readContent(*document, *bytes, *head, listing);
    // The file stays open for the caller, who may go on to read its tensors.
    file.source->serve(cache.context());
    cache.adopt(*bytes, source);
    return document;
} catch (const Error& error) {
    throw error.at(path);
}

} // namespace

DocumentPtr readDocument(const std::string& path, SourceCache& cache) {
    return readFile(path, cache);
}

std::shared_ptr<Document> readEditableDocument(const std::string& path, const Context& context) {
    SourceCache cache(context);
    return readFile(path, cache);
}

DocumentPtr readDocument(const std::string& path, const Context& context) {
    SourceCache cache(context);
    return readDocument(path, cache);
}

DocumentPtr readDocumentFromMemory(const std::string& name, std::string_view bytes) {
    try {
        auto document = std::make_shared<Document>();
        document->path = name;
        document->file = {FileType::Regular, bytes.size(), 0, {}};
        SourceCache cache(localOnly);
        readContent(*document, *document->arena.make<MemoryStorage>(bytes), bytes.substr(0, headBytes), cache);
        return document;
    } catch (const Error& error) {
        throw error.at(name);
    }
}

bool isUnreadFormat(const std::string& path, const Context& context) {
    constexpr std::uint64_t signatureBytes = 16;
    const OpenFile file = openFile(path, context);
    return nameUnreadFormat(file.source->readString(0, std::min(signatureBytes, file.info.size))).has_value();
}

} // namespace cairn
