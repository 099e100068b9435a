/// Finding a base's weights by the names that they have in a loaded model, which need not be those in its files.
#pragma once

#include "core/frameworks/lora/lora.h"

#include <unordered_map>

namespace cairn {

class BaseNames {
public:
    /// Where the base was saved without the model that wraps it, this gives its weights that model's prefix.
    BaseNames(WeightList& base, const Lora& lora);

    /// Its position in the base. Nothing where no weight has the name, or several might.
    std::optional<std::size_t> find(const std::string& component, const std::string& name) const;
    /// Of the weight that an update changes.
    std::optional<std::size_t> find(const LoraUpdate& update) const;
    /// The name that a weight has in the model that was trained, as far as a prefix makes the difference.
    std::string_view trainedName(std::string_view name) const;
    /// For a weight that joins the base later.
    void add(const Weight& weight, std::size_t position);

private:
    void index(const WeightList& base);
    std::string keyOf(const std::string& component, std::string_view name, bool isLoose) const;

    bool isFlat_;
    bool hasComponents_ = false;
    std::string ownPrefix_; ///< The base has it, and the adapter's names lack it.
    std::unordered_map<std::string, std::size_t> exact_;
    std::unordered_map<std::string, std::vector<std::size_t>> loose_;
};

} // namespace cairn
