#include "library/savers/dump_keeper.h"

#include "core/base/text.h"
#include "core/formats/torch/torch_writer.h"
#include "core/runs/scan/folder.h"
#include "core/storage/path.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace cairn {

void DumpKeeper::write(std::string_view kind, const std::string& stem, const Maker& make, Existing existing) const {
    const std::string folder = joinPath(folder_, kind);
    if (contains(stem, "/") || contains(stem, std::string(1, '\0')))
        throw Error(ErrorCode::Usage, "the name " + stem + " cannot be part of a file's", folder);
    Arena arena;
    publish(
        joinPath(folder, stem + ".pt"), folder,
        [&](const std::string& staged) { torchBlueprint(make(arena)).write(staged, context_); }, context_, existing);
}

void DumpKeeper::dump(std::string_view kind, const std::string& name, Dims shape, const Maker& make) const {
    write(kind, fmt::format("{}_{}", name, fmt::join(shape, "x")), make, Existing::Replace);
}

void DumpKeeper::findNextPairs() {
    nextPair_.emplace();
    for (const char* kind : {"x_tensor", "y_tensor"}) {
        for (const FolderEntry& entry : entriesOrNone(joinPath(folder_, kind), context_)) {
            const std::string_view stem = fileStem(entry.name);
            const std::size_t mark = stem.rfind(std::string{'_', kind[0], '_'});
            if (const auto number =
                    mark != std::string_view::npos ? parseInteger(stem.substr(mark + 3)) : std::nullopt) {
                std::int64_t& next = (*nextPair_)[std::string(stem.substr(0, mark))];
                next = std::max(next, std::min(*number, INT64_MAX / 2) + 1);
            }
        }
    }
}

void DumpKeeper::dumpPair(const std::string& layer, const Maker& x, const Maker& y) {
    if (!nextPair_)
        findNextPairs();
    // Writing x claims the number, against another dumper in the same folder.
    for (std::int64_t& next = (*nextPair_)[layer];;) {
        const std::int64_t number = next++;
        try {
            write("x_tensor", fmt::format("{}_x_{}", layer, number), x, Existing::Refuse);
        } catch (const Error& error) {
            if (error.code() != ErrorCode::Exists)
                throw;
            continue;
        }
        return write("y_tensor", fmt::format("{}_y_{}", layer, number), y, Existing::Refuse);
    }
}

} // namespace cairn
