#include "core/frameworks/lora/lora_settings.h"

#include "core/base/display.h"
#include "core/base/secrets.h"
#include "core/base/text.h"
#include "core/document/json_text.h"
#include "core/document/json_value.h"
#include "core/frameworks/registry.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <cmath>

namespace cairn {
namespace {

constexpr std::size_t longestPattern = 2000;

/// The options under which a merge would be wrong, and why.
constexpr auto refusedOptions = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"target_parameters", "it updates parameters whose layout only the model knows"},
    {"layer_replication", "it repeats layers of its base"},
    {"alora_invocation_tokens", "it acts only after certain tokens"},
    {"trainable_token_indices", "it also trains single tokens"},
    {"megatron_config", "its layers are split among ranks"},
});

bool isName(std::string_view pattern) {
    return std::ranges::all_of(pattern, [](char c) { return isLetter(c) || isDigit(c) || c == '_' || c == '.'; });
}

/// Python would take the text "false" for true, and a file that has it was not written by PEFT.
constexpr auto kindsOfOptions = std::to_array<std::pair<std::string_view, Kind>>({
    {"use_rslora", Kind::Bool},
    {"use_dora", Kind::Bool},
    {"fan_in_fan_out", Kind::Bool},
    {"rank_pattern", Kind::Dict},
    {"alpha_pattern", Kind::Dict},
});

bool endsWithName(std::string_view module, std::string_view name) {
    return module == name || (module.ends_with(name) && module[module.size() - name.size() - 1] == '.');
}

std::string shown(Value value) {
    return shortened(maskSecrets(value.kind() == Kind::String ? std::string(value.string()) : jsonText(value)), 500);
}

} // namespace

std::shared_ptr<LoraSettings> LoraSettings::of(const Document& weights, std::string_view component,
                                               const Context& context) {
    if (const Adapter* adapter = allFrameworks().adapterOf(fileName(weights.path))) {
        const std::string path = joinPath(parentPath(weights.path), adapter->settingsFile);
        if (fileInfo(path, context).type == FileType::Regular)
            return std::make_shared<LoraSettings>(readJsonFile(path, context), "");
    }
    const std::string_view embedded = weights.root["__metadata__"]["lora_adapter_metadata"].string();
    if (embedded.empty())
        return nullptr;
    const auto document = std::make_shared<Document>();
    document->path = weights.path;
    document->root = parseJson(embedded, document->arena);
    const bool hasPrefix = document->root["r"].isNone();
    const auto settings = std::make_shared<LoraSettings>(document, hasPrefix ? std::string(component) + '.' : "");
    return (*settings)["r"].isNone() ? nullptr : settings;
}

bool LoraSettings::isOn(std::string_view key) const {
    const Value value = (*this)[key];
    return value.integer().value_or(0) != 0 || !value.string().empty() || !value.items().empty() ||
           !value.entries().empty();
}

void LoraSettings::requireMergeable() const {
    const auto refuse = [&](std::string_view option, std::string_view reason) {
        throw Error(ErrorCode::Unsupported,
                    fmt::format("it cannot be merged, since {} ({} is {})", reason, shortened(option, 100),
                                shown((*this)[option])),
                    document_->path);
    };
    if (!isOneOf(lowercase((*this)["peft_type"].string()), {"lora", ""}))
        refuse("peft_type", "it is another kind of adapter than a LoRA");
    if (!isOneOf(lowercase((*this)["init_lora_weights"].string()),
                 {"", "gaussian", "eva", "orthogonal", "mica", "nora"}))
        refuse("init_lora_weights", "it was trained on a base that its start had altered");
    for (const auto& [option, kind] : kindsOfOptions) {
        if (!(*this)[option].isNone() && (*this)[option].kind() != kind)
            refuse(option, "a setting has a value of the wrong type");
    }
    for (const auto& [option, reason] : refusedOptions) {
        if (isOn(option))
            refuse(option, reason);
    }
    // PEFT gains variants with each release, and names their options like this.
    for (const Entry& entry : document_->root.entries()) {
        if (!entry.key.string().starts_with(prefix_))
            continue;
        const std::string_view option = entry.key.string().substr(prefix_.size());
        const bool isVariant = option.starts_with("use_") || option.ends_with("_config");
        if (isVariant && isOn(option) && !isOneOf(option, {"use_rslora", "use_dora", "eva_config", "runtime_config"}))
            refuse(option, "it is a variant whose arithmetic Cairn does not know");
    }
}

