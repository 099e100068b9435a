/// TensorStore's OCDBT: a B+tree of keys, whose nodes and values lie in the data files of one or more processes.
#pragma once

#include "core/document/arena.h"
#include "core/formats/orbax/stored_value.h"

#include <functional>
#include <map>

namespace cairn {

constexpr std::string_view ocdbtManifestName = "manifest.ocdbt";

/// Gives the file at a path within the database's folder, or null where there is none.
using FileFinder = std::function<const Storage*(std::string_view path)>;
using OcdbtValues = std::map<std::string, StoredValue, std::less<>>;

/// Every key of the newest version. The manifest and the nodes are read and checked, and any fault in one throws. A
/// value whose file is missing has an empty one.
OcdbtValues readOcdbt(const FileFinder& findFile, Arena& arena, SourceCache& cache);

} // namespace cairn
