#include "core/formats/tensorflow/object_graph.h"

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/containers/protobuf_view.h"
#include "core/formats/tensorflow/bundle.h"

#include <algorithm>

namespace cairn::bundle {
namespace {

constexpr std::string_view attributesMark = "/.ATTRIBUTES/";
constexpr std::string_view valueSuffix = "/.ATTRIBUTES/VARIABLE_VALUE";
constexpr std::string_view slotMark = "/.OPTIMIZER_SLOT/";
constexpr std::string_view trainedEdge = "_trainable_variables";
constexpr std::size_t longestPath = 1024;

struct Edge {
    std::uint64_t target = 0;
    std::string_view name;
};

struct Object {
    std::vector<Edge> children;
    std::string_view key;     ///< Of its value, where it is a variable.
    std::string_view ownName; ///< Such as "dense/kernel".
    bool hasSlots = false;
    std::optional<std::string> path; ///< Set where the root reaches it without passing an optimizer.
    bool isOptimizerState = false;
};

std::string_view textIn(std::string_view message, std::uint64_t number) {
    ProtoView view(message);
    while (const auto field = view.next()) {
        if (field->is(number))
            return field->bytes;
    }
    return {};
}

Edge parseEdge(std::string_view message) {
    Edge edge{0, textIn(message, 2)};
    ProtoView view(message);
    while (const auto field = view.next()) {
        if (field->is(1, WireType::Varint))
            edge.target = field->value;
    }
    return edge;
}

Object parseObject(std::string_view message) {
    Object object;
    ProtoView view(message);
    while (const auto field = view.next()) {
        if (field->is(1))
            object.children.push_back(parseEdge(field->bytes));
        object.hasSlots = object.hasSlots || field->is(3);
        if (field->is(2) && textIn(field->bytes, 3).ends_with(valueSuffix)) {
            object.ownName = textIn(field->bytes, 2);
            object.key = textIn(field->bytes, 3);
        }
    }
    return object;
}

std::vector<Object> parseGraph(std::string_view graph) {
    std::vector<Object> objects;
    ProtoView view(graph);
    while (const auto field = view.next()) {
        if (objects.size() == limits::tensors)
            limits::throwTooManyObjects();
        if (field->is(1))
            objects.push_back(parseObject(field->bytes));
    }
    for (Object& object : objects)
        std::erase_if(object.children, [&](const Edge& edge) { return edge.target >= objects.size(); });
    return objects;
}

bool isCounter(std::string_view name) {
    return isOneOf(name, {"iter", "iterations", "_iterations"});
}

/// The user names the edge, so an optimizer is told by what it holds.
bool isOptimizer(const Object& object) {
    const auto has = [&](const auto& isWanted) { return std::ranges::any_of(object.children, isWanted, &Edge::name); };
    const auto isOptimizersOwn = [](std::string_view name) {
        return isOneOf(name, {"learning_rate", "_learning_rate", "decay", "_variables", trainedEdge});
    };
    return object.hasSlots || (has(isCounter) && has(isOptimizersOwn));
}

/// Gives each object its shortest path that passes no optimizer, and then marks what only optimizers lead to.
void findPaths(std::vector<Object>& objects) {
    std::vector<std::size_t> reached{0};
    std::vector<std::size_t> owned;
    objects.front().path = "";
    for (std::size_t next = 0; next < reached.size(); ++next) {
        const std::string above = objects[reached[next]].path.value_or("");
        for (const Edge& edge : objects[reached[next]].children) {
            Object& child = objects[edge.target];
            if (child.path || child.isOptimizerState || above.size() + edge.name.size() > longestPath)
                continue;
            child.isOptimizerState = edge.name == "optimizer" || isOptimizer(child);
            if (!child.isOptimizerState)
                child.path = (above.empty() ? "" : above + '/').append(edge.name);
            (child.isOptimizerState ? owned : reached).push_back(edge.target);
        }
    }
    for (std::size_t next = 0; next < owned.size(); ++next) {
        for (const Edge& edge : objects[owned[next]].children) {
            Object& child = objects[edge.target];
            if (child.path || child.isOptimizerState || edge.name == trainedEdge)
                continue;
            child.isOptimizerState = true;
            owned.push_back(edge.target);
        }
    }
}

/// Whether a part of a path is one that Keras made up, and that gives only a position.
bool isAnonymous(std::string_view part) {
    return part.starts_with("layer_with_weights-") || part.starts_with("layer-") ||
           isOneOf(part, {"_operations", "_operations_by_depth", "_layers", "_functional", "_variables", "variables",
                          "trainable_variables", trainedEdge, "_all_variables"});
}

std::string withDots(std::string_view path) {
    std::string name(path);
    std::ranges::replace(name, '/', '.');
    return name;
}

std::string asOptimizers(const std::string& name) {
    return name.starts_with(optimizerPrefix) ? name : std::string(optimizerPrefix) + name;
}

/// The user's part of the path, and then the variable's own name in place of the positions. Empty where that says less.
std::string spokenName(const Object& variable, std::string_view path) {
    const std::vector<std::string_view> parts = split(path, '/');
    const auto position = std::ranges::find_if(parts, isAnonymous);
    if (position == parts.end() || !contains(variable.ownName, "/"))
        return {};
    std::string name;
    for (const std::string_view part : std::span(parts.begin(), position))
        name.append(part) += '.';
    // An optimizer's variables all start with its name.
    return name + withDots(variable.ownName.substr(variable.isOptimizerState ? variable.ownName.find('/') + 1 : 0));
}

/// Keras 3 has properties such as `kernel` for attributes such as `_kernel`.
std::string plainName(std::string_view path) {
    std::string name = withDots(path);
    const std::size_t leaf = name.rfind('.') + 1;
    return name.compare(leaf, 1, "_") == 0 ? name.erase(leaf, 1) : name;
}

struct Naming {
    std::string spoken;
    std::string plain;
};

std::string_view storedPathOf(const Object& variable) {
    return variable.key.substr(0, variable.key.size() - std::min(variable.key.size(), valueSuffix.size()));
}

/// The path of the only optimizer that counts its steps, with a slash after it. Empty where there are several.
std::string_view loneOptimizerIn(const std::vector<Object>& objects) {
    std::vector<std::string_view> paths;
    for (const Object& object : objects) {
        const std::string_view path = storedPathOf(object);
        if (const std::size_t leaf = path.rfind('/') + 1; object.isOptimizerState && isCounter(path.substr(leaf)))
            paths.push_back(path.substr(0, leaf));
    }
    return paths.size() == 1 ? paths.front() : "";
}

Naming nameVariable(const Object& variable, std::string_view loneOptimizer) {
    std::string_view stored = storedPathOf(variable);
    if (variable.path)
        return {spokenName(variable, *variable.path), plainName(*variable.path)};
    if (!variable.isOptimizerState)
        return {contains(stored, trainedEdge) ? withDots(variable.ownName) : "", nameByKey(variable.key)};
    if (stored.starts_with(loneOptimizer))
        stored.remove_prefix(loneOptimizer.size());
    const std::size_t leaf = stored.rfind('/') + 1;
    if (isCounter(stored.substr(leaf)))
        return {"", asOptimizers(withDots(stored.substr(0, leaf)) + "iteration")};
    const std::string spoken = spokenName(variable, stored);
    return {spoken.empty() ? "" : asOptimizers(spoken), asOptimizers(plainName(stored))};
}

} // namespace

NamesByKey nameByObjectGraph(std::string_view graph) {
    std::vector<Object> objects = parseGraph(graph);
    if (objects.empty())
        return {};
    findPaths(objects);
    const std::string_view loneOptimizer = loneOptimizerIn(objects);
    std::map<std::string_view, Naming> namings;
    std::map<std::string, int> uses;
    for (const Object& object : objects) {
        if (!object.key.empty() && object.key.size() <= longestPath)
            ++uses[(namings[object.key] = nameVariable(object, loneOptimizer)).spoken];
    }
    NamesByKey names;
    for (const auto& [key, naming] : namings)
        names.emplace(key, naming.spoken.empty() || uses[naming.spoken] > 1 ? naming.plain : naming.spoken);
    // A slot is named after its variable, as in "optimizer.dense.kernel.m".
    for (auto& [key, name] : names) {
        const std::size_t slot = key.find(slotMark);
        const auto owner =
            slot != std::string::npos ? names.find(key.substr(0, slot).append(valueSuffix)) : names.end();
        if (owner != names.end())
            name = asOptimizers(owner->second + '.' + name.substr(name.rfind('.') + 1));
    }
    return names;
}

std::string nameByKey(std::string_view key) {
    const std::size_t attributes = key.find(attributesMark);
    if (attributes == std::string_view::npos)
        return withDots(key);
    const std::string_view path = key.substr(0, attributes);
    std::string name = withDots(path);
    if (const std::size_t slot = path.find(slotMark); slot != std::string_view::npos)
        name = asOptimizers(withDots(path.substr(0, slot)) + withDots(path.substr(path.rfind('/'))));
    else if (const std::size_t trained = path.find(trainedEdge); trained != std::string_view::npos)
        name = withDots(path.substr(trained + 1));
    return key.ends_with(valueSuffix) ? name : name + '.' + withDots(key.substr(attributes + attributesMark.size()));
}

} // namespace cairn::bundle
