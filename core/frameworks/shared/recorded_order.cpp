#include "core/frameworks/shared/recorded_order.h"

#include <algorithm>

namespace cairn {
namespace {

template <class Counter>
void dropUnlessRising(std::span<Checkpoint* const> oldestFirst, Counter Checkpoint::*counter) {
    // An absent counter is less than any other.
    if (std::ranges::is_sorted(oldestFirst, {}, counter))
        return;
    for (Checkpoint* row : oldestFirst)
        (row->*counter).reset();
}

} // namespace

void adoptRecordedOrder(std::span<Checkpoint* const> oldestFirst) {
    std::int64_t position = 0;
    std::vector<Checkpoint*> whole;
    for (Checkpoint* row : oldestFirst) {
        row->isVouchedFor = true;
        row->nameCounter = position++;
        row->basis = Basis::Stored;
        if (row->isWholeModel())
            whole.push_back(row);
    }
    dropUnlessRising(whole, &Checkpoint::epoch);
    dropUnlessRising(whole, &Checkpoint::step);
}

} // namespace cairn
