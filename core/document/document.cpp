#include "core/document/document.h"

#include "core/base/display.h"
#include "core/base/read_context.h"
#include "core/formats/format.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <array>

namespace cairn {
namespace {

constexpr std::uint64_t headBytes = 16384;

/// Those with a firm signature come first.
const std::array formats{
    &npzFormat,         &torchZipFormat, &npyFormat,       &torchLegacyFormat, &torchTarFormat, &safetensorsFormat,
    &distributedFormat, &mindirFormat,   &mindsporeFormat, &onnxFormat,        &pickleFormat,
};

void readContent(Document& document, const Storage& bytes, SourceCache& cache) {
    const std::string head = cache.open(bytes)->readString(0, std::min(headBytes, bytes.size()));
    const Sample sample{head, bytes.size(), fileName(document.path)};
    const auto* found = std::ranges::find_if(formats, [&](const Format* format) { return format->recognises(sample); });
    if (found == formats.end())
        refuseUnknown(sample);
    document.format = (*found)->name;
    document.root = (*found)->read({document, bytes, cache});
    indexTensors(document);
}

std::shared_ptr<Document> readFile(const std::string& path, SourceCache& cache) {
    const ReadContext::Scope listing(ReadContext::forListing());
    try {
        OpenFile file = openFile(path);
        auto document = std::make_shared<Document>();
        document->path = path;
        document->file = file.info;
        const auto* bytes = document->arena.make<FileStorage>(document->path, file.info);
        cache.adopt(*bytes, headCachingSource(std::move(file.source), headBytes));
        readContent(*document, *bytes, cache);
        return document;
    } catch (const Error& error) {
        // The cache knows storages by address, and those of the failed document are gone.
        cache = {};
        throw error.at(path);
    }
}

} // namespace

FormatInput FormatInput::inner(const Storage& innerBytes) const {
    constexpr int deepestEmbedding = 4;
    if (embedding == deepestEmbedding)
        throw Error(ErrorCode::Limit, "files are embedded deeper than the limit of 4 levels");
    return {document, innerBytes, cache, embedding + 1};
}

void FormatInput::noteFault(FaultKind kind, std::string message) const {
    if (!document.fault)
        document.fault = Fault{kind, std::move(message)};
}

const Storage* FormatInput::sideFile(std::string_view relativePath) const {
    const std::string relative = portablePath(relativePath);
    if (!staysInside(relative))
        throwCorrupt("it refers to a file outside its own folder: " + shortened(relative, 200));
    const std::string path = joinPath(parentPath(document.path), relative);
    const FileInfo info = fileInfo(path);
    if (info.type == FileType::Regular)
        return arena().make<FileStorage>(arena().copy(path), info);
    noteFault(FaultKind::MissingFile, shortened(relative, 200) + " is missing");
    return arena().make<DeferredStorage>(0U);
}

void indexTensors(Document& document) {
    document.tensors = findTensors(document.root, fileStem(document.path), document.arena);
    std::ranges::sort(document.globals);
    document.globals.erase(std::unique(document.globals.begin(), document.globals.end()), document.globals.end());

    const auto intact =
        std::ranges::count_if(document.tensors, [](const NamedTensor& named) { return named.tensor->isIntact(); });
    if (!document.fault && intact < std::ssize(document.tensors))
        document.fault = Fault{FaultKind::MissingData, "tensor data is missing"};
    if (document.fault && document.fault->kind != FaultKind::Checksum && !document.tensors.empty())
        document.fault->message += fmt::format("; {} of {} {}", intact, formatCount(document.tensors.size(), "tensor"),
                                               intact == 1 ? "survives" : "survive");
}

DocumentPtr readDocument(const std::string& path, SourceCache& cache) {
    return readFile(path, cache);
}

std::shared_ptr<Document> readEditableDocument(const std::string& path) {
    SourceCache cache;
    return readFile(path, cache);
}

DocumentPtr readDocument(const std::string& path) {
    SourceCache cache;
    return readDocument(path, cache);
}

DocumentPtr readDocumentFromMemory(const std::string& name, std::string_view bytes) {
    try {
        auto document = std::make_shared<Document>();
        document->path = name;
        document->file = {FileType::Regular, bytes.size(), 0, {}};
        SourceCache cache;
        readContent(*document, *document->arena.make<MemoryStorage>(bytes), cache);
        return document;
    } catch (const Error& error) {
        throw error.at(name);
    }
}

TensorHandle deriveTensor(std::initializer_list<TensorHandle> sources,
                          const std::function<const Tensor*(Arena&)>& make) {
    const auto document = std::make_shared<Document>();
    for (const TensorHandle& source : sources)
        document->borrowed.push_back(source.document);
    return {document, {sources.begin()->named.name, make(document->arena)}};
}

} // namespace cairn
