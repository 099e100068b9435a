/// The names in legacy files, whose attributes list the layers and their weights.
#include "core/formats/keras/keras.h"
#include "core/formats/keras/variable_names.h"
#include "core/storage/path.h"

namespace cairn::keras {
namespace {

constexpr const char* wholeModelGroup = "model_weights";
constexpr const char* optimizerGroup = "optimizer_weights";

std::string below(const std::string& group, const std::string& name) {
    return group.empty() ? name : group + '/' + name;
}

/// A list that is too long for one attribute goes on in "layer_names0", "layer_names1" and so on.
std::vector<std::string> listOf(const Nodes& nodes, const std::string& path, const std::string& attribute) {
    const auto node = nodes.find(path);
    if (node == nodes.end())
        return {};
    const auto& attributes = node->second->attributes;
    if (const auto whole = attributes.find(attribute); whole != attributes.end())
        return whole->second;
    std::vector<std::string> joined;
    for (int number = 0; attributes.contains(attribute + std::to_string(number)); ++number)
        std::ranges::copy(attributes.at(attribute + std::to_string(number)), std::back_inserter(joined));
    return joined;
}

std::string weightsGroupOf(const Nodes& nodes) {
    return nodes.contains(wholeModelGroup) ? wholeModelGroup : "";
}

/// TensorFlow ends a variable's name with ":0".
std::string withoutOutput(const std::string& name) {
    return name.ends_with(":0") ? name.substr(0, name.size() - 2) : name;
}

/// A weight's own name may repeat its layer's: as "sequential/dense/kernel", "dense_2/kernel" or "dense_W".
std::string withinLayer(const std::string& weight, const std::string& layer) {
    if (const std::size_t at = ('/' + weight).find('/' + layer + '/'); at != std::string::npos)
        return weight.substr(at + layer.size() + 1);
    if (!weight.starts_with(layer + '_'))
        return weight;
    std::string rest = weight.substr(layer.size() + 1);
    const std::size_t slash = rest.find('/');
    if (slash == std::string::npos)
        return rest;
    return parseInteger(rest.substr(0, slash)) ? rest.substr(slash + 1) : weight;
}

/// The first parts of these names, such as "training/Adam", are the same for all.
std::string optimizerName(const std::string& weight) {
    const std::string_view inner = std::string_view(weight).substr(weight.starts_with("training/") ? 9 : 0);
    const bool isCounter = isOneOf(fileName(weight), {"iter", "iteration", "iterations"});
    return std::string(optimizerPrefix) +
           (isCounter ? "iteration" : withDots(std::string(inner.substr(inner.find('/') + 1))));
}

} // namespace

bool hasLegacyLayout(const Nodes& nodes) {
    const auto group = nodes.find(weightsGroupOf(nodes));
    return group != nodes.end() &&
           (group->second->attributes.contains("layer_names") || group->second->attributes.contains("layer_names0"));
}

std::vector<Variable> nameLegacyWeights(const Nodes& nodes) {
    const std::string top = weightsGroupOf(nodes);
    std::vector<Variable> variables;
    const auto addAll = [&](const std::string& group, const auto& nameOf) {
        if (!nodes.contains(group))
            variables.push_back({group, group});
        for (const std::string& weight : listOf(nodes, group, "weight_names"))
            variables.push_back({nameOf(withoutOutput(weight)), below(group, weight)});
        if (variables.size() > limits::tensors)
            limits::throwTooManyObjects();
    };
    for (const std::string& layer : listOf(nodes, top, "layer_names")) {
        addAll(below(top, layer),
               [&](const std::string& weight) { return modelName(layer + '/' + withinLayer(weight, layer)); });
    }
    if (const std::string own = below(top, "top_level_model_weights"); nodes.contains(own))
        addAll(own, modelName);
    if (nodes.contains(optimizerGroup))
        addAll(optimizerGroup, optimizerName);
    return variables;
}

} // namespace cairn::keras
