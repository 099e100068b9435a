/// What llama.cpp's converter calls a model's weights, and what it does to them on the way.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace cairn {

/// The changes of one architecture's conversion. It also transposes GPT-2's matrices, which their shapes show.
struct Conversion {
    bool permutesQueriesAndKeys = false;
    bool addsOneToNorms = false;
};

/// For a value of "general.architecture". Nothing where Cairn does not know the conversion.
std::optional<Conversion> conversionOf(std::string_view architecture);

struct ConvertedName {
    /// Such as "blk.0.attn_q.weight". Where there are several, the first that the file has is meant.
    std::vector<std::string> candidates;
    std::optional<std::int64_t> expert; ///< Its place in the tensor, where that is a stack of all the experts.
    bool pairsRowsByHalves = false;     ///< It is a query or key projection of the kind that a conversion may permute.
};

/// Without candidates for a name that is not known.
ConvertedName convertedName(std::string_view sourceName);

} // namespace cairn
