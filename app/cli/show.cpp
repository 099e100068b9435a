#include "app/cli/run_output.h"
#include "app/cli/terminal.h"
#include "core/base/display.h"
#include "core/document/shown_value.h"
#include "core/frameworks/registry.h"
#include "core/ops/choose/choose.h"
#include "core/runs/contents/details.h"
#include "core/runs/summary.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <utility>

namespace cairn::cli {
namespace {

constexpr std::size_t mostTreeNodes = 2000;

void writeProperties(JsonWriter& json, std::string_view name, const Properties& properties) {
    json.key(name).beginObject();
    for (const Property& property : properties)
        writeProperty(json.key(property.name), property);
    json.end();
}

void writeTree(JsonWriter& json, const Document& document, std::size_t maximumDepth) {
    json.beginObject().field("file", document.path).field("type", typeNameOf(document.root));
    json.field("summary", summaryOf(document.root)).key("children").beginArray();
    std::size_t open = 0;
    const auto closeTo = [&](std::size_t depth) {
        for (; open > depth; --open)
            json.end().end();
    };
    const bool isWhole =
        maximumDepth == 0 ||
        visitShownTree(document.root, maximumDepth, mostTreeNodes,
                       [&](const ShownValue& child, std::size_t depth, bool opened) {
                           closeTo(depth);
                           json.beginObject().field("key", child.name()).field("type", typeNameOf(child.value));
                           json.field("summary", child.summary());
                           opened ? json.key("children").beginArray() : json.end();
                           open += opened ? 1 : 0;
                       });
    closeTo(0);
    json.end().field("cut_short", !isWhole).end();
}

void printJson(const Run& run, const Checkpoint& checkpoint, const Details& details, std::size_t depth) {
    JsonWriter json;
    writeCheckpointFields(json.beginObject(), checkpoint);
    writeRankingFields(json.field("run", run.path), run);
    writeProperties(json, "train_state", details.trainState);
    writeProperties(json, "hyperparameters", details.hyperparameters);
    writeBestK(json, run);
    json.key("sections").beginObject();
    for (std::size_t i = 0; i < sectionCount; ++i)
        json.field(nameOf(static_cast<Section>(i)), details.sectionBytes.at(i));
    json.end().key("tree").beginArray();
    for (const Part& part : details.contents.parts)
        writeTree(json, *part.document, depth);
    json.end().end();
}

void printSection(std::string_view title, const std::vector<std::vector<Cell>>& rows) {
    if (rows.empty())
        return;
    Table table;
    for (std::size_t column = 0; column < rows.front().size(); ++column)
        table.addColumn("");
    for (const auto& row : rows)
        table.addRow(row);
    print("\n");
    printLine(title, Style::Heading);
    table.print();
}

void printProperties(std::string_view title, const Properties& properties) {
    std::vector<std::vector<Cell>> rows;
    for (const Property& property : properties)
        rows.push_back({property.name, property.text()});
    printSection(title, rows);
}

void printSummary(const Run& run, const Checkpoint& checkpoint) {
    printLine(checkpoint.path, Style::Heading);
    printLine(fmt::format("  {} layout; {}", run.layout, summarize(checkpoint)));
    if (checkpoint.status() != Status::Ok)
        printLine(fmt::format("  {}: {}", nameOf(checkpoint.status()), checkpoint.explanation()), Style::Bad);
    if (!run.monitor.empty())
        printLine("  ranked by " + describeRanking(run));
    for (const auto* notes : {&checkpoint.notes, &run.notes}) {
        for (const std::string& note : *notes)
            printLine("  " + note);
    }
}

void printText(const Run& run, const Checkpoint& checkpoint, const Details& details, std::size_t maximumDepth) {
    printSummary(run, checkpoint);
    printProperties("Train state", details.trainState);
    std::vector<std::vector<Cell>> rows;
    for (const auto& [name, metric] : checkpoint.metrics)
        rows.push_back(
            {name, formatNumber(metric.value, 7), {fmt::format("from {}", nameOf(metric.source)), Style::Faint}});
    printSection("Metrics", std::exchange(rows, {}));
    printProperties("Hyperparameters", details.hyperparameters);
    for (const BestKEntry& entry : run.bestK)
        rows.push_back({entry.name,
                        entry.monitor,
                        textOf(entry.score, numberText),
                        {nameOf(entry.state), entry.state == RecordState::Missing ? Style::Bad : Style::Plain},
                        {entry.origin, Style::Faint}});
    printSection("Best-k record", std::exchange(rows, {}));
    for (std::size_t i = 0; i < sectionCount; ++i) {
        if (details.sectionBytes.at(i) > 0)
            rows.push_back({nameOf(static_cast<Section>(i)), formatBytes(details.sectionBytes.at(i))});
    }
    printSection("Size by section", std::exchange(rows, {}));

    for (const Part& part : maximumDepth > 0 ? details.contents.parts : std::vector<Part>()) {
        const Document& document = *part.document;
        if (!hasChildren(document.root))
            rows.push_back({fileStem(document.path), summaryOf(document.root)});
        const bool isWhole = visitShownTree(
            document.root, maximumDepth, mostTreeNodes, [&](const ShownValue& child, std::size_t depth, bool opened) {
                rows.push_back({std::string(2 * depth, ' ') + shortened(child.name(), 70),
                                {child.summary(), opened ? Style::Faint : Style::Plain}});
            });
        if (!isWhole)
            rows.push_back({"…", "cut short; lower --depth, or use `cairn tensors`"});
        printSection(fmt::format("Contents of {}", fileName(document.path)), std::exchange(rows, {}));
    }
}

} // namespace

ExitCode runShow(const Options& options, const Context& context) {
    const std::string& where = options.paths.front();
    const Choice choice = chooseToShow(scanAndWarn(options, context).runs, where);
    const Checkpoint& checkpoint = *choice.checkpoint;
    const Details details = readDetails(*choice.run, checkpoint, allFrameworks(), context);
    if (details.contents.parts.empty() && checkpoint.problem)
        throw Error(ErrorCode::Io, checkpoint.problem->message, checkpoint.path);
    for (const auto* messages : {&choice.remarks, &details.warnings}) {
        for (const std::string& message : *messages)
            complain(message);
    }
    (options.json ? printJson : printText)(*choice.run, checkpoint, details, options.depth);
    return done;
}

} // namespace cairn::cli
