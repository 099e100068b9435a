/// Folders of tensors that a quantization script dumped, layer by layer.
#include "core/base/text.h"
#include "core/runs/scan/claim.h"
#include "core/storage/path.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace cairn {
namespace {

/// In the order in which a layer's dumps are listed.
constexpr std::array<std::string_view, 7> kinds{"prompt_input_ids", "input_ids", "weights", "generate_weights",
                                                "act_range",        "x_tensor",  "y_tensor"};

bool isDumpKind(std::string_view folderName) {
    return std::ranges::find(kinds, folderName) != kinds.end();
}

bool isDumpFile(std::string_view name) {
    return isOneOf(fileSuffix(name), {".pt", ".pth", ".npy"});
}

/// "64x32", or nothing at all for a scalar.
std::optional<std::vector<std::int64_t>> parseShape(std::string_view text) {
    std::vector<std::int64_t> shape;
    if (text.empty())
        return shape;
    for (const std::string_view part : split(text, 'x')) {
        const auto size = parseInteger(part);
        if (!size)
            return std::nullopt;
        shape.push_back(*size);
    }
    return shape;
}

/// "<name>_<shape>.pt", or "<name>_x_<sample>.pt" for activations.
Dump describe(std::string path, std::string_view kind) {
    Dump dump;
    dump.kind = kind;
    std::string_view name = fileStem(path);
    const std::size_t last = name.rfind('_');
    const bool isActivation = kind.ends_with("_tensor");
    const std::size_t sample = isActivation ? name.rfind(std::string{'_', kind[0], '_'}) : std::string_view::npos;
    if (sample != std::string_view::npos) {
        name = name.substr(0, sample);
    } else if (last != std::string_view::npos && (!isActivation || contains(name.substr(last), "x"))) {
        dump.namedShape = parseShape(name.substr(last + 1));
        name = name.substr(0, dump.namedShape ? last : name.size());
    }
    dump.name = sample != std::string_view::npos ? fileStem(path) : name;
    const std::size_t dot = name.rfind('.');
    const std::string_view leaf = name.substr(dot + 1);
    const bool isParameter = leaf.starts_with("weight") || leaf.starts_with("bias") || leaf.ends_with("scale") ||
                             leaf.ends_with("scales") || leaf.ends_with("zero_point") || isOneOf(leaf, {"a", "b"});
    dump.layer = name.substr(0, isParameter ? dot : name.size());
    dump.path = std::move(path);
    return dump;
}

/// Many projects keep checkpoints in a folder called "weights", so that one needs shapes in its names.
bool holdsDumps(const Folder& folder, std::string_view kind) {
    if (kind != "weights")
        return folder.anyFile(isDumpFile);
    return folder.anyFile([&](std::string_view name) {
        const auto shape = describe(std::string(name), kind).namedShape;
        return isDumpFile(name) && shape && shape->size() > 1 && contains(name, "weight_");
    });
}

void takeDumps(Folder& folder, std::string_view kind, Run& run) {
    const std::vector<std::string_view> names = folder.takeFiles(isDumpFile);
    run.dumps.reserve(run.dumps.size() + names.size());
    for (const std::string_view name : names)
        run.dumps.push_back(describe(folder.pathOf(name), kind));
}

/// Dumps are large, so their places are sorted and each is moved once.
void sortByLayer(std::vector<Dump>& dumps) {
    std::vector<Dump*> order(dumps.size());
    std::iota(order.begin(), order.end(), dumps.data());
    std::ranges::stable_sort(order, naturalLess, &Dump::layer);
    std::vector<Dump> sorted;
    sorted.reserve(dumps.size());
    for (Dump* dump : order)
        sorted.push_back(std::move(*dump));
    dumps = std::move(sorted);
}

bool claim(const Framework& /*self*/, Folder& folder, Run& run) {
    if (const std::string name = realName(folder.path(), folder.context());
        isDumpKind(name) && holdsDumps(folder, name))
        takeDumps(folder, name, run);
    const auto hasDumps = [&](std::string_view kind) {
        const Folder* inner = folder.subfolder(std::string(kind));
        return inner != nullptr && holdsDumps(*inner, kind);
    };
    if (std::ranges::any_of(kinds, hasDumps)) {
        for (const std::string_view kind : kinds) {
            if (Folder* inner = folder.subfolder(std::string(kind)))
                takeDumps(*inner, kind, run);
        }
    }
    if (run.dumps.empty())
        return false;
    claimCheckpoints(folder, run);
    sortByLayer(run.dumps);
    return true;
}

} // namespace

Framework dumpsFramework() {
    Framework dumps{"dumps"};
    dumps.checkpointFolders = {kinds.begin(), kinds.end()};
    dumps.claim = claim;
    return dumps;
}

} // namespace cairn
