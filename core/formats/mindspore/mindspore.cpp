#include "core/formats/mindspore/mindspore.h"

#include "core/formats/mindspore/checkpoint_file.h"
#include "core/formats/safetensors/safetensors.h"

#include <fmt/format.h>

namespace cairn {
namespace {

/// `current_stage`, then an item that starts with a name.
bool isStrategyFile(std::string_view head) {
    return head.size() > 6 && head[0] == '\x08' && (head[2] == '\x12' || head[2] == '\x1A') &&
           (head[4] == '\x0A' || head[5] == '\x0A');
}

std::string_view describeUnread(std::string_view head) {
    if (head.starts_with("\xD8\x5E\x3A\x7F"))
        return "an encrypted MindSpore checkpoint or MindIR file (AES-GCM); decrypt it first";
    if (head.starts_with("\xD9\x5E\x3A\x7F"))
        return "an encrypted MindSpore checkpoint or MindIR file (AES-CBC); decrypt it first";
    if (head.starts_with("\xDA\x5E\x3A\x7F"))
        return "an encrypted MindSpore checkpoint or MindIR file (SM4-CBC); decrypt it first";
    if (isStrategyFile(head))
        return "a MindSpore parallel strategy file, which holds no tensors";
    return {};
}

std::string python(const PythonLoad& load) {
    return fmt::format("import mindspore\ntensor = mindspore.load_checkpoint({})[{}]\n", load.path, load.name);
}

UnwrittenFile write(std::span<const NamedTensor> tensors) {
    Arena arena;
    return unwrittenFile(mindspore::blueprintOf(makeFlatDict(arena, tensors), false));
}

Blueprint rewrite(const Document& document, bool /*onCpu*/, const Context& /*context*/) {
    return mindspore::blueprintOf(document.root, !document.checksummed.empty());
}

} // namespace

extern constexpr Format mindsporeFormat{
    .name = "mindspore",
    .suffixes = {".ckpt"},
    .recognises = mindspore::recognises,
    .hasWeakSignature = true,
    .read = mindspore::read,
    .describeUnread = describeUnread,
    .mixesOptimizerState = true,
    .python = python,
    .writing = {.label = "MindSpore",
                .suffixes = {".ckpt"},
                .usualFile = "model.ckpt",
                .dropsEmptyTensors = true,
                .write = write},
    .rewriting = {rewrite},
};

bool isMindsporeCheckpoint(const Document& document) {
    return document.format == mindsporeFormat.name;
}

bool isSavedByMindspore(const Document& document) {
    return isMindsporeCheckpoint(document) || safetensorsFlavour(document) == "ms";
}

} // namespace cairn
