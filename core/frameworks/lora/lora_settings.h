/// PEFT's `LoraConfig`, from `adapter_config.json` or from the header of a file that diffusers saved.
#pragma once

#include "core/document/document.h"
#include "core/runs/contents/adapter_summary.h"

#include <map>
#include <regex>

namespace cairn {

class LoraSettings {
public:
    /// Those of a file of weights. Null where it has none.
    static std::shared_ptr<LoraSettings> of(const Document& weights, std::string_view component,
                                            const Context& context);

    LoraSettings(DocumentPtr document, std::string prefix)
        : document_(std::move(document)), prefix_(std::move(prefix)) {}

    Value operator[](std::string_view key) const { return document_->root[prefix_ + std::string(key)]; }
    bool isOn(std::string_view key) const;

    /// Throws where adding the updates to the base would not give the model that was trained.
    void requireMergeable() const;
    /// Throws where the factors have another rank than the one that is set.
    double scaleOf(std::string_view module, std::int64_t rank) const;
    /// False also where that cannot be told.
    bool targets(std::string_view module) const;
    /// Whether a tensor lies in a module that was trained in full, as a copy.
    bool savesCopyOf(std::string_view tensor) const;
    AdapterSummary summary() const;

private:
    bool matches(std::string_view pattern, std::string_view module) const;
    bool endsWithPattern(std::string_view pattern, std::string_view module) const;
    double numberFor(std::string_view module, std::string_view key, std::string_view patternsKey) const;

    DocumentPtr document_;
    std::string prefix_;
    mutable std::map<std::string, std::regex, std::less<>> compiled_;
};

} // namespace cairn
