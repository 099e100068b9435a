/// The names in files whose paths give only classes and positions, as "layers/dense_1/vars/0" does.
#include "core/formats/keras/variable_names.h"

#include "core/formats/format.h"
#include "core/formats/keras/keras.h"

#include <utility>

namespace cairn::keras {
namespace {

/// The variables that a built-in class saves, in their order. An empty name is one that its settings decide.
struct ClassVariables {
    std::string_view pattern;
    WordList names;
    bool mayBeCutShort = false; ///< What is left of a fuller layer in a damaged file looks the same.
};

constexpr std::array knownClasses{
    ClassVariables{"separable_conv?d", {"depthwise_kernel", "pointwise_kernel", "bias"}},
    ClassVariables{"separable_conv?d", {"depthwise_kernel", "pointwise_kernel"}},
    ClassVariables{"conv?d", {"kernel", "bias"}},
    ClassVariables{"conv?d", {"kernel"}},
    ClassVariables{"conv?d_transpose", {"kernel", "bias"}},
    ClassVariables{"conv?d_transpose", {"kernel"}},
    ClassVariables{"depthwise_conv?d", {"kernel", "bias"}},
    ClassVariables{"depthwise_conv?d", {"kernel"}},
    ClassVariables{"*dense", {"kernel", "bias"}},
    ClassVariables{"*dense", {"kernel"}},
    ClassVariables{"embedding", {"embeddings"}},
    ClassVariables{"*cell", {"kernel", "recurrent_kernel", "bias"}},
    ClassVariables{"*cell", {"kernel", "recurrent_kernel"}},
    ClassVariables{"batch_normalization", {"gamma", "beta", "moving_mean", "moving_variance"}},
    ClassVariables{"batch_normalization", {"", "moving_mean", "moving_variance"}, true},
    ClassVariables{"batch_normalization", {"moving_mean", "moving_variance"}, true},
    ClassVariables{"layer_normalization", {"gamma", "beta"}},
    ClassVariables{"group_normalization", {"gamma", "beta"}},
    ClassVariables{"rms_normalization", {"scale"}},
    ClassVariables{"normalization", {"mean", "variance", "count"}},
    ClassVariables{"p_re_lu", {"alpha"}},
};

using Members = std::vector<std::pair<std::string, const hdf5::Dataset*>>;

std::string varsOf(const std::string& owner) {
    return owner.empty() ? "vars" : owner + "/vars";
}

/// "dense" for "dense_12".
std::string_view withoutNumber(std::string_view name) {
    const std::size_t mark = name.rfind('_');
    return mark != std::string_view::npos && parseInteger(name.substr(mark + 1)) ? name.substr(0, mark) : name;
}

/// A class of the user's may have the name of a built-in one, and a quantized layer has further variables.
bool fits(const WordList& names, const Members& members) {
    if (names.end() - names.begin() != std::ssize(members))
        return false;
    const std::size_t firstRank = members.front().second->shape.size();
    for (std::size_t i = 0; i < members.size(); ++i) {
        const std::string_view name = names.begin()[i];
        const auto& [key, dataset] = members[i];
        const bool isMatrix = name.ends_with("kernel") || name == "embeddings";
        if (key != std::to_string(i) || (contains(dataset->type, "int") && name != "count") ||
            (isMatrix && dataset->shape.size() < 2))
            return false;
        // Only a recurrent cell has a bias with as many axes as its kernel.
        if (name == "bias" && i == 1 && dataset->shape.size() >= firstRank)
            return false;
    }
    return true;
}

/// A layer in a list lies under its class. Any other shows that by its default name, or by its attribute's.
WordList namesInLayer(const Nodes& nodes, const std::string& owner, const Members& members, bool isWhole) {
    const std::string_view group = std::string_view(owner).substr(owner.rfind('/') + 1);
    for (const std::string_view hint : {group, textOf(nodes, varsOf(owner), "name")}) {
        for (const ClassVariables& known : knownClasses) {
            if ((isWhole || !known.mayBeCutShort) && matchesGlob(std::string(known.pattern), withoutNumber(hint)) &&
                fits(known.names, members))
                return known.names;
        }
    }
    return {};
}

/// An optimizer that follows a schedule saves no learning rate, so that its slots come second.
WordList namesInOptimizer(const Members& members) {
    const auto isScalar = [&](std::size_t i, std::string_view type) {
        return i < members.size() && members[i].first == std::to_string(i) && members[i].second->shape.empty() &&
               contains(members[i].second->type, type);
    };
    if (!isScalar(0, "int"))
        return {};
    return isScalar(1, "float") ? WordList{"iteration", "learning_rate"} : WordList{"iteration"};
}

/// The names of the layers that lead to this one, each followed by a slash. Older files have only the groups.
std::string layerPathOf(const Nodes& nodes, const std::string& owner) {
    const bool hasNames = !textOf(nodes, varsOf(owner), "name").empty();
    std::string path;
    std::string reached;
    for (const std::string_view group : split(owner, '/')) {
        reached += reached.empty() ? std::string(group) : '/' + std::string(group);
        const std::string_view name = textOf(nodes, varsOf(reached), "name");
        const bool isList =
            hasNames ? !nodes.contains(varsOf(reached)) : isOneOf(group, {"layers", "_layer_checkpoint_dependencies"});
        if (!group.empty() && !isList)
            path.append(name.empty() ? group : name) += '/';
    }
    return path;
}

/// A model that trains several networks has attributes such as "d_optimizer".
bool isOfOptimizer(const Nodes& nodes, const std::string& owner, const Members& members) {
    if (owner == "optimizer" || owner.starts_with("optimizer/"))
        return true;
    const std::string_view name = withoutNumber(textOf(nodes, varsOf(owner), "name"));
    const bool isNamed = contains(lowercase(owner), "optim") ||
                         isOneOf(lowercase(name), {"adam", "adamw", "adam_w", "sgd", "rmsprop", "adagrad", "adadelta",
                                                   "adamax", "nadam", "lion", "lamb", "adafactor", "ftrl", "muon"});
    return isNamed && !namesInOptimizer(members).first().empty();
}

/// Older files have the running totals of the model's metrics.
bool isOfMetric(const std::string& owner) {
    return std::ranges::any_of(split(owner, '/'), [](std::string_view group) {
        return isOneOf(group, {"metrics", "_metrics", "_compile_metrics"});
    });
}

void addVariables(const Nodes& nodes, const std::string& owner, const Members& members, bool isWhole,
                  std::vector<Variable>& out) {
    const bool isOptimizer = isOfOptimizer(nodes, owner, members);
    const WordList names = isOptimizer ? namesInOptimizer(members) : namesInLayer(nodes, owner, members, isWhole);
    const std::string layers = layerPathOf(nodes, owner);
    const auto nameOf = [&](const std::string& leaf) {
        if (!isOptimizer)
            return isOfMetric(owner) ? std::string(metricsPrefix) + withDots(layers + leaf) : modelName(layers + leaf);
        const std::string inner = withDots(owner + '/' + leaf);
        return inner.starts_with(optimizerPrefix) ? inner : std::string(optimizerPrefix) + inner;
    };
    for (std::size_t i = 0; i < members.size(); ++i) {
        const bool isKnown = std::cmp_less(i, names.end() - names.begin()) && !names.begin()[i].empty();
        const std::string& key = members[i].first;
        out.push_back({nameOf(isKnown ? std::string(names.begin()[i]) : key), varsOf(owner) + '/' + key});
    }
}

} // namespace

std::string_view textOf(const Nodes& nodes, const std::string& path, const std::string& attribute) {
    const auto node = nodes.find(path);
    if (node == nodes.end())
        return {};
    const auto texts = node->second->attributes.find(attribute);
    return texts == node->second->attributes.end() || texts->second.empty() ? std::string_view()
                                                                            : texts->second.front();
}

bool hasVarsLayout(const Nodes& nodes) {
    return std::ranges::any_of(nodes, [](const auto& node) {
        const std::vector<std::string_view> groups = split(node.first, '/');
        return !node.second->isGroup && groups.size() > 1 && groups[groups.size() - 2] == "vars" &&
               parseInteger(groups.back());
    });
}

std::vector<Variable> nameVars(const Nodes& nodes, bool isWhole) {
    constexpr std::string_view mark = "/vars/";
    std::map<std::string, Members, NaturalOrder> byOwner;
    for (const auto& [path, node] : nodes) {
        const std::string rooted = '/' + path;
        if (const std::size_t at = rooted.rfind(mark); !node->isGroup && at != std::string::npos)
            byOwner[path.substr(0, at == 0 ? 0 : at - 1)].emplace_back(rooted.substr(at + mark.size()), &node->dataset);
    }
    std::vector<Variable> variables;
    for (const auto& [owner, members] : byOwner)
        addVariables(nodes, owner, members, isWhole, variables);
    std::ranges::stable_sort(variables, {}, [](const Variable& one) { return one.name.starts_with(optimizerPrefix); });
    return variables;
}

std::string withDots(std::string path) {
    std::ranges::replace(path, '/', '.');
    return path;
}

std::string modelName(std::string path) {
    const std::string name = withDots(std::move(path));
    const bool isTaken = name.starts_with(optimizerPrefix) || name.starts_with(metricsPrefix) ||
                         name.starts_with(extraPrefix) || name.starts_with("__");
    return isTaken ? "model." + name : name;
}

} // namespace cairn::keras
