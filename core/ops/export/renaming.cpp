#include "core/ops/export/weights.h"

#include <fmt/format.h>

#include <set>

namespace cairn {
namespace {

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
