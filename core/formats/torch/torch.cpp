#include "core/formats/pickle/pickle_python.h"
#include "core/formats/pickle/pickle_safety.h"
#include "core/formats/torch/torch_containers.h"
#include "core/formats/torch/torch_writer.h"

#include <fmt/format.h>

namespace cairn {
namespace {

bool recognises(const Sample& sample) {
    return startsLikeZip(sample.head) || startsLikeLegacyTorch(sample.head) || startsLikeTar(sample.head);
}

Value read(const FormatInput& input) {
    constexpr std::uint64_t signatureBytes = 32;
    const std::string head = input.open()->readString(0, std::min(signatureBytes, input.bytes.size()));
    if (startsLikeZip(head))
        return readTorchZip(input);
    return startsLikeLegacyTorch(head) ? readLegacyTorch(input) : readTorchTar(input);
}

std::string python(const PythonLoad& load) {
    const Document& document = *load.tensor.document;
    const bool isSafe = refusedGlobals(document).empty() && document.refusedForm.empty() &&
                        (document.pickleProtocol == 2 || document.pickleProtocol == 3);
    const std::string call =
        fmt::format("torch.load({}, map_location=\"cpu\", weights_only={})", load.path, isSafe ? "True" : "False");
    return pythonForPickle(load.tensor, "torch", call, isSafe);
}

UnwrittenFile write(std::span<const NamedTensor> tensors) {
    Arena arena;
    return unwrittenFile(torchBlueprint(makeFlatDict(arena, tensors), {.onCpu = true}));
}

} // namespace

extern constexpr Format torchFormat{
    .name = "torch",
    .suffixes = {".pt", ".pth", ".ckpt", ".pt.tar", ".pth.tar"},
    .likelySuffixes = {".bin", ".model"},
    .recognises = recognises,
    .hasWeakSignature = true,
    .read = read,
    .structure = Structure::Objects,
    .keepsModelOrder = true,
    .checksums = {.isDispensable = isDispensableTorchRecord},
    .python = python,
    .writing = {.label = "PyTorch",
                .suffixes = {".pt", ".pth", ".bin", ".pkl"},
                .aliases = {"pytorch"},
                .usualFile = "pytorch_model.bin",
                .canShard = true,
                .write = write},
    .rewriting = {rewriteAsTorch},
};

} // namespace cairn
