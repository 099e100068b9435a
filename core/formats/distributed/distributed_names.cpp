#include "core/formats/distributed/distributed_names.h"

#include "core/base/text.h"
#include "core/storage/path.h"

namespace cairn {
namespace {

constexpr std::string_view rankPrefix = "__";

} // namespace

std::optional<std::int64_t> rankOfMetadata(std::string_view path) {
    if (!path.ends_with(".metadata") || !fileName(path).starts_with(rankPrefix))
        return std::nullopt;
    return parseInteger(fileStem(path).substr(rankPrefix.size()));
}

std::optional<std::int64_t> rankOfChunkFile(std::string_view path) {
    if (!path.ends_with(".distcp") || !fileName(path).starts_with(rankPrefix))
        return std::nullopt;
    const std::string_view numbers = fileStem(path).substr(rankPrefix.size());
    return parseInteger(numbers.substr(0, numbers.find('_')));
}

std::string metadataNameOfRank(std::int64_t rank) {
    return std::string(rankPrefix) + std::to_string(rank) + ".metadata";
}

} // namespace cairn
