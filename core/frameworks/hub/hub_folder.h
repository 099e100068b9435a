/// The files of a folder that `from_pretrained` loads, and where a checkpoint keeps them.
#pragma once

#include "core/runs/checkpoint.h"

#include <span>

namespace cairn {

enum class HubFile : std::uint8_t {
    None, ///< No loader reads it.
    Weights,
    Configuration,
    AdapterSettings,
    Vocabulary,        ///< A tokenizer cannot be without one, unless it works on bytes.
    TokenizerSettings, ///< These belong to the vocabulary beside them.
    Template,
    Settings, ///< Of generation, or of a processor.
    Index,    ///< Lists the modules or the components that lie in subfolders.
    Code,
    Licence,
    Card,
};

/// Of a file or a subfolder at the top of a model's folder.
HubFile hubFileNamed(std::string_view name);

/// The folder whose configuration describes the weights that lie in `weightsFolder`, or "".
std::string findConfigurationFolder(const std::string& weightsFolder, const Checkpoint& checkpoint,
                                    const Context& context);
/// The subfolders of a model's modules or components. Nothing for a folder without an index.
std::optional<std::vector<std::string>> listedSubfolders(const std::string& folder, const Context& context);
/// "unet" for "unet_ema", as the average of a component takes its place.
std::string componentNamed(std::string_view folder);

} // namespace cairn
