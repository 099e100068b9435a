/// A home-made training loop with a log beside its saves, and what Cairn concludes from the two.
#pragma once

#include "core/runs/scan/scan.h"

namespace cairn::test {

using Losses = std::vector<double>;

/// The third epoch is the best.
inline const Losses losses{0.9132, 0.6271, 0.3054, 0.4418, 0.5763, 0.7349};

/// A CSV log with these validation losses.
std::string table(const Losses& values, int firstEpoch = 1);
/// A TensorBoard log with these values under one tag.
std::string events(const std::string& tag, const Losses& values, int first = 1, int spacing = 1);
void writeLoop(const std::string& folder, const std::vector<int>& epochs = {1, 2, 3, 4, 5, 6});

RunPtr runIn(const std::string& folder, const RankOptions& options = {});
/// The best checkpoint's name, or "" where there is none.
std::string bestIn(const std::string& folder, const RankOptions& options = {});
Remedy remedyIn(const std::string& folder, const RankOptions& options = {});
/// The proof and the offset of the run's first log, or "" where it is unmatched.
std::string proofIn(const Run& run);

} // namespace cairn::test
