/// What the Compare page offers for its two sides.
#pragma once

#include "model/shell/selection.h"

#include <QStringList>

namespace cairn {

/// The first two are the pair that the selection asks for, with the older or the leading one first.
struct Comparables {
    std::vector<Subject> subjects;
    QStringList labels;
};

/// Several picks are compared with each other. One checkpoint is compared with the one before it, and one run with
/// the leader.
Comparables comparablesOf(const Standings& standings, const Selection& selection);

} // namespace cairn
