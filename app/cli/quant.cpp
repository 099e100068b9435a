#include "app/cli/commands.h"
#include "app/cli/json_writer.h"
#include "app/cli/run_output.h"
#include "app/cli/terminal.h"
#include "core/base/display.h"
#include "core/ops/quant/quant_report.h"

namespace cairn::cli {
namespace {

void writeJson(std::span<const LayerReport> layers) {
    JsonWriter json;
    json.beginObject().key("layers").beginArray();
    for (const LayerReport& layer : layers) {
        json.beginObject().field("name", layer.name).field("output_rel_l2", layer.outputError);
        json.field("weight_rel_l2", layer.weightError).field("dumped_output_rel_l2", layer.dumpedOutputError);
        json.key("scales").beginArray();
        for (const ScaleCandidate& candidate : layer.candidates) {
            json.beginObject().field("description", candidate.description);
            json.field("weight_rel_l2", candidate.weightError).field("fits", candidate.fits).end();
        }
        json.end().key("outliers").beginArray();
        for (const Outlier& outlier : layer.outliers)
            json.beginObject().field("channel", outlier.channel).field("ratio", outlier.ratio).end();
        json.end().list("notes", layer.notes).textOrNull("problem", layer.problem).end();
    }
    json.end().end();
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

ExitCode runQuant(const Options& options, const Context& context) {
    const std::vector<LayerReport> layers = reportQuantization(*findDumpRun(options.paths.front(), context), context);
    options.json ? writeJson(layers) : printTable(layers);
    for (const LayerReport& layer : layers) {
        if (!layer.problem.empty())
            complain(layer.problem);
    }
    return std::ranges::all_of(layers, [](const LayerReport& layer) { return layer.problem.empty(); }) ? done : failed;
}

} // namespace cairn::cli
