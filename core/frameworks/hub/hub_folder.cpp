#include "core/frameworks/hub/hub_folder.h"

#include "core/base/text.h"
#include "core/document/json_value.h"
#include "core/frameworks/hub/model_configuration.h"
#include "core/frameworks/registry.h"
#include "core/runs/scan/folder.h"
#include "core/runs/scan/folder_files.h"
#include "core/storage/path.h"

namespace cairn {
namespace {

/// Only what is known goes out, since a run's other files can hold data or secrets.
const std::vector<std::pair<HubFile, Patterns>>& knownFiles() {
    static const std::vector<std::pair<HubFile, Patterns>> known{
        {HubFile::Configuration, {ModelConfiguration::fileName}},
        {HubFile::AdapterSettings, {"adapter_config.json"}},
        {HubFile::Code, {"*.py"}},
        {HubFile::Tokenizer,
         {"tokenizer.json",    "tokenizer_config.json", "tokenizer*.model*", "special_tokens_map.json",
          "added_tokens.json", "*vocab*.json",          "*vocab*.txt",       "merges.txt",
          "spiece.model",      "sentencepiece*.model",  "spm*.model",        "*.spm",
          "*.tiktoken",        "tiktoken.model",        "tekken.json",       "bpe.codes",
          "dict.txt",          "normalizer.json",       "emoji.json",        "*.tokenizer"}},
        {HubFile::Template, {"chat_template.jinja", "chat_template.json", "additional_chat_templates"}},
        {HubFile::Settings,
         {"generation_config.json", "*preprocessor_config.json", "processor_config.json", "quantize_config.json"}},
        {HubFile::Index,
         {"model_index.json", "modules.json", "config_sentence_transformers.json", "sentence_*_config.json"}},
        {HubFile::Licence, {"LICENSE*", "LICENCE*", "NOTICE*", "USE_POLICY*"}},
        {HubFile::Card, {"README.md"}},
    };
    return known;
}

bool holdsConfiguration(const std::string& folder, const Context& context) {
    return fileInfo(folder, context).type == FileType::Folder && ModelConfiguration(folder, context).describesModel();
}

} // namespace

HubFile hubFileNamed(std::string_view name) {
    for (const auto& [kind, patterns] : knownFiles()) {
        if (fitsAny(name, patterns))
            return kind;
    }
    const bool isWeights = name.ends_with(".index.json") || allFrameworks().roleOf(name) == FileRole::Weights;
    return isWeights ? HubFile::Weights : HubFile::None;
}

bool mayNameCode(std::string_view name) {
    return name.ends_with("config.json") || name.ends_with(".py") || hubFileNamed(name) == HubFile::Index;
}

bool namesCode(std::string_view text, std::string_view codeFile) {
    const std::string module(fileStem(codeFile));
    const std::array mentions{'"' + module + '.', "--" + module + '.', "from ." + module + ' ',
                              "from . import " + module, "import ." + module};
    return std::ranges::any_of(mentions, [&](const std::string& mention) { return contains(text, mention); });
}

std::string findConfigurationFolder(const std::string& weightsFolder, const Checkpoint& checkpoint,
                                    const Context& context) {
    // verl keeps it in a subfolder.
    std::vector<std::string> places{weightsFolder, joinPath(weightsFolder, "huggingface")};
    // These engines save into a subfolder of the checkpoint that they work for.
    const std::string name = realName(weightsFolder, context);
    if (fitsAny(name, Patterns{"global_step#", "pytorch_model", "pytorch_model_fsdp*", "dist_ckpt"}))
        places.insert(places.end(), {parentPath(weightsFolder), joinPath(parentPath(weightsFolder), "huggingface")});
    else if (checkpoint.isFolder && name != "critic")
        places.push_back(checkpoint.path);
    const auto found =
        std::ranges::find_if(places, [&](const std::string& folder) { return holdsConfiguration(folder, context); });
    return found != places.end() ? *found : "";
}

std::optional<std::vector<std::string>> listedSubfolders(const std::string& folder, const Context& context) {
    const auto read = [&](std::string_view name) {
        const std::string path = joinPath(folder, name);
        return fileInfo(path, context).type == FileType::Regular ? readJsonFile(path, context) : nullptr;
    };
    std::vector<std::string> names;
    if (const DocumentPtr modules = read("modules.json")) {
        for (const Value& listed : modules->root.items())
            names.emplace_back(listed["path"].string());
    } else if (const DocumentPtr pipeline = read("model_index.json")) {
        for (const Entry& entry : pipeline->root.entries()) {
            if (!entry.value.at(1).string().empty())
                names.emplace_back(entry.key.string());
        }
    } else {
        return std::nullopt;
    }
    std::erase_if(names, [&](const std::string& name) {
        return name.empty() || name == "." || !staysInside(name) ||
               fileInfo(joinPath(folder, name), context).type != FileType::Folder;
    });
    return names;
}

std::string componentNamed(std::string_view folder) {
    constexpr std::string_view average = "_ema";
    return std::string(folder.ends_with(average) ? folder.substr(0, folder.size() - average.size()) : folder);
}

} // namespace cairn
