#include "core/ops/compare/dump_batches.h"

namespace cairn {

std::vector<DumpBatch> batchesOfNamesakes(std::span<const Dump> a, std::span<const Dump> b) {
    std::vector<DumpBatch> batches;
    std::map<std::pair<std::string_view, std::string_view>, std::size_t> places;
    const auto batchOf = [&](const Dump& dump) -> DumpBatch& {
        const std::size_t next = places.size() / (dumpsInBatch / 2);
        const std::size_t place = places.try_emplace({dump.kind, dump.name}, next).first->second;
        batches.resize(std::max(batches.size(), place + 1));
        return batches[place];
    };
    for (const Dump& dump : a)
        batchOf(dump).a.push_back(&dump);
    for (const Dump& dump : b)
        batchOf(dump).b.push_back(&dump);
    return batches;
}

} // namespace cairn
