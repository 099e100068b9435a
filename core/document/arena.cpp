#include "core/document/arena.h"

namespace cairn {

void Arena::startBlock(std::size_t leastBytes) {
    constexpr std::uint64_t smallestBlock = 4096;
    const std::uint64_t allowed = limits::documentMemory - reserved_;
    if (leastBytes > allowed)
        throw Error(ErrorCode::Limit, "its metadata needs more than the limit of 2 GiB of memory");
    const std::uint64_t usual = std::min(std::max(smallestBlock, reserved_ / 2), allowed);
    const std::uint64_t size = std::max<std::uint64_t>(leastBytes, usual);
    // NOLINTNEXTLINE(modernize-avoid-c-arrays): no other type has a size of our choice and is left unzeroed.
    next_ = blocks_.emplace_front(std::make_unique_for_overwrite<char[]>(size)).get();
    left_ = size;
    reserved_ += size;
}

} // namespace cairn
