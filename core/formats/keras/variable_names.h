/// Giving datasets the names by which Keras's users know the variables, such as "encoder.dense.kernel".
#pragma once

#include "core/base/text.h"
#include "core/hdf5/listing.h"

namespace cairn::keras {

struct NaturalOrder {
    bool operator()(const std::string& a, const std::string& b) const {
        return naturalLess(a, b) || (!naturalLess(b, a) && a < b);
    }
};

/// The nodes of a file, or of all shards, by their paths with forward slashes.
using Nodes = std::map<std::string, const hdf5::Node*, NaturalOrder>;

struct Variable {
    std::string name;
    std::string path;
};

/// The attribute's first text, or "".
std::string_view textOf(const Nodes& nodes, const std::string& path, const std::string& attribute);

/// Whether the datasets lie in groups called "vars", under the classes and positions of their layers.
bool hasVarsLayout(const Nodes& nodes);
/// The datasets in those groups, with the optimizer's last. Unless `isWhole`, some of a layer's may be missing.
std::vector<Variable> nameVars(const Nodes& nodes, bool isWhole);

/// Whether attributes list the layers and their weights, as in a legacy file.
bool hasLegacyLayout(const Nodes& nodes);
/// Those that the attributes list, in the model's order. A damaged file may lack their datasets.
std::vector<Variable> nameLegacyWeights(const Nodes& nodes);

/// With dots for slashes. A layer that is called like one of the prefixes in keras.h gets "model." before it.
std::string modelName(std::string path);
std::string withDots(std::string path);

} // namespace cairn::keras
