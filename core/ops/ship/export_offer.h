/// What suits a checkpoint, for a front end that asks how to export it.
#pragma once

#include "core/base/context.h"
#include "core/runs/checkpoint.h"

namespace cairn {

struct OfferedSource {
    std::string section; ///< For `WeightChoice::section`.
    std::string label;
};

struct ExportOffer {
    std::vector<OfferedSource> sources; ///< The first is what an export takes by default.
    std::string format;                 ///< The one that suits it best.
    bool hasNativeForm = false;         ///< One that differs from all the other formats.
    bool isAdapter = false;
    std::string base; ///< Where the adapter's base was found, if it was and the adapter can be merged.
};

/// Never throws for a bad checkpoint, since planning its export tells what is wrong.
ExportOffer offerExport(const Checkpoint& checkpoint, const Context& context);

} // namespace cairn