bool LoraSettings::matches(std::string_view pattern, std::string_view module) const try {
    if (pattern.size() > longestPattern || module.size() > longestPattern)
        throw std::regex_error(std::regex_constants::error_space);
    auto found = compiled_.find(pattern);
    // Without backtracking, no pattern from a file can take exponential time.
    constexpr auto syntax = std::regex::ECMAScript | std::regex_constants::__polynomial;
    if (found == compiled_.end())
        found = compiled_.emplace(pattern, std::regex(pattern.begin(), pattern.end(), syntax)).first;
    return std::regex_match(module.begin(), module.end(), found->second);
} catch (const std::regex_error&) {
    throw Error(ErrorCode::Unsupported, "Cairn cannot apply the pattern " + shortened(pattern, 200), document_->path);
}

bool LoraSettings::endsWithPattern(std::string_view pattern, std::string_view module) const {
    // There can be a plain name for every module, and an expression for each pair of them would be slow.
    if (isName(pattern))
        return endsWithName(module, pattern);
    return matches(fmt::format(R"((.*\.)?({}))", pattern), module);
}

double LoraSettings::numberFor(std::string_view module, std::string_view key, std::string_view patternsKey) const {
    const auto patterns = (*this)[patternsKey].entries();
    const auto fitting =
        std::ranges::find_if(patterns, [&](const Entry& entry) { return endsWithPattern(entry.key.string(), module); });
    const Value stated = fitting != patterns.end() ? fitting->value : (*this)[key];
    const std::optional<double> number = jsonNumber(stated);
    if (!number || !std::isfinite(*number))
        throw Error(ErrorCode::Corrupt, fmt::format("its {} is not a number", key), document_->path);
    return *number;
}

double LoraSettings::scaleOf(std::string_view module, std::int64_t rank) const {
    const double stated = numberFor(module, "r", "rank_pattern");
    if (stated != static_cast<double>(rank))
        throw Error(
            ErrorCode::Corrupt,
            fmt::format("it gives {} the rank {}, but the factors have {}", shortened(module, 200), stated, rank),
            document_->path);
    return numberFor(module, "lora_alpha", "alpha_pattern") / (isOn("use_rslora") ? std::sqrt(stated) : stated);
}

bool LoraSettings::targets(std::string_view module) const try {
    if (isOn("exclude_modules") || !(*this)["layers_to_transform"].isNone() || savesCopyOf(std::string(module) + '.'))
        return false;
    const Value targets = (*this)["target_modules"];
    if (targets.kind() == Kind::String)
        return targets.string() == "all-linear" || matches(targets.string(), module);
    return std::ranges::any_of(targets.items(), [&](Value target) { return endsWithName(module, target.string()); });
} catch (const Error&) {
    return false;
}

bool LoraSettings::savesCopyOf(std::string_view tensor) const {
    return std::ranges::any_of((*this)["modules_to_save"].items(),
                               [&](Value name) { return contains(tensor, std::string(name.string()) + '.'); });
}

AdapterSummary LoraSettings::summary() const {
    AdapterSummary summary{.kind = shown((*this)["peft_type"]),
                           .rank = jsonNumber((*this)["r"]),
                           .alpha = jsonNumber((*this)["lora_alpha"])};
    if (isOneOf(summary.kind, {"LORA", "null"}))
        summary.kind = std::string(isOn("use_rslora") ? "rs" : "") + (isOn("use_dora") ? "DoRA" : "LoRA");
    const Value targets = (*this)["target_modules"];
    std::ranges::transform(targets.items(), std::back_inserter(summary.targets), shown);
    if (targets.kind() == Kind::String)
        summary.targets.push_back(shown(targets));
    std::ranges::sort(summary.targets, naturalLess);
    if (isOn("base_model_name_or_path"))
        summary.base = shown((*this)["base_model_name_or_path"]);
    for (const char* key : {"revision", "task_type", "rank_pattern", "alpha_pattern", "modules_to_save"}) {
        if (isOn(key))
            summary.options.push_back({key, shown((*this)[key])});
    }
    return summary;
}

} // namespace cairn
