#include "core/frameworks/lora/base_names.h"

#include "core/base/text.h"
#include "core/frameworks/hub/weight_names.h"
#include "core/storage/path.h"

namespace cairn {
namespace {

std::string firstKeyOf(std::string_view name) {
    return std::string(name.substr(0, name.find('.') + 1));
}

std::string folderOf(const Weight& weight) {
    return std::string(fileName(parentPath(weight.file->path)));
}

} // namespace

BaseNames::BaseNames(WeightList& base, const Lora& lora) : isFlat_(lora.hasFlatNames) {
    const LoraUpdate& first = lora.updates.front();
    const auto liesElsewhere = [&](const Weight& weight) { return folderOf(weight) != folderOf(base.front()); };
    hasComponents_ = !first.component.empty() && std::ranges::any_of(base, liesElsewhere);
    index(base);
    if (!first.component.empty())
        return;
    // A head lies outside the prefix, so the update with the longest name decides.
    const std::string name =
        std::ranges::max(lora.updates, {}, [](const LoraUpdate& update) { return update.module.size(); }).module +
        ".weight";
    const std::string lacked = firstKeyOf(name);
    const auto hasLacked = [&](const Weight& weight) { return weight.name.starts_with(lacked); };
    if (std::ranges::none_of(base, hasLacked) && find("", name.substr(lacked.size())) &&
        contains(name.substr(lacked.size()), ".")) {
        for (Weight& weight : base)
            weight.name.insert(0, weight.name.starts_with("lm_head.") ? "" : lacked);
        index(base);
    }
    if (find("", name))
        return;
    std::set<std::string> prefixes;
    for (const Weight& weight : base)
        prefixes.insert(firstKeyOf(weight.name));
    std::erase_if(prefixes, [&](const std::string& prefix) { return !find("", prefix + name); });
    if (prefixes.size() == 1)
        ownPrefix_ = *prefixes.begin();
}

void BaseNames::index(const WeightList& base) {
    exact_.clear();
    loose_.clear();
    for (std::size_t i = 0; i < base.size(); ++i)
        add(base[i], i);
}

void BaseNames::add(const Weight& weight, std::size_t position) {
    exact_.emplace(keyOf(folderOf(weight), weight.name, false), position);
    loose_[keyOf(folderOf(weight), weight.name, true)].push_back(position);
}

std::string BaseNames::keyOf(const std::string& component, std::string_view name, bool isLoose) const {
    std::string key = isLoose ? looseName(name) : std::string(name);
    if (isFlat_)
        std::ranges::replace(key, '.', '_');
    return hasComponents_ ? component + '/' + key : key;
}

std::optional<std::size_t> BaseNames::find(const std::string& component, const std::string& name) const {
    if (const auto found = exact_.find(keyOf(component, ownPrefix_ + name, false)); found != exact_.end())
        return found->second;
    const auto found = loose_.find(keyOf(component, ownPrefix_ + name, true));
    return found != loose_.end() && found->second.size() == 1 ? std::optional(found->second.front()) : std::nullopt;
}

std::optional<std::size_t> BaseNames::find(const LoraUpdate& update) const {
    const std::optional<std::size_t> usual = find(update.component, update.module + ".weight");
    // This is where `nn.MultiheadAttention` keeps its three projections.
    return usual ? usual : find(update.component, update.module + ".in_proj_weight");
}

std::string_view BaseNames::trainedName(std::string_view name) const {
    return name.substr(name.starts_with(ownPrefix_) ? ownPrefix_.size() : 0);
}

} // namespace cairn
