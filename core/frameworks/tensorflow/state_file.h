/// The text file `checkpoint`, in which TensorFlow lists a folder's saves and names the latest.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace cairn {

constexpr std::string_view stateFileName = "checkpoint";

/// Its paths are prefixes, to which ".index" and the shards' suffixes are added.
struct CheckpointState {
    struct Save {
        std::string path;
        std::string timestamp; ///< As it was written. Empty in a file that has none.
        bool operator==(const Save&) const = default;
    };

    std::string latest;
    std::vector<Save> saves; ///< Oldest first.
    std::string lastPreserved;

    bool operator==(const CheckpointState&) const = default;
};

/// Throws for normalized text that TensorFlow would not take either.
CheckpointState parseCheckpointState(std::string_view text);
/// As TensorFlow writes it.
std::string textOf(const CheckpointState& state);

} // namespace cairn
