#include "core/frameworks/shared/other_bests.h"

#include "core/runs/ranking/ranking.h"

namespace cairn {

void mentionBestBy(Run& run, const std::string& metric, Mode mode, std::string_view whose) {
    if (const auto ranked = rankedBy(run, metric, mode); !ranked.empty())
        run.mentions.push_back({ranked.front()->path, std::string(whose) + " ranking by " + metric});
}

} // namespace cairn
