#include "core/formats/packed/packed_weights.h"

#include "core/base/text.h"
#include "core/document/json_value.h"
#include "core/storage/path.h"

namespace cairn {
namespace {

void fillFrom(Value stated, PackingSettings& settings) {
    if (settings.method.empty())
        settings.method = lowercase(stated["quant_method"].string());
    // AWQ calls its layout a version.
    for (const std::string_view key : {"checkpoint_format", "format", "version"}) {
        if (settings.layout.empty())
            settings.layout = lowercase(stated[key].string());
    }
    if (stated["is_marlin_format"].integer() == 1)
        settings.layout = "marlin";
    for (const Value quantizer : stated["meta"]["quantizer"].items())
        settings.isByGptqModel = settings.isByGptqModel || quantizer.string().starts_with("gptqmodel");
    for (const std::string_view key : {"group_size", "q_group_size"}) {
        if (settings.groupSize == 0)
            settings.groupSize = jsonInteger(stated[key]).value_or(0);
    }
    if (const Value block = stated["weight_block_size"]; settings.blockShape.empty() && block.items().size() == 2)
        settings.blockShape = {jsonInteger(block.at(0)).value_or(0), jsonInteger(block.at(1)).value_or(0)};
}

} // namespace

PackingSettings readPackingSettings(const std::string& weightsPath, const Context& context) {
    PackingSettings settings;
    for (const std::string_view name : {"config.json", "quantize_config.json", "quant_config.json"}) {
        const std::string path = joinPath(parentPath(weightsPath), name);
        if (fileInfo(path, context).type != FileType::Regular)
            continue;
        const DocumentPtr file = readJsonFile(path, context);
        fillFrom(name == "config.json" ? file->root["quantization_config"] : file->root, settings);
    }
    return settings;
}

} // namespace cairn
