#include "core/ops/compare/gguf_pairing.h"

#include "core/analysis/conversion.h"
#include "core/analysis/value_reader.h"
#include "core/base/display.h"
#include "core/base/text.h"
#include "core/ops/compare/gguf_names.h"
#include "core/ops/compare/restored_tensors.h"

#include <fmt/format.h>

#include <set>
#include <unordered_map>

namespace cairn {
namespace {

/// Unrelated weights are about 1.4 apart. Quantizing to two bits loses less than the first of these, and rounding to
/// bfloat16 less than the second.
constexpr double largestQuantizingError = 0.5;
constexpr double largestRoundingError = 0.004;
/// Fewer values than this could agree by chance.
constexpr std::int64_t fewestToProve = 16;
/// A search by values compares each tensor with each other of its shape.
constexpr std::size_t mostSearched = 2000;

/// A few runs of values from all over a tensor. Empty where it cannot be read.
std::vector<double> sampleOf(const Tensor& tensor, SourceCache& cache) try {
    constexpr std::int64_t runs = 7;
    constexpr std::int64_t runLength = 128;
    ValueReader reader(tensor, cache);
    std::vector<double> values(static_cast<std::size_t>(std::min(tensor.elementCount, runs * runLength)));
    if (std::ssize(values) == tensor.elementCount) {
        reader.read(0, values);
        return values;
    }
    for (std::int64_t run = 0; run < runs; ++run)
        reader.read(tensor.elementCount / runs * run, std::span(values).subspan(run * runLength, runLength));
    return values;
} catch (const Error&) {
    return {};
}

bool areClose(std::span<const double> source, std::span<const double> converted, double largestError) {
    double squares = 0;
    double errors = 0;
    for (std::size_t i = 0; i < std::min(source.size(), converted.size()); ++i) {
        squares += source[i] * source[i];
        errors += (source[i] - converted[i]) * (source[i] - converted[i]);
    }
    return !source.empty() && source.size() == converted.size() && errors <= largestError * largestError * squares;
}

/// A tensor of the file, with one guess at how to undo its conversion.
struct Form {
    const Tensor* tensor = nullptr;
    Conversion undone;
};

class Pairing {
public:
    Pairing(const WeightList& converted, Value metadata, const WeightList& source, Arena& arena, const Context& context)
        : converted_(converted), source_(source), metadata_(metadata),
          architecture_(metadata["general.architecture"].string()), conversion_(conversionOf(architecture_)),
          arena_(arena), cache_(context) {
        for (const Weight& weight : converted)
            byName_.emplace(weight.name, &weight);
    }

    WeightList run() {
        std::vector<const Weight*> unpaired;
        for (const Weight& weight : source_) {
            cache_.context().throwIfStopped();
            if (!pairByName(weight))
                unpaired.push_back(&weight);
        }
        pairByValues(unpaired);
        for (const Weight& weight : converted_) {
            if (!taken_.contains(&weight))
                restored_.push_back(weight);
        }
        return std::move(restored_);
    }

    std::vector<std::string> notes() const {
        std::vector<std::string> notes;
        if (!conversion_ && namesakes_ < converted_.size())
            notes.push_back(
                fmt::format("Cairn does not know how the architecture \"{}\" is converted, so it pairs only "
                            "what equal names or close values prove: {} of {}",
                            shortened(architecture_, 100), taken_.size(), formatCount(converted_.size(), "tensor")));
        else if (namesakes_ < taken_.size())
            notes.push_back("the GGUF tensors of " + architecture_ + " go by the names of their sources");
        if (undone_.permutesQueriesAndKeys)
            notes.emplace_back("the permutation of the rows of Q and K was undone");
        if (undone_.addsOneToNorms)
            notes.emplace_back("the 1 that the conversion adds to norms was taken off");
        return notes;
    }

private:
    void pair(const Weight& source, const Weight& converted, const Form& form) {
        restored_.push_back({source.name, converted.storedName, form.tensor, converted.file});
        taken_.insert(&converted);
        undone_.permutesQueriesAndKeys = undone_.permutesQueriesAndKeys || form.undone.permutesQueriesAndKeys;
        undone_.addsOneToNorms = undone_.addsOneToNorms || form.undone.addsOneToNorms;
    }

    /// The first of the names that the file has. Only a stack of experts is paired more than once.
    const Weight* find(std::span<const std::string> names, bool isStack) const {
        for (const std::string& name : names) {
            if (const auto found = byName_.find(name); found != byName_.end())
                return isStack || !taken_.contains(found->second) ? found->second : nullptr;
        }
        return nullptr;
    }

    bool pairByName(const Weight& source) {
        if (const Weight* namesake = find({&source.name, 1}, false)) {
            pair(source, *namesake, {namesake->tensor});
            ++namesakes_;
            return true;
        }
        const ConvertedName name = convertedName(source.name);
        const Weight* converted = find(name.candidates, name.expert.has_value());
        if (converted == nullptr)
            return false;
        const Tensor* tensor =
            name.expert ? matrixOfStack(arena_, *converted->tensor, *name.expert) : converted->tensor;
        if (tensor == nullptr)
            return false;
        const Form form = conversion_ ? knownForm(*tensor, converted->name, name, *conversion_)
                                      : provenForm(*source.tensor, formsOf(*tensor, converted->name));
        if (form.tensor != nullptr)
            pair(source, *converted, form);
        return form.tensor != nullptr;
    }

