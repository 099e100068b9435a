/// Naming a bundle's variables after the objects that own them.
#pragma once

#include <map>
#include <string>

namespace cairn::bundle {

constexpr std::string_view objectGraphKey = "_CHECKPOINTABLE_OBJECT_GRAPH";

using NamesByKey = std::map<std::string, std::string, std::less<>>;

/// A key is the shortest path to its variable, which for the weights of Keras 3 leads through their optimizer. The
/// graph has the other paths, and the names that the variables gave themselves.
NamesByKey nameByObjectGraph(std::string_view graph);
/// For a key of which the graph says nothing, as in the bundles of TensorFlow 1.
std::string nameByKey(std::string_view key);

} // namespace cairn::bundle
