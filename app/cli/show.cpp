#include "app/cli/commands.h"
#include "app/cli/run_output.h"
#include "app/cli/terminal.h"
#include "core/base/display.h"
#include "core/runs/summary.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <utility>

namespace cairn::cli {
namespace {

using Rows = std::vector<std::vector<Cell>>;

Json propertiesJson(const Properties& properties) {
    Json object = Json::object();
    for (const Property& property : properties)
        object = extended(std::move(object), {{property.name, property.value}});
    return object;
}

JsonRow nodeJson(const RawNode& node) {
    JsonRow row{objectOf({{"key", node.name}, {"type", node.type}, {"summary", node.summary}})};
    if (node.isOpened)
        row.lists.push_back(listOf("children", node.children, nodeJson));
    return row;
}

JsonRow treeJson(const OpenedFile& opened) {
    return {objectOf({{"file", opened.file.path},
                      {"type", opened.root.type},
                      {"summary", opened.root.summary},
                      {"cut_short", opened.isCutShort}}),
            {listOf("children", opened.root.children, nodeJson)}};
}

void printDetailsAsJson(const Run& run, const Checkpoint& checkpoint, const CheckpointDetails& details) {
    Json sections;
    for (std::size_t i = 0; i < sectionCount; ++i)
        sections[std::string(nameOf(static_cast<Section>(i)))] = details.sectionBytes.at(i);
    Json head = withRanking(extended(checkpointJson(checkpoint), {{"run", run.path}}), run);
    printJson({extended(std::move(head), {{"train_state", propertiesJson(details.trainState)},
                                          {"hyperparameters", propertiesJson(details.hyperparameters)},
                                          {"sections", std::move(sections)}}),
               {bestKJson(run), listOf("tree", details.files, treeJson)}});
}

void printSection(std::string_view title, const Rows& rows) {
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
    Rows rows;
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

void addChildren(const RawNode& parent, std::size_t depth, Rows& rows) {
    for (const RawNode& child : parent.children) {
        rows.push_back({std::string(2 * depth, ' ') + shortened(child.name, 70),
                        {child.summary, child.isOpened ? Style::Faint : Style::Plain}});
        addChildren(child, depth + 1, rows);
    }
}

void printTree(const OpenedFile& opened) {
    Rows rows;
    if (!opened.root.hasChildren)
        rows.push_back({fileStem(opened.file.path), opened.root.summary});
    addChildren(opened.root, 0, rows);
    if (opened.isCutShort)
        rows.push_back({"…", "cut short; lower --depth, or use `cairn tensors`"});
    printSection(fmt::format("Contents of {}", fileName(opened.file.path)), rows);
}

void printText(const Run& run, const Checkpoint& checkpoint, const CheckpointDetails& details) {
    printSummary(run, checkpoint);
    printProperties("Train state", details.trainState);
    Rows rows;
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
    printSection("Size by section", rows);
    for (const OpenedFile& opened : details.files) {
        if (opened.root.isOpened)
            printTree(opened);
    }
}

} // namespace

ExitCode runShow(Engine& engine, const Options& options, const Context& context) {
    const Choice choice =
        engine.ask(request::Choose{options.paths.front(), options.ranking, request::Purpose::Show}, context, complain);
    const Checkpoint& checkpoint = *choice.checkpoint;
    const CheckpointDetails details = engine.ask(
        request::ReadDetails{.subject = {choice.run, &checkpoint}, .listsTensors = false, .treeDepth = options.depth},
        context);
    if (details.files.empty() && checkpoint.problem)
        throw Error(ErrorCode::Io, checkpoint.problem->message, checkpoint.path);
    for (const auto* messages : {&choice.remarks, &details.warnings}) {
        for (const std::string& message : *messages)
            complain(message);
    }
    if (options.json)
        printDetailsAsJson(*choice.run, checkpoint, details);
    else
        printText(*choice.run, checkpoint, details);
    return ExitCode::Done;
}

} // namespace cairn::cli
