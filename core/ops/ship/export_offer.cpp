#include "core/ops/ship/export_offer.h"

#include "core/formats/registry.h"
#include "core/frameworks/lora/lora.h"
#include "core/frameworks/registry.h"
#include "core/ops/export/choice_reason.h"
#include "core/ops/ship/hub_export.h"
#include "core/ops/ship/merge.h"
#include "core/storage/path.h"

namespace cairn {
namespace {

std::vector<OfferedSource> sourcesIn(const Contents& contents) {
    const std::vector<StoredModel> shipped = findShippedModels(contents);
    const bool isAverage = !shipped.empty() && shipsAverage(*shipped.front().parts.front());
    std::vector<OfferedSource> sources{{"", isAverage ? "The EMA, which its trainer ships" : "The model's weights"}};
    const auto holds = [&](Section section) {
        return std::ranges::any_of(contents.parts, [&](const Part& part) { return part.holds(section); });
    };
    if (holds(Section::Weights) && holds(Section::Ema))
        sources.push_back(isAverage ? OfferedSource{"weights", "The trained weights"}
                                    : OfferedSource{"ema", "The EMA"});
    std::set<std::string> folders;
    for (const Part& part : contents.parts) {
        const bool isModel = part.role == FileRole::Weights && part.holds(Section::Weights);
        const bool standsApart = part.use == Use::Aside || !part.exportPrefix.empty();
        if (const std::string folder = parentPath(part.name);
            isModel && standsApart && folder != "." && folders.insert(folder).second)
            sources.push_back({folder, folder + " alone"});
    }
    return sources;
}

} // namespace

ExportOffer offerExport(const Checkpoint& checkpoint, const Context& context) {
    const Contents contents = openContents(checkpoint, allFrameworks(), context);
    ExportOffer offer{.sources = sourcesIn(contents), .format = exportFormats().front().name};
    const auto hasNativeFile = [](const Part* part) {
        return part->dialect.writer != nullptr && part->dialect.writer->nativeFile;
    };
    offer.hasNativeForm = std::ranges::any_of(contents.files(), hasNativeFile) ||
                          (checkpoint.resumable && !checkpoint.isFolder && formatNamed(checkpoint.format).isPickled());
    try {
        if (isHubModel(checkpoint, context))
            offer.format = hubFormat;
        OutputPlan keeper;
        const WeightList weights = findWeights(checkpoint, {.takesModelAlone = true}, keeper, context);
        offer.isAdapter = isAdapter(weights);
        offer.base = offer.isAdapter ? findNamedBase(weights, context) : "";
    } catch (const Error&) {
        offer.base.clear();
    }
    return offer;
}

} // namespace cairn
