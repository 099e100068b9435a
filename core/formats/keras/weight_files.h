/// Making one document of the HDF5 files that hold a model's weights.
#pragma once

#include "core/formats/format.h"

namespace cairn::keras {

constexpr std::string_view hdf5Signature = "\x89HDF\r\n\x1A\n";

struct WeightFile {
    const Storage* bytes;
    std::string name; ///< Of a shard or a zip's member. Empty for the document's own file.
};

/// Gives the root. Unless `isSurelyKeras`, a file without the marks of Keras is refused as no checkpoint.
Value readWeightFiles(const FormatInput& input, std::span<const WeightFile> files, bool isSurelyKeras);
/// Adds the settings that a JSON text holds under `key`, unless it cannot be parsed.
void addSettings(Value root, std::string_view key, std::string_view json, Arena& arena);

/// A `.keras` file, which is a zip of the weights and the model's settings.
bool startsLikeArchive(const Sample& sample);
Value readArchive(const FormatInput& input);

} // namespace cairn::keras
