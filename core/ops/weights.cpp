#include "core/ops/weights.h"

#include "core/io/display.h"
#include "core/io/path.h"
#include "core/io/text.h"
#include "core/ops/editing.h"
#include "core/runs/contents.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace cairn {
namespace {

/// A folder can hold the same weights several times over: for each rank, joined, and in two formats.
std::vector<const Part*> partsWithWeights(const Contents& contents) {
    const auto rank = [](const Part& part) {
        if (std::ranges::count(part.sections, Section::Weights) == 0)
            return 0;
        return part.role == FileRole::Weights && !part.isJoined ? (part.document->format == "safetensors" ? 4 : 3)
               : part.isJoined                                  ? 2
                                                                : 1;
    };
    int best = 0;
    for (const Part& part : contents.parts)
        best = std::max(best, rank(part));
    std::vector<const Part*> parts;
    for (const Part& part : contents.parts) {
        if (rank(part) == best)
            parts.push_back(&part);
    }
    return parts;
}

std::ptrdiff_t countBelow(const Part& part, const std::string& prefix, std::optional<Section> section) {
    std::ptrdiff_t count = 0;
    for (std::size_t i = 0; i < part.sections.size(); ++i)
        count +=
            (!section || part.sections[i] == section) && part.document->tensors[i].name.starts_with(prefix) ? 1 : 0;
    return count;
}

bool anyBelow(const Part& part, const std::string& prefix, std::optional<Section> section) {
    return countBelow(part, prefix, section) > 0;
}

bool isStateDict(Value value) {
    return std::ranges::any_of(value.entries(), [](const Entry& entry) {
        return entry.value.tensor() != nullptr && contains(entry.key.string(), ".");
    });
}

/// Goes down through wrapping dicts to the state dict or Module. It stops above several equals, such as a generator
/// and a discriminator.
std::string descend(const Part& part, Value value, std::string prefix, std::optional<Section> section) {
    constexpr std::array<std::string_view, 9> usualKeys{
        "state_dict", "model", "model_state_dict", "model_state", "module", "net", "network", "params", "weights"};
    for (int depth = 0; depth < 8 && !isModule(value) && part.document->format != "torchscript"; ++depth) {
        std::vector<Entry> children = childrenOf(value);
        const auto isTensor = [](const Entry& child) { return child.value.tensor() != nullptr; };
        if (children.size() > 200 || isStateDict(value))
            break;
        const auto ownArrays = std::ranges::count_if(
            children, [&](const Entry& child) { return isTensor(child) && child.value.tensor()->elementCount > 1; });
        std::erase_if(children, [&](const Entry& child) {
            return isTensor(child) || !anyBelow(part, prefix + keyText(child.key) + ".", section);
        });
        const auto usualness = [&](const Entry& child) { return std::ranges::find(usualKeys, child.key.string()); };
        const auto chosen = std::ranges::min_element(children, {}, usualness);
        if (children.empty() ||
            (usualness(*chosen) == usualKeys.end() &&
             (children.size() > 1 || ownArrays >= countBelow(part, prefix + keyText(chosen->key) + ".", section))))
            break;
        prefix += keyText(chosen->key) + ".";
        value = chosen->value;
    }
    return prefix;
}

struct Selection {
    std::string prefix;
    std::optional<Section> section; ///< Set where the prefix alone would take too much.
};

Selection selectSection(const Part& part, Section section) {
    const Document& document = *part.document;
    if (document.format == "distributed" || document.format == "mindspore") {
        for (const char* prefix : {"state_dict.", "model.", "app.model.", "ema."}) {
            if ((document.format == "distributed" || section == Section::Ema) && anyBelow(part, prefix, section))
                return {prefix, section};
        }
        return {"", section};
    }
    std::string prefix = descend(part, document.root, "", section);
    // An EMA that lives inside the model has the prefix of its attribute there.
    if (const auto first = std::ranges::find(part.sections, Section::Ema);
        section == Section::Ema && first != part.sections.end()) {
        const std::string_view name = document.tensors[static_cast<std::size_t>(first - part.sections.begin())].name;
        const std::string inner(name.substr(0, name.find('.', prefix.size()) + 1));
        if (inner.size() > prefix.size() && contains(inner.substr(prefix.size()), "ema") &&
            countBelow(part, inner, section) == countBelow(part, prefix, section))
            prefix = inner;
    }
    const bool isFlat = isModule(document.root) || isStateDict(document.root) ||
                        std::ranges::all_of(document.root.entries(), [](const Entry& entry) {
                            return entry.value.entries().empty() && !isModule(entry.value);
                        });
    // A state dict is taken whole, since the model needs all of it whatever its layers are called.
    return {prefix, section == Section::Weights && (!prefix.empty() || isFlat) ? std::nullopt : std::optional(section)};
}

Selection select(const Part& part, const std::string& name) {
    if (name.empty())
        return selectSection(part, Section::Weights);
    for (const Section section : {Section::Weights, Section::Ema, Section::Optimizer}) {
        if (name == nameOf(section) && !anyBelow(part, name + ".", std::nullopt))
            return selectSection(part, section);
    }
    if (const std::string inside = selectSection(part, Section::Weights).prefix + name + ".";
        !anyBelow(part, name, std::nullopt) && anyBelow(part, inside, std::nullopt))
        return {inside, std::nullopt};
    Value value = part.document->root;
    for (const std::string_view key : split(name, '.'))
        value = value[key];
    return {descend(part, value, name + ".", std::nullopt), std::nullopt};
}

/// `torch.compile` and `DistributedDataParallel` wrap a model, and their names are not its own.
void unwrap(WeightList& weights, OutputPlan& plan) {
    constexpr std::string_view compiled = "_orig_mod.";
    constexpr std::string_view parallel = "module.";
    bool wasCompiled = false;
    for (Weight& weight : weights) {
        for (std::size_t at = 0; (at = ("." + weight.name).find("." + std::string(compiled))) != std::string::npos;
             wasCompiled = true)
            weight.name.erase(at, compiled.size());
    }
    if (wasCompiled)
        plan.lines.push_back({Effect::Rename, std::string(compiled), "removed from every name"});
    const auto isCounter = [](const Weight& weight) { return weight.name == "n_averaged"; };
    const auto isWrapped = [&](const Weight& weight) { return weight.name.starts_with(parallel) || isCounter(weight); };
    while (std::ranges::all_of(weights, isWrapped) && !std::ranges::all_of(weights, isCounter)) {
        std::erase_if(weights, isCounter);
        for (Weight& weight : weights)
            weight.name.erase(0, parallel.size());
        plan.lines.push_back({Effect::Rename, std::string(parallel), "removed from the start of every name"});
    }
}

void refuseDamage(const Checkpoint& checkpoint, const Contents& contents, bool needsRanks, bool salvages) {
    for (const LocatedProblem& found : contents.problems) {
        const auto file = std::ranges::find(checkpoint.files, found.path, &CheckpointFile::path);
        const bool isBeside = file != checkpoint.files.end() && !needsRanks &&
                              (file->role == FileRole::Optimizer || file->role == FileRole::State);
        const bool isSalvageable =
            contents.find(fileName(found.path)) != nullptr &&
            (found.problem.kind == ProblemKind::Truncated || found.problem.kind == ProblemKind::Corrupt);
        if (!isBeside && !(salvages && isSalvageable))
            throw Error(ErrorCode::Corrupt,
                        found.problem.message + (isSalvageable ? "; --salvage keeps what is whole" : ""), found.path);
    }
}

std::vector<std::string> gnmtNames(std::string name) {
    constexpr std::string_view wrapper = "gnmt.gnmt.";
    constexpr std::string_view decoder = "gnmt_decoder.";
    const std::string beam = "beam_decoder.decoder.";
    for (std::size_t at = 0; (at = name.find(wrapper, at)) != std::string::npos;)
        name.erase(at, wrapper.size());
    if (name.starts_with("embedding_lookup."))
        return {name, beam + name};
    if (name.starts_with("gnmt_encoder"))
        return {name};
    if (name.starts_with("moment1.") || name.starts_with("moment2."))
        return {};
    return {name.starts_with(decoder) ? beam + "decoder." + name.substr(decoder.size()) : beam + name};
}

} // namespace

