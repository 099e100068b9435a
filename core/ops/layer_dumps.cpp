#include "core/ops/layer_dumps.h"

#include "core/io/text.h"

#include <set>

namespace cairn {
namespace {

/// The longest of the layers that a name starts with, before a dot or an underscore.
std::string_view layerOf(std::string_view name, const std::set<std::string_view>& layers) {
    std::string_view start = name;
    while (!layers.contains(start) && start.find_last_of("._") != std::string_view::npos)
        start = start.substr(0, start.find_last_of("._"));
    return layers.contains(start) ? start : std::string_view();
}

void place(const Dump& dump, const std::string& part, LayerDumps& layer) {
    if (dump.kind == "act_range") {
        layer.range = contains(part, "out") ? layer.range : &dump;
    } else if (dump.kind.ends_with("_tensor")) {
        LayerDumps::Call& call = layer.calls[dump.name.substr(dump.name.rfind('_') + 1)];
        (dump.kind == "x_tensor" ? call.input : call.output) = &dump;
    } else if (contains(part, "zero") || part.ends_with("zp")) {
        layer.zeroPoints = contains(part, "input") || contains(part, "output") ? layer.zeroPoints : &dump;
    } else if (contains(part, "scale") || isOneOf(part, {".a", ".scb"})) {
        layer.scales.push_back(&dump);
    } else if (dump.kind == "weights") {
        layer.bias = part == ".bias" ? &dump : layer.bias;
        layer.weight = isOneOf(part, {"", ".weight"}) ? &dump : layer.weight;
    } else if (part.empty() || contains(part, "weight")) {
        layer.codes = &dump;
    }
}

} // namespace

std::map<std::string, LayerDumps> groupByLayer(const Run& run) {
    std::set<std::string_view> names;
    for (const Dump& dump : run.dumps) {
        if (dump.kind == "x_tensor" || (dump.kind == "weights" && !contains(dump.name, "scale")))
            names.insert(dump.layer);
    }
    std::map<std::string, LayerDumps> layers;
    for (const Dump& dump : run.dumps) {
        // A name that goes on past another dot is a submodule's.
        std::string_view name = names.contains(dump.layer) ? dump.layer : layerOf(dump.name, names);
        if (name.empty() || (dump.layer.size() > name.size() && contains(dump.layer.substr(name.size() + 1), ".")))
            name = dump.layer;
        if (!dump.kind.ends_with("input_ids"))
            place(dump, lowercase(dump.name.substr(name.size())), layers[std::string(name)]);
    }
    return layers;
}

} // namespace cairn
