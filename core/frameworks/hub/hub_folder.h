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
    Tokenizer, ///< These belong together, so all of them come from one folder.
    Template,
    Settings, ///< Of generation, or of a processor.
    Index,    ///< Lists the modules or the components that lie in subfolders.
    Code,
    Licence,
    Card,
};

/// Of a file or a subfolder at the top of a model's folder.
HubFile hubFileNamed(std::string_view name);
/// Whether a file is small settings that can name code, or is code that can import more.
bool mayNameCode(std::string_view name);
/// Whether the text of such a file brings in the Python file of this name.
bool namesCode(std::string_view text, std::string_view codeFile);

/// The folder whose configuration describes the weights that lie in `weightsFolder`, or "".
std::string findConfigurationFolder(const std::string& weightsFolder, const Checkpoint& checkpoint,
                                    const Context& context);
/// The subfolders that a model's index lists. Nothing for a folder without an index.
std::optional<std::vector<std::string>> listedSubfolders(const std::string& folder, const Context& context);
/// "unet" for "unet_ema", as the average of a component takes its place.
std::string componentNamed(std::string_view folder);

} // namespace cairn