WeightList findWeights(const Checkpoint& checkpoint, const WeightChoice& choice, OutputPlan& plan, const Task& task) {
    const Contents contents = openContents(checkpoint, task);
    std::vector<const Part*> parts = partsWithWeights(contents);
    if (!choice.section.empty() && contents.parts.size() > 1 && choice.section != "weights") {
        for (const Part& part : contents.parts) {
            if (part.role == FileRole::Whole && !part.isJoined && std::ranges::count(parts, &part) == 0 &&
                anyBelow(part, choice.section, std::nullopt))
                parts = {&part};
        }
    }
    refuseDamage(checkpoint, contents, std::ranges::any_of(parts, &Part::isJoined), choice.salvages);

    WeightList weights;
    std::map<std::string, std::size_t> others;
    for (const Part& part : contents.parts) {
        plan.addInput(part.document);
        if (std::ranges::count(parts, &part) == 0) {
            if (!part.document->tensors.empty() && !std::ranges::any_of(parts, &Part::isJoined))
                others[std::string(fileName(part.document->path))] = part.document->tensors.size();
            continue;
        }
        const auto lost = choice.salvages ? lostTensors(*part.document, task) : std::set<const Tensor*>();
        if (!choice.salvages)
            plan.preparations.emplace_back(
                [document = part.document](const Task& own) { requireChecksums(*document, own); });
        const Selection selection = select(part, choice.section);
        for (std::size_t i = 0; i < part.sections.size(); ++i) {
            const NamedTensor& named = part.document->tensors[i];
            const std::string name(named.name);
            const bool isInside = name.starts_with(selection.prefix) && !named.isTransient &&
                                  part.sections[i] == selection.section.value_or(part.sections[i]);
            if (!isInside && name != choice.section)
                ++others[name.substr(0, name.find('.'))];
            else if (lost.contains(named.tensor))
                plan.lines.push_back({Effect::Lost, name, "its data is damaged or missing"});
            else
                weights.push_back({isInside ? name.substr(selection.prefix.size()) : name, name, named.tensor});
        }
    }
    std::vector<std::string> groups;
    for (const auto& [group, count] : others) {
        plan.lines.push_back({Effect::LeftOut, group, formatCount(count, "tensor")});
        if (groups.size() < 12)
            groups.push_back(group);
    }
    if (weights.empty())
        throw Error(ErrorCode::NotFound,
                    (choice.section.empty() ? "it holds no weights" : "it holds no tensors under " + choice.section) +
                        (groups.empty() ? "" : fmt::format("; --section can be one of {}", fmt::join(groups, ", "))),
                    checkpoint.path);
    unwrap(weights, plan);
    return weights;
}

