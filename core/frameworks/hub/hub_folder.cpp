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
        {HubFile::Vocabulary,
         {"tokenizer.json", "tokenizer*.model", "tokenizer.model.v#", "vocab.json", "vocab.txt", "vocab-src.json",
          "vocab-tgt.json", "spiece.model", "sentencepiece*.model", "spm*.model", "*.spm", "*.tiktoken",
          "tiktoken.model", "tekken.json", "*.tokenizer"}},
        {HubFile::TokenizerSettings,
         {"*tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "merges.txt", "entity_vocab.json",
          "target_vocab.json", "bpe.codes", "dict.txt", "normalizer.json", "emoji.json"}},
        {HubFile::Template, {"chat_template.jinja", "chat_template.json", "additional_chat_templates"}},
        {HubFile::Settings,
         {"generation_config.json", "*preprocessor_config.json", "processor_config.json", "quantize_config.json",
          "scheduler_config.json"}},
        {HubFile::Index,
         {"model_index.json", "modules.json", "config_sentence_transformers.json", "sentence_*_config.json",
          "router_config.json", "cnn_config.json", "lstm_config.json", "wordembedding_config.json"}},
        {HubFile::Licence,
         {"LICENSE", "LICENSE.txt", "LICENSE.md", "LICENCE", "NOTICE", "NOTICE.txt", "NOTICE.md", "USE_POLICY.md"}},
        {HubFile::Card, {"README.md"}},
    };
    return known;
}

bool holdsConfiguration(const std::string& folder, const Context& context) {
    return fileInfo(folder, context).type == FileType::Folder && ModelConfiguration(folder, context).describesModel();
}

/// A router of sentence-transformers keeps the modules of its routes in folders such as "query_0_Transformer".
void addRoutes(const std::string& folder, const std::string& router, std::vector<std::string>& names,
               const Context& context) {
    if (!router.empty() && !staysInside(router))
        return;
    for (const FolderEntry& entry : entriesOrNone(joinPath(folder, router), context)) {
        if (entry.type == FileType::Folder && !entry.isLink && fitsPattern(entry.name, "*_#_*"))
            names.push_back(joinPath(router, entry.name));
    }
}

} // namespace

HubFile hubFileNamed(std::string_view name) {
    for (const auto& [kind, patterns] : knownFiles()) {
        if (fitsAny(name, patterns))
            return kind;
    }
    const bool isWeights = name.ends_with(".safetensors.index.json") || name.ends_with(".bin.index.json") ||
                           allFrameworks().roleOf(name) == FileRole::Weights;
    return isWeights ? HubFile::Weights : HubFile::None;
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
        for (const std::string& parent : std::vector(names))
            addRoutes(folder, parent, names, context);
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
