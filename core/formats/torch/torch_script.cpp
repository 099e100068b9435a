#include "core/formats/graphs/refilling.h"
#include "core/formats/torch/torch_containers.h"
#include "core/formats/zip_writer.h"

#include <fmt/format.h>

namespace cairn {
namespace {

std::string python(const PythonLoad& load) {
    return fmt::format("import torch\ntensor = torch.jit.load({}, map_location=\"cpu\").state_dict()[{}]\n", load.path,
                       load.name);
}

/// Only the records of the storages change. Saving through LibTorch would drop extra files, and needs it to know every
/// operator.
std::vector<GraphFile> refillArchive(const GraphRefill& refill, const Context& /*context*/) {
    std::map<const Storage*, Patches> patches;
    for (const NewWeight& weight : refill.weights) {
        const Storage* storage = weight.parameter.tensor->storage;
        if (storage == nullptr)
            throw Error(ErrorCode::Unsupported, std::string(weight.parameter.name) + " is not a dense tensor");
        weight.addPatch(0, patches[&storage->resolved()]);
    }
    std::vector<Record> members;
    for (const Record& record : refill.graph.checksummed) {
        const auto found = patches.extract(record.bytes);
        members.push_back({refill.arena.copy("archive/" + std::string(record.name)),
                           found ? patched(refill.arena, *record.bytes, found.mapped()) : record.bytes});
    }
    if (!patches.empty())
        throw Error(ErrorCode::Unsupported, "its parameters do not lie in checksummed records of their own");
    Blueprint file;
    addZip(file, members);
    return {{refill.graph.path, refill.output, std::move(file)}};
}

} // namespace

/// It has no reader of its own, since only its records tell it from a zip of `torch.save`.
extern constexpr Format torchScriptFormat{
    .name = torchScriptName,
    .likelySuffixes = {".jit"},
    .structure = Structure::Module,
    .checksums = {.isDispensable = isDispensableTorchRecord},
    .python = python,
    .writing = {.label = "TorchScript", .refill = refillArchive},
};

} // namespace cairn
