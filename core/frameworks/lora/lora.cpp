#include "core/frameworks/lora/lora.h"

#include "core/base/display.h"
#include "core/base/text.h"
#include "core/document/tensor_reader.h"
#include "core/frameworks/lora/lora_settings.h"
#include "core/frameworks/registry.h"
#include "core/runs/contents/models.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <cmath>

namespace cairn {
namespace {

enum class Role : std::uint8_t { Down, Up, Magnitude, Bias, Alpha };

struct Ending {
    std::string_view text;
    Role role;
};

constexpr auto endings = std::to_array<Ending>({
    {".lora_A.weight", Role::Down},
    {".lora_B.weight", Role::Up},
    {".lora_embedding_A", Role::Down},
    {".lora_embedding_B", Role::Up},
    {".lora_down.weight", Role::Down},
    {".lora_up.weight", Role::Up},
    {".lora.down.weight", Role::Down},
    {".lora.up.weight", Role::Up},
    {".lora_linear_layer.down.weight", Role::Down},
    {".lora_linear_layer.up.weight", Role::Up},
    {".lora_magnitude_vector", Role::Magnitude},
    {".lora_magnitude_vector.weight", Role::Magnitude},
    {".lora_B.bias", Role::Bias},
    {".alpha", Role::Alpha},
});

struct Beginning {
    std::string_view text;
    std::string_view component;
};

/// Those that end in an underscore are kohya's.
constexpr auto beginnings = std::to_array<Beginning>({
    {"unet.", "unet"},
    {"transformer.", "transformer"},
    {"text_encoder.", "text_encoder"},
    {"text_encoder_2.", "text_encoder_2"},
    {"lora_unet_", "unet"},
    {"lora_te_", "text_encoder"},
    {"lora_te1_", "text_encoder"},
    {"lora_te2_", "text_encoder_2"},
});

const Ending* endingOf(std::string_view name) {
    const auto* found =
        std::ranges::find_if(endings, [&](const Ending& ending) { return name.ends_with(ending.text); });
    return found != endings.end() ? found : nullptr;
}

Beginning beginningOf(std::string_view name) {
    const auto* found =
        std::ranges::find_if(beginnings, [&](const Beginning& one) { return name.starts_with(one.text); });
    return found != beginnings.end() ? *found : Beginning();
}

bool isPeftFile(const Document& file) {
    return allFrameworks().adapterOf(fileName(file.path)) != nullptr;
}

/// As the model had it before PEFT wrapped it and its layers.
std::string unwrappedName(std::string_view name) {
    constexpr std::string_view wrapper = "base_model.model.";
    std::string result;
    for (const std::string_view key : split(name.substr(name.starts_with(wrapper) ? wrapper.size() : 0), '.')) {
        if (key != "base_layer")
            result += (result.empty() ? "" : ".") + std::string(key);
    }
    return result;
}

class LoraReader {
public:
    LoraReader(const Document& file, const Context& context)
        : file_(file), isPeft_(isPeftFile(file)), cache_(context) {}

    Lora read(const WeightList& weights) {
        if (isPeft_)
            readSettings();
        for (const Weight& weight : weights)
            take(weight);
        if (lora_.updates.empty())
            refuse("it holds no LoRA factors");
        for (LoraUpdate& update : lora_.updates)
            complete(update);
        return std::move(lora_);
    }

private:
    [[noreturn]] void refuse(const std::string& cause) const { throw Error(ErrorCode::Unsupported, cause, file_.path); }

    const std::shared_ptr<LoraSettings>& settingsOf(const std::string& component) {
        const auto [found, isNew] = settings_.try_emplace(component);
        if (isNew)
            found->second = LoraSettings::of(file_, component, cache_.context());
        if (isNew && found->second != nullptr)
            found->second->requireMergeable();
        return found->second;
    }

    void readSettings() {
        const std::shared_ptr<LoraSettings> settings = settingsOf("");
        if (settings == nullptr)
            refuse("adapter_config.json is missing, so the scale of its updates is unknown");
        lora_.base = (*settings)["base_model_name_or_path"].string();
        lora_.revision = (*settings)["revision"].string();
        lora_.task = (*settings)["task_type"].string();
        lora_.modelClass = (*settings)["auto_mapping"]["base_model_class"].string();
        lora_.isTransposed = settings->isOn("fan_in_fan_out");
        lora_.targets = [settings](std::string_view module) { return settings->targets(module); };
    }

    void take(const Weight& weight) {
        const Ending* ending = endingOf(weight.name);
        if (ending == nullptr || (isPeft_ && ending->role == Role::Alpha))
            return takeWhole(weight);
        const Beginning beginning = isPeft_ ? Beginning() : beginningOf(weight.name);
        const std::string_view stem = std::string_view(weight.name).substr(0, weight.name.size() - ending->text.size());
        const auto [place, isNew] = places_.try_emplace(std::string(stem), lora_.updates.size());
        if (isNew)
            lora_.updates.push_back({std::string(beginning.component),
                                     unwrappedName(stem.substr(std::min(beginning.text.size(), stem.size())))});
        LoraUpdate& update = lora_.updates[place->second];
        lora_.hasFlatNames = lora_.hasFlatNames || beginning.text.ends_with('_');
        update.isEmbedding = update.isEmbedding || contains(ending->text, "embedding");
        const std::array slots{&update.down, &update.up, &update.magnitude, &update.bias,
                               &alphas_[update.component + update.module]};
        *slots.at(static_cast<std::size_t>(ending->role)) = weight.tensor;
    }

