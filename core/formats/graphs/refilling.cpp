#include "core/formats/graphs/refilling.h"

#include "core/containers/protobuf.h"
#include "core/storage/path.h"

namespace cairn {
namespace {

/// Subgraphs name the data files too, so every field that holds the old name is changed.
void renameDataFile(const Storage& graphBytes, std::string_view fieldStart, std::string_view from,
                    const std::string& to, Patches& patches, Arena& arena, const Context& context) {
    SourceCache cache(context);
    const SourcePtr source = cache.open(graphBytes);
    const std::string field = std::string(fieldStart) + encodeVarint(from.size()) + std::string(from);
    const Storage* name = arena.make<MemoryStorage>(arena.copy(to));
    const std::size_t before = patches.size();
    for (std::uint64_t start = 0; start < source->size(); start += limits::mebibyte) {
        const std::string window =
            source->readString(start, std::min(limits::mebibyte + field.size(), source->size() - start));
        for (auto at = window.find(field); at != std::string::npos; at = window.find(field, at + 1))
            patches[start + at + field.size() - from.size()] = {from.size(), name};
    }
    if (patches.size() == before)
        throw Error(ErrorCode::Unsupported, "it names its data file in a way that Cairn cannot change");
}

std::optional<FilePosition> positionOf(const Tensor& tensor) {
    return tensor.storage != nullptr ? tensor.storage->position() : std::nullopt;
}

/// Has an entry for every file that holds a parameter, even where nothing in it changes.
std::map<std::string, Patches> patchesByFile(const GraphRefill& refill) {
    std::map<std::string, Patches> patches;
    for (const NamedTensor& parameter : refill.graph.tensors) {
        if (const auto position = positionOf(*parameter.tensor))
            patches.try_emplace(std::string(position->path));
    }
    for (const NewWeight& weight : refill.weights) {
        const Tensor& parameter = *weight.parameter.tensor;
        if (const auto position = positionOf(parameter))
            weight.addPatch(position->offset, patches[std::string(position->path)]);
        else if (!parameter.hasData() || !weight.isUnchanged())
            throw Error(ErrorCode::Unsupported,
                        std::string(weight.parameter.name) + " is not stored as raw bytes, so it cannot be replaced");
    }
    return patches;
}

} // namespace

std::vector<GraphFile> refillProtobufGraph(const GraphRefill& refill, const DataFileNaming& naming,
                                           const Context& context) {
    const Document& graph = refill.graph;
    Arena& arena = refill.arena;
    const Storage& graphBytes = *arena.make<FileStorage>(graph.path, graph.file);
    const std::string outputFolder = refill.output.substr(0, refill.output.size() - fileName(refill.output).size());
    std::map<std::string, Patches> patches = patchesByFile(refill);
    Patches ownPatches = std::move(patches[graph.path]);
    patches.erase(graph.path);

    std::vector<GraphFile> files{{graph.path, refill.output, {}}};
    for (const auto& [source, changes] : patches) {
        const std::string name = naming.nameFor(refill.output, files.size() - 1);
        renameDataFile(graphBytes, naming.fieldStart, relativePath(source, parentPath(graph.path)), name, ownPatches,
                       arena, context);
        Blueprint data;
        data.add(*patched(arena, *arena.make<FileStorage>(arena.copy(source), fileInfo(source, context)), changes));
        files.push_back({source, outputFolder + name, std::move(data)});
    }
    files.front().blueprint.add(*patchedProtobuf(arena, graphBytes, ownPatches, context));
    return files;
}

} // namespace cairn
