#include "core/formats/format.h"

#include "core/base/display.h"
#include "core/storage/path.h"

#include <fmt/format.h>

namespace cairn {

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
    const FileInfo info = fileInfo(path, cache.context());
    if (info.type == FileType::Regular)
        return arena().make<FileStorage>(arena().copy(path), info);
    noteFault(FaultKind::MissingFile, shortened(relative, 200) + " is missing");
    return arena().make<DeferredStorage>(0U);
}

UnwrittenFile unwrittenFile(Blueprint blueprint) {
    const std::uint64_t size = blueprint.size();
    return {size, [file = std::move(blueprint)](const std::string& path, const Context& context) {
                file.write(path, context);
            }};
}

Value makeFlatDict(Arena& arena, std::span<const NamedTensor> tensors) {
    const Value dict = makeContainer(arena, Kind::Dict);
    for (const NamedTensor& named : tensors)
        addEntry(arena, dict, named.name, Value(named.tensor));
    return dict;
}

void throwCannotHold(std::string_view label, std::string_view name, DType dtype) {
    throw Error(ErrorCode::Unsupported,
                fmt::format("{} cannot hold {}, which is {}", label, shortened(name, 200), info(dtype).name), {},
                {info(dtype).kind == DTypeKind::Float ? Remedy::Cast : Remedy::None});
}

} // namespace cairn
