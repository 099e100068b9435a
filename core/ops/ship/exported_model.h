/// A model between the two halves of an export: its weights are chosen, and its files are yet to be laid out.
#pragma once

#include "core/frameworks/hub/model_configuration.h"
#include "core/ops/export/resave.h"
#include "core/runs/contents/weight.h"

namespace cairn {

struct ExportedModel {
    WeightList weights;
    Checkpoint source;         ///< Has all that goes with the weights. After a merge, it is the base.
    std::string adapterFolder; ///< Set after a merge.
    ConfigurationChanges changes;
    Replacements replacements; ///< Those weights whose values are not the source's own.
};

} // namespace cairn
