/// The names of the files that `torch.distributed.checkpoint` writes for each rank.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace cairn {

/// The 3 in "__3.metadata".
std::optional<std::int64_t> rankOfMetadata(std::string_view path);
/// The 3 in "__3_0.distcp".
std::optional<std::int64_t> rankOfChunkFile(std::string_view path);
std::string metadataNameOfRank(std::int64_t rank);

} // namespace cairn