std::pair<std::string, std::string> parseRename(std::string_view text) {
    const std::size_t sign = text.find('=');
    if (sign == std::string_view::npos)
        throw Error(ErrorCode::Usage, fmt::format("\"{}\" is not of the form OLD=NEW", text));
    return {std::string(text.substr(0, sign)), std::string(text.substr(sign + 1))};
}

WeightList renamed(const WeightList& weights, const Renaming& renaming, OutputPlan& plan) {
    WeightList result;
    std::map<std::string, std::string> origins;
    std::set<std::string> usedPrefixes;
    const auto add = [&](const Weight& weight, const std::string& name) {
        if (const auto [other, isNew] = origins.emplace(name, weight.storedName); !isNew || name.empty())
            throw Error(ErrorCode::Usage, name.empty() ? weight.storedName + " would have no name"
                                                       : fmt::format("{} and {} would both be called {}", other->second,
                                                                     weight.storedName, name));
        if (name != weight.name)
            plan.lines.push_back({Effect::Rename, weight.name, name});
        result.push_back({name, weight.storedName, weight.tensor});
    };
    for (const Weight& weight : weights) {
        for (const std::string& name : renaming.isGnmt ? gnmtNames(weight.name) : std::vector{weight.name}) {
            std::optional<std::string> longest;
            for (const auto& [from, to] : renaming.prefixes) {
                if (name.starts_with(from) && (!longest || from.size() > longest->size()))
                    longest = from;
            }
            if (!longest)
                add(weight, name);
            for (const auto& [from, to] : renaming.prefixes) {
                if (from == longest)
                    add(weight, to + name.substr(usedPrefixes.insert(from).first->size()));
            }
        }
    }
    if (result.empty() && renaming.isGnmt)
        throw Error(ErrorCode::Usage, "the gnmt preset leaves out optimizer moments, and nothing else was chosen");
    for (const auto& [from, to] : renaming.prefixes) {
        if (!usedPrefixes.contains(from))
            throw Error(ErrorCode::Usage,
                        fmt::format("no name starts with \"{}\"; the first is {}", from, weights.front().name));
    }
    return result;
}

} // namespace cairn
