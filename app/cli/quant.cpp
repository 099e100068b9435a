#include "app/cli/commands.h"
#include "app/cli/run_output.h"
#include "app/cli/table.h"
#include "core/base/display.h"

namespace cairn::cli {
namespace {

Json scaleJson(const ScaleCandidate& candidate) {
    return objectOf(
        {{"description", candidate.description}, {"weight_rel_l2", candidate.weightError}, {"fits", candidate.fits}});
}

JsonRow layerJson(const LayerReport& layer) {
    return {objectOf({{"name", layer.name},
                      {"output_rel_l2", layer.outputError},
                      {"weight_rel_l2", layer.weightError},
                      {"dumped_output_rel_l2", layer.dumpedOutputError},
                      {"notes", layer.notes},
                      {"problem", textOrNull(layer.problem)}}),
            {listOf("scales", layer.candidates, scaleJson), listOf("outliers", layer.outliers)}};
}

std::string errorText(double error) {
    return formatNumber(error, 3);
}

void printTable(std::span<const LayerReport> layers) {
    Table table;
    table.addColumn("layer");
    table.addColumn("output error", Table::Align::Right);
    table.addColumn("weight error", Table::Align::Right);
    table.addColumn("outlier channels");
    table.addColumn("scale");
    for (const LayerReport& layer : layers)
        table.addRow({layer.name, textOf(layer.outputError, errorText), textOf(layer.weightError, errorText),
                      Cell(describe(layer.outliers), Style::Bad),
                      layer.candidates.empty() ? "" : layer.candidates.front().description});
    table.print("");
    for (const LayerReport& layer : layers) {
        for (const std::string& remark : layer.remarks())
            printLine(layer.name + ": " + remark, Style::Faint);
    }
}

} // namespace

ExitCode runQuant(Engine& engine, const Options& options, const Context& context) {
    const RunPtr run = engine.ask(request::FindDumps{options.paths.front()}, context);
    const std::vector<LayerReport> layers = engine.ask(request::ReportQuantization{run}, context);
    if (options.json)
        printJson({.lists = {listOf("layers", layers, layerJson)}});
    else
        printTable(layers);
    for (const LayerReport& layer : layers) {
        if (!layer.problem.empty())
            complain(layer.problem);
    }
    return std::ranges::all_of(layers, [](const LayerReport& layer) { return layer.problem.empty(); })
               ? ExitCode::Done
               : ExitCode::Failed;
}

} // namespace cairn::cli
