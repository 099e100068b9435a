/// Which of one file's tensors an export takes, and under which names.
#pragma once

#include "core/runs/contents/contents.h"

namespace cairn {

enum class Membership : std::uint8_t {
    None,
    Model,  ///< Part of what was asked for. Its name loses the selection's prefix.
    Beside, ///< Trained weights outside the model, such as a soft prompt. They keep their whole name.
};

struct Selection {
    std::string prefix;              ///< The keys that wrap the model, each with its dot.
    Value model;                     ///< What lies under that prefix.
    std::vector<Membership> members; ///< Of each of the file's tensors.
};

/// `name` is a section, the dotted path of a dict or a tensor, or "" for the model and whatever was trained with it.
Selection selectWeights(const Part& part, const std::string& name);

} // namespace cairn
