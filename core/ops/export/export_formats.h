/// The formats that an export can be asked for, and which one a name or an output's suffix asks for.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cairn {

struct Format;

/// These two are no kinds of file, but whatever the model's own library loads.
constexpr std::string_view hubFormat = "hub";
constexpr std::string_view nativeFormat = "native";

/// What a front end needs to offer a format.
struct ExportFormat {
    std::string name; ///< For `ExportOptions::format`.
    std::string label;
    std::string suffix; ///< The usual one. Empty where there is none.
    bool holdsOneTensor = false;
    bool canShard = false;
    bool needsGraph = false; ///< It is written only as a copy of an existing file, and so not asked for by name.
};

/// In the order of a menu. The first is the default.
std::vector<ExportFormat> exportFormats();
/// The name of the format that an output's suffix stands for, or "".
std::string formatNamedBy(const std::string& output);
/// "MindIR, ONNX or TorchScript"
std::string graphFormatLabels();
/// "safetensors and PyTorch"
std::string shardedFormatLabels();

/// By its name, or else by the output's suffix, or else the default where the output is a folder. Throws where that is
/// no format, or one that needs a graph.
const Format& formatToWrite(std::string_view name, const std::string& output, bool isFolder);
/// Throws where the name, or else the suffix, is that of a format which cannot be written even with a graph.
void requireWritableFormat(std::string_view name, const std::string& output);

} // namespace cairn
