#include "core/ops/export/weights.h"

#include <fmt/format.h>

#include <set>

namespace cairn {
namespace {

std::vector<std::string> gnmtNames(std::string name) {
    constexpr std::string_view wrapper = "gnmt.gnmt.";
    constexpr std::string_view decoder = "gnmt_decoder.";
    const std::string beam = "beam_decoder.decoder.";
    for (std::size_t at = name.find(wrapper); at != std::string::npos; at = name.find(wrapper, at))
        name.erase(at, wrapper.size());
    if (name.starts_with("embedding_lookup."))
        return {name, beam + name};
    if (name.starts_with("gnmt_encoder"))
        return {name};
    if (name.starts_with("moment1.") || name.starts_with("moment2."))
        return {};
    return {name.starts_with(decoder) ? beam + "decoder." + name.substr(decoder.size()) : beam + name};
}

std::optional<std::string> longestPrefix(const std::string& name, const Renaming& renaming) {
    std::optional<std::string> longest;
    for (const auto& [from, to] : renaming.prefixes) {
        if (name.starts_with(from) && (!longest || from.size() > longest->size()))
            longest = from;
    }
    return longest;
}

/// A weight can get several names, or none.
std::vector<std::string> newNames(const std::string& oldName, const Renaming& renaming,
                                  std::set<std::string>& usedPrefixes) {
    const std::vector<std::string> afterPreset = renaming.isGnmt ? gnmtNames(oldName) : std::vector{oldName};
    std::vector<std::string> names;
    for (const std::string& name : afterPreset) {
        const std::optional<std::string> prefix = longestPrefix(name, renaming);
        if (!prefix) {
            names.push_back(name);
            continue;
        }
        usedPrefixes.insert(*prefix);
        for (const auto& [from, to] : renaming.prefixes) {
            if (from == *prefix)
                names.push_back(to + name.substr(from.size()));
        }
    }
    return names;
}

} // namespace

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
    for (const Weight& weight : weights) {
        for (const std::string& name : newNames(weight.name, renaming, usedPrefixes)) {
            if (name.empty())
                throw Error(ErrorCode::Usage, weight.storedName + " would have no name");
            if (const auto [other, isNew] = origins.emplace(name, weight.storedName); !isNew)
                throw Error(ErrorCode::Usage,
                            fmt::format("{} and {} would both be called {}", other->second, weight.storedName, name));
            if (name != weight.name)
                plan.lines.push_back({Effect::Rename, weight.name, name});
            result.push_back({name, weight.storedName, weight.tensor, weight.file});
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
