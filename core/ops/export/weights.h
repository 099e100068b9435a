/// Finding the weights that an export takes, and giving them their names.
#pragma once

#include "core/base/context.h"
#include "core/ops/export/output_plan.h"
#include "core/runs/checkpoint.h"
#include "core/runs/contents/weight.h"

namespace cairn {

struct WeightChoice {
    /// The dotted path of what to take in place of the model, such as "ema", or of one tensor. In a folder, also the
    /// name of a file or subfolder.
    std::string section;
    bool salvages = false;
    bool takesModelAlone = false; ///< Without the trained weights that lie beside it, such as a soft prompt.
    bool keepsFolders = false;    ///< Models in different subfolders stay apart, so their names may repeat.
};

/// Finds a checkpoint's weights, and adds its files to the plan's inputs. Damage is refused: at once where the
/// structure shows it, and by a preparation where only the checksums do. The plan's lines tell what is left out.
WeightList findWeights(const Checkpoint& checkpoint, const WeightChoice& choice, OutputPlan& plan,
                       const Context& context);

struct Renaming {
    /// Prefixes and what replaces them. The longest that fits applies, and one prefix may be given several times.
    std::vector<std::pair<std::string, std::string>> prefixes;
    bool isGnmt = false;
};

/// Reads "OLD=NEW".
std::pair<std::string, std::string> parseRename(std::string_view text);
/// Throws on a collision, on a prefix that fits nothing, and where no weight is left.
WeightList renamed(const WeightList& weights, const Renaming& renaming, OutputPlan& plan);

} // namespace cairn
