/// A sweep of forty Lightning runs with long names, whose scores follow a formula, so that the right answers are known.
#pragma once

#include <string>
#include <vector>

namespace cairn::test {

/// `lr` matters most, and then `augment`. Run 7 diverges, the last checkpoint of run 13 is cut short, the best of run
/// 21 has a flipped bit, and run 30 died before it saved.
struct Sweep {
    struct Broken {
        std::string name;
        std::string resumeFrom;
    };

    /// What the names of all the runs start with. The names below are without it.
    static constexpr const char* prefix = "vit_tiny_cifar100_";
    static constexpr const char* firstBadLayer = "blocks.1.mlp.fc2.weight";

    std::vector<std::string> byLoss; ///< The runs that saved anything, the best first.
    std::string bestByAccuracy;
    std::string empty;
    Broken diverged;
    Broken truncated;
    Broken flipped;
    std::string flippedCheckpoint;
};

/// All its files are a day old.
Sweep writeSweep(const std::string& folder);

} // namespace cairn::test
