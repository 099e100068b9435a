#include "core/ops/quant/layer_dumps.h"

#include "core/base/text.h"

#include <algorithm>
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

/// "fc.weight_" of "fc.weight_scale" and of "fc.weight_zero_point".
std::string ownerOf(const Dump& dump) {
    std::string name = lowercase(dump.name);
    for (const std::string_view word : {"scale", "zero", "zp"}) {
        if (const std::size_t at = name.rfind(word); at != std::string::npos)
            return name.substr(0, at);
    }
    return name;
}

void place(const Dump& dump, const std::string& part, LayerDumps& layer) {
    if (dump.kind == "act_range") {
        if (!contains(part, "out"))
            layer.range = &dump;
    } else if (dump.kind.ends_with("_tensor")) {
        LayerDumps::Call& call = layer.calls[dump.name.substr(dump.name.rfind('_') + 1)];
        if (dump.kind == "x_tensor")
            call.input = &dump;
        else
            call.output = &dump;
    } else if (contains(part, "zero") || part.ends_with("zp")) {
        layer.zeroPoints.push_back(&dump);
    } else if (contains(part, "scale") || (part.ends_with("absmax") && dump.kind == "generate_weights") ||
               isOneOf(part, {".a", ".scb"})) {
        layer.scales.push_back(&dump);
    } else if (dump.kind == "weights") {
        if (part == ".bias")
            layer.bias = &dump;
        else if (isOneOf(part, {"", ".weight"}))
            layer.weight = &dump;
    } else if (part.empty() || contains(part, "weight")) {
        // Libraries keep the likes of weight_shape and weight_format beside the codes.
        const bool isExact = isOneOf(part, {"", ".weight", ".qweight"});
        if (isExact || layer.codes == nullptr || layer.codes->shape.size() < dump.shape.size())
            layer.codes = &dump;
    }
}

} // namespace

const Dump* LayerDumps::zeroPointsOf(const Dump& scale) const {
    const Dump* unclaimed = nullptr;
    for (const Dump* points : zeroPoints) {
        const std::string owner = ownerOf(*points);
        if (owner == ownerOf(scale))
            return points;
        const std::string_view leaf = std::string_view(owner).substr(owner.rfind('.') + 1);
        if (!contains(leaf, "input") && !contains(leaf, "output") &&
            std::ranges::none_of(scales, [&](const Dump* other) { return ownerOf(*other) == owner; }))
            unclaimed = points;
    }
    return unclaimed;
}

std::map<std::string, LayerDumps> groupByLayer(const Run& run) {
    std::set<std::string_view> names;
    for (const Dump& dump : run.dumps) {
        if (dump.kind == "x_tensor" || (dump.kind == "weights" && !contains(dump.name, "scale")))
            names.insert(dump.layer);
    }
    std::map<std::string, LayerDumps> layers;
    for (const Dump& dump : run.dumps) {
        // A name that goes on past another dot is a submodule's, unless bitsandbytes put the scales below the weight.
        std::string_view name = names.contains(dump.layer) ? dump.layer : layerOf(dump.name, names);
        const std::string rest = dump.layer.substr(std::min(name.size() + 1, dump.layer.size()));
        if (name.empty() || (contains(rest, ".") && rest != "weight.absmax"))
            name = dump.layer;
        if (!dump.kind.ends_with("input_ids"))
            place(dump, lowercase(dump.name.substr(name.size())), layers[std::string(name)]);
    }
    return layers;
}

} // namespace cairn