    /// Without a tensor where the metadata does not say how many heads there are.
    Form unpermuted(const Tensor& tensor, std::string_view name) const {
        const auto headsUnder = [&](const char* key) { return metadata_[architecture_ + key].integer(); };
        const std::int64_t queryHeads = headsUnder(".attention.head_count").value_or(0);
        const std::int64_t keyHeads = headsUnder(".attention.head_count_kv").value_or(queryHeads);
        return {withRowsUnpaired(arena_, tensor, contains(name, ".attn_k.") ? keyHeads : queryHeads),
                {.permutesQueriesAndKeys = true}};
    }

    Form unshifted(const Tensor& tensor) const { return {lessOne(arena_, tensor), {.addsOneToNorms = true}}; }

    Form knownForm(const Tensor& tensor, std::string_view name, const ConvertedName& source, Conversion known) const {
        if (known.permutesQueriesAndKeys && source.pairsRowsByHalves)
            return unpermuted(tensor, name);
        if (known.addsOneToNorms && name.ends_with("norm.weight"))
            return unshifted(tensor);
        // A gate with one output loses that axis.
        if (name.ends_with("ffn_gate_inp_shexp.weight") && tensor.shape.size() == 1 && tensor.packing == nullptr)
            return {makeRowMajor(arena_, tensor.dtype, std::array<std::int64_t, 2>{1, tensor.elementCount},
                                 tensor.storage)};
        return {&tensor};
    }

    std::vector<Form> formsOf(const Tensor& tensor, std::string_view name) const {
        std::vector<Form> forms{{&tensor}};
        if (contains(name, ".attn_q.") || contains(name, ".attn_k."))
            forms.push_back(unpermuted(tensor, name));
        else if (name.ends_with("norm.weight"))
            forms.push_back(unshifted(tensor));
        std::erase_if(forms, [](const Form& form) { return form.tensor == nullptr; });
        return forms;
    }

    const std::vector<double>& sample(const Tensor& tensor) {
        const auto [found, isNew] = samples_.try_emplace(&tensor);
        if (isNew)
            found->second = sampleOf(tensor, cache_);
        return found->second;
    }

    /// The first of the forms that has the source's values, if any.
    Form provenForm(const Tensor& source, std::span<const Form> forms) {
        if (forms.empty() || !std::ranges::equal(source.shape, forms.front().tensor->shape))
            return {};
        const bool isQuantized = source.packing != nullptr || forms.front().tensor->packing != nullptr;
        for (const Form& form : forms) {
            if (areClose(sample(source), sample(*form.tensor),
                         isQuantized ? largestQuantizingError : largestRoundingError))
                return form;
        }
        return {};
    }

    /// Pairs two tensors where each is close to the other, and to nothing else.
    void pairByValues(std::span<const Weight* const> sources) {
        if (sources.size() > mostSearched || converted_.size() - taken_.size() > mostSearched)
            return;
        std::vector<std::tuple<const Weight*, const Weight*, Form>> matches;
        std::unordered_map<const Weight*, int> matchCounts;
        for (const Weight& converted : converted_) {
            if (taken_.contains(&converted) || converted.tensor->elementCount < fewestToProve)
                continue;
            const std::vector<Form> forms = formsOf(*converted.tensor, converted.name);
            // Tied weights are one.
            std::set<ViewKey> matched;
            for (const Weight* source : sources) {
                cache_.context().throwIfStopped();
                const Form form = provenForm(*source->tensor, forms);
                if (form.tensor == nullptr || !matched.insert(viewKeyOf(*source->tensor)).second)
                    continue;
                matches.emplace_back(source, &converted, form);
                ++matchCounts[source];
                ++matchCounts[&converted];
            }
        }
        for (const auto& [source, converted, form] : matches) {
            if (matchCounts[source] == 1 && matchCounts[converted] == 1)
                pair(*source, *converted, form);
        }
    }

    const WeightList& converted_;
    const WeightList& source_;
    Value metadata_;
    std::string architecture_;
    std::optional<Conversion> conversion_;
    Arena& arena_;
    SourceCache cache_;
    std::unordered_map<std::string_view, const Weight*> byName_;
    std::unordered_map<const Tensor*, std::vector<double>> samples_;
    std::set<const Weight*> taken_;
    WeightList restored_;
    std::size_t namesakes_ = 0;
    Conversion undone_;
};

} // namespace

std::vector<std::string> restoreSourceForm(WeightList& converted, Value metadata, const WeightList& source,
                                           Arena& arena, const Context& context) {
    Pairing pairing(converted, metadata, source, arena, context);
    WeightList restored = pairing.run();
    std::vector<std::string> notes = pairing.notes();
    converted = std::move(restored);
    return notes;
}

} // namespace cairn