    void takeWhole(const Weight& weight) {
        if (!isPeft_ || contains(weight.name, "lora_") || contains(weight.name, "token_adapter"))
            refuse("it cannot be merged, since Cairn does not know what " + shortened(weight.name, 200) + " does");
        const std::string name = unwrappedName(weight.name);
        lora_.replacements.push_back({name, weight.tensor, settingsOf("")->savesCopyOf(name)});
    }

    void complete(LoraUpdate& update) {
        const std::string module = shortened(update.module, 200);
        if (update.down == nullptr || update.up == nullptr)
            refuse("it has only one of the two factors of " + module);
        if (update.down->shape.size() < 2 || update.up->shape.size() < 2 || update.down->elementCount == 0 ||
            update.up->elementCount == 0)
            refuse("the factors of " + module + " are no matrices, as when they are saved without gathering");
        const std::int64_t rank = update.down->shape.front();
        if (update.up->elementCount / update.up->shape.front() != rank)
            refuse("the factors of " + module + " have different ranks, as those of a grouped convolution do");
        const std::shared_ptr<LoraSettings>& settings = settingsOf(update.component);
        if (const Tensor* alpha = alphas_[update.component + update.module])
            update.scale = readScalar(Value(alpha), cache_).value_or(NAN) / static_cast<double>(rank);
        else if (settings != nullptr)
            update.scale = settings->scaleOf(update.module, rank);
        // The loaders of a pipeline take a missing alpha for the rank. Nothing says so of any other file.
        else if (update.component.empty())
            refuse("nothing gives the alpha of its updates; name the folder that has adapter_config.json");
        if (!std::isfinite(update.scale))
            refuse("the alpha of " + module + " is not a number");
        if (settings != nullptr && settings->isOn("use_dora") != (update.magnitude != nullptr))
            refuse("its settings and its tensors disagree on whether " + module + " is a DoRA");
    }

    const Document& file_;
    bool isPeft_;
    SourceCache cache_;
    Lora lora_;
    std::map<std::string, std::size_t> places_;
    std::map<std::string, const Tensor*> alphas_;
    std::map<std::string, std::shared_ptr<LoraSettings>> settings_; ///< By component.
};

/// For a file that has no settings but those of kohya's header, if any.
AdapterSummary summarizeTensors(const Document& file, const Context& context) {
    const Value header = file.root["__metadata__"];
    AdapterSummary summary{.kind = "LoRA", .base = shortened(header["ss_sd_model_name"].string(), 500)};
    SourceCache cache(context);
    std::set<std::string> targets;
    for (const NamedTensor& named : file.tensors) {
        const Ending* ending = endingOf(named.name);
        if (ending != nullptr && ending->role == Role::Alpha && !summary.alpha)
            summary.alpha = readScalar(Value(named.tensor), cache);
        if (ending == nullptr || ending->role != Role::Down || named.tensor->shape.empty())
            continue;
        summary.rank = std::max(summary.rank.value_or(0), static_cast<double>(named.tensor->shape.front()));
        if (const Beginning beginning = beginningOf(named.name); !beginning.text.empty())
            targets.emplace(beginning.component);
    }
    summary.targets.assign(targets.begin(), targets.end());
    return summary;
}

} // namespace

bool isLoraFactor(std::string_view name) {
    const Ending* ending = endingOf(name);
    return ending != nullptr && (ending->role == Role::Down || ending->role == Role::Up);
}

bool isAdapter(const WeightList& weights) {
    const auto isOfLora = [](const Weight& weight) { return endingOf(weight.name) != nullptr; };
    const auto factors = std::ranges::count_if(weights, isOfLora);
    const auto isFromPeft = [](const Weight& weight) { return isPeftFile(*weight.file); };
    if (std::ranges::any_of(weights, isFromPeft))
        return std::ranges::all_of(weights, isFromPeft);
    return std::ranges::any_of(weights, isLoraFactor, &Weight::name) && 2 * factors > std::ssize(weights);
}

Lora readLora(const WeightList& weights, const Context& context) {
    const auto factor = std::ranges::find_if(weights, isLoraFactor, &Weight::name);
    if (!isAdapter(weights) && factor != weights.end() && isPeftFile(*factor->file))
        throw Error(ErrorCode::Usage, "it holds a whole model beside its adapter, which may be merged already", {},
                    {Remedy::ChooseSection, std::string(fileName(factor->file->path))});
    if (!isAdapter(weights))
        throw Error(ErrorCode::Usage, "it is no adapter, so there is nothing to merge");
    return LoraReader(*weights.front().file, context).read(weights);
}

std::optional<AdapterSummary> summarizeAdapter(const Contents& contents, const Context& context) {
    for (const StoredModel& model : findModels(contents)) {
        const Document& file = *model.parts.front()->document;
        const auto factor = std::ranges::find_if(file.tensors, isLoraFactor, &NamedTensor::name);
        if (factor == file.tensors.end() && !isPeftFile(file))
            continue;
        const std::string_view component = factor != file.tensors.end() ? beginningOf(factor->name).component : "";
        const std::shared_ptr<LoraSettings> settings = LoraSettings::of(file, component, context);
        return settings != nullptr ? settings->summary() : summarizeTensors(file, context);
    }
    return std::nullopt;
}

} // namespace cairn
