#include "app/cli/commands.h"
#include "app/cli/run_output.h"
#include "app/cli/table.h"
#include "core/base/display.h"
#include "core/base/text.h"
#include "core/runs/summary.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <utility>

namespace cairn::cli {
namespace {

using Rows = std::vector<std::vector<Cell>>;

constexpr std::size_t usualDepth = 3;
/// Of each section, unless all is asked for.
constexpr std::size_t rowsShown = 12;
constexpr std::size_t settingsShown = 16;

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

Json adapterJson(const std::optional<AdapterSummary>& adapter) {
    if (!adapter)
        return {};
    return objectOf({{"kind", adapter->kind},
                     {"rank", adapter->rank},
                     {"alpha", adapter->alpha},
                     {"targets", adapter->targets},
                     {"base", textOrNull(adapter->base)},
                     {"options", propertiesJson(adapter->options)}});
}

void printDetailsAsJson(const Run& run, const Checkpoint& checkpoint, const CheckpointDetails& details) {
    Json sections;
    for (std::size_t i = 0; i < sectionCount; ++i)
        sections[std::string(nameOf(static_cast<Section>(i)))] = details.sectionBytes.at(i);
    printJson({extended(chosenJson(checkpoint, run), {{"train_state", propertiesJson(details.trainState)},
                                                      {"hyperparameters", propertiesJson(details.hyperparameters)},
                                                      {"adapter", adapterJson(details.adapter)},
                                                      {"sections", std::move(sections)}}),
               {bestKJson(run), listOf("tree", details.files, treeJson)}});
}

void printSection(std::string_view title, const Rows& rows, bool all, const std::string& footer = {}) {
    if (rows.empty())
        return;
    Table table;
    const std::size_t columns = rows.front().size();
    table.addColumn("", Table::Align::Left, Table::Fit::Yielding);
    for (std::size_t column = 1; column < columns; ++column)
        table.addColumn("", Table::Align::Left, column + 1 == columns ? Table::Fit::Remark : Table::Fit::Whole);
    for (const auto& row : rows)
        table.addRow(row);
    if (all)
        table.keepWhole();
    print("\n");
    printLine(title, Style::Heading);
    table.print();
    if (!footer.empty())
        printText("  " + footer, Style::Faint);
}

void printFolded(std::string_view title, Rows rows, bool all, std::string_view flags = "--all") {
    // A line that says "and 1 more" would save nothing.
    const std::size_t hidden = all || rows.size() <= rowsShown + 1 ? 0 : rows.size() - rowsShown;
    rows.resize(rows.size() - hidden);
    printSection(title, rows, all, hidden == 0 ? "" : fmt::format("and {} more, which {} shows", hidden, flags));
}

Rows rowsOf(const Properties& properties) {
    Rows rows;
    for (const Property& property : properties)
        rows.push_back({property.name, property.text()});
    return rows;
}

/// What a trainer's long list of options holds for those that nobody set.
bool isUnset(const Property& property) {
    return isOneOf(property.text(), {"", "None", "False", "0", "-1", "[]", "{}", "0 items", "no", "none"});
}

bool isOftenTuned(const Property& property) {
    const std::vector<std::string> parts = words(property.name);
    return std::ranges::any_of(parts, [](const std::string& word) {
        return isOneOf(word, {"lr",        "lr0",       "learning", "batch",   "bs",    "epochs",   "decay", "optim",
                              "optimizer", "scheduler", "warmup",   "dropout", "model", "arch",     "seed",  "momentum",
                              "imgsz",     "dataset",   "steps",    "bf16",    "fp16",  "precision"});
    });
}

void printHyperparameters(Properties properties, bool all) {
    const std::size_t count = properties.size();
    std::string footer;
    if (!all && count > settingsShown + 1) {
        const std::size_t unset = std::erase_if(properties, isUnset);
        std::ranges::stable_partition(properties, isOftenTuned);
        properties.resize(std::min(properties.size(), settingsShown));
        footer = fmt::format("and {} more{}, which --all shows", count - properties.size(),
                             unset > 0 ? fmt::format(" ({} of them unset or off)", unset) : "");
    }
    printSection("Hyperparameters", rowsOf(properties), all, footer);
}

void printMetrics(const Run& run, const Checkpoint& checkpoint, bool all) {
    std::vector<std::string> names;
    names.reserve(checkpoint.metrics.size());
    for (const auto& named : checkpoint.metrics)
        names.push_back(named.first);
    Rows rows;
    for (const std::string& name : byInterest(names, run)) {
        const Metric& metric = checkpoint.metrics.at(name);
        std::string origin = fmt::format("from {}", nameOf(metric.source));
        if (const auto& at = metric.loggedAt; at && at->log < run.logs.size())
            origin = fmt::format("from {}, {} {}", fileName(run.logs[at->log].path), nameOf(at->counter),
                                 formatNumber(at->position));
        rows.push_back({name, formatNumber(metric.value, 7), {origin, Style::Faint}});
    }
    printFolded("Metrics", std::move(rows), all);
}

void printBestK(const Run& run, bool all) {
    std::vector<BestKEntry> entries = run.bestK;
    if (!all && entries.size() > rowsShown + 1)
        std::ranges::stable_partition(entries,
                                      [](const BestKEntry& entry) { return entry.state == RecordState::Missing; });
    Rows rows;
    for (const BestKEntry& entry : entries)
        rows.push_back({entry.name,
                        entry.monitor,
                        textOf(entry.score, numberText),
                        {nameOf(entry.state), entry.state == RecordState::Missing ? Style::Bad : Style::Plain},
                        {all ? entry.origin : "", Style::Faint}});
    printFolded("Best-k record", std::move(rows), all);
}

std::string describeSections(const SectionBytes& bytes) {
    std::string text;
    for (std::size_t i = 0; i < sectionCount; ++i) {
        if (bytes.at(i) > 0)
            text += fmt::format("{}{} {}", text.empty() ? "" : ", ", nameOf(static_cast<Section>(i)),
                                formatBytes(bytes.at(i)));
    }
    return text;
}

void printSummary(const Run& run, const Checkpoint& checkpoint, const CheckpointDetails& details) {
    printLine(checkpoint.path, Style::Heading);
    if (checkpoint.status() != Status::Ok)
        printText(fmt::format("  {}: {}", nameOf(checkpoint.status()), checkpoint.explanation()), Style::Bad);
    if (checkpoint.checked && checkpoint.checked->fault && !checkpoint.problem)
        printText("  failed its check: " + checkpoint.checked->fault->message, Style::Bad);
    if (checkpoint.pin)
        printText(checkpoint.pin->empty() ? "  pinned" : "  pinned: " + *checkpoint.pin);
    if (const std::optional<double> score = checkpoint.score(run.monitor))
        printText(fmt::format("  {} {}{}", run.monitor, formatNumber(*score),
                              checkpoint.epoch ? " at epoch " + formatNumber(*checkpoint.epoch) : ""),
                  Style::Heading);
    printText(fmt::format("  {} layout; {}", run.layout, summarize(checkpoint)));
    if (const std::string sections = describeSections(details.sectionBytes); !sections.empty())
        printText("  " + sections);
    if (!run.name.empty())
        printText("  of the run " + run.name);
    if (!run.monitor.empty())
        printText("  ranked by " + describeRanking(run));
    printLogs(run);
    for (const auto* notes : {&checkpoint.notes, &run.notes}) {
        for (const std::string& note : *notes)
            printText("  " + note);
    }
}

void addChildren(const RawNode& parent, std::size_t depth, Rows& rows) {
    for (const RawNode& child : parent.children) {
        rows.push_back({std::string(2 * depth, ' ') + shortened(child.name, 70),
                        {child.summary, child.isOpened ? Style::Faint : Style::Plain}});
        addChildren(child, depth + 1, rows);
    }
}

Rows treeOf(const OpenedFile& opened) {
    Rows rows;
    if (!opened.root.hasChildren)
        rows.push_back({fileStem(opened.file.path), opened.root.summary});
    addChildren(opened.root, 0, rows);
    if (opened.isCutShort)
        rows.push_back({"…", "cut short; lower --depth, or use `cairn tensors`"});
    return rows;
}

/// The top level of a lone file, unless more of it fits.
Rows outlineOf(OpenedFile opened) {
    if (Rows rows = treeOf(opened); rows.size() <= rowsShown)
        return rows;
    for (RawNode& child : opened.root.children)
        child.children.clear();
    return treeOf(opened);
}

/// Each of several files gets one line.
void printOutline(const std::vector<OpenedFile>& files) {
    if (files.size() == 1)
        return printFolded(fmt::format("Contents of {}", fileName(files.front().file.path)), outlineOf(files.front()),
                           false, "--all or --depth");
    Rows rows;
    for (const OpenedFile& opened : files)
        rows.push_back({fileName(opened.file.path), opened.root.summary});
    printFolded("Files (--all or --depth opens them)", std::move(rows), false);
}

void printDetails(const Run& run, const Checkpoint& checkpoint, const CheckpointDetails& details,
                  const Options& options) {
    printSummary(run, checkpoint, details);
    if (details.adapter)
        printSection("Adapter", rowsOf(details.adapter->lines()), options.all);
    printMetrics(run, checkpoint, options.all);
    printFolded("Train state", rowsOf(details.trainState), options.all);
    printHyperparameters(details.hyperparameters, options.all);
    printBestK(run, options.all);
    if (!options.all && !options.depth)
        return printOutline(details.files);
    for (const OpenedFile& opened : details.files) {
        if (opened.root.isOpened)
            printSection(fmt::format("Contents of {}", fileName(opened.file.path)), treeOf(opened), true);
    }
}

CheckpointDetails readToShow(Engine& engine, const Subject& subject, const Options& options, const Context& context) {
    const auto readDownTo = [&](std::size_t depth) {
        return engine.ask(request::ReadDetails{.subject = subject, .listsTensors = false, .treeDepth = depth}, context);
    };
    if (options.depth || options.all || options.json)
        return readDownTo(options.depth.value_or(usualDepth));
    // A tree that is cut short in its second level has lost the rest of its first.
    CheckpointDetails details = readDownTo(2);
    return details.files.size() == 1 && details.files.front().isCutShort ? readDownTo(1) : details;
}

} // namespace

ExitCode runShow(Engine& engine, const Options& options, const Context& context) {
    const Choice choice =
        engine.ask(request::Choose{options.paths.front(), options.ranking, request::Purpose::Show}, context, complain);
    const Checkpoint& checkpoint = *choice.checkpoint;
    const CheckpointDetails details = readToShow(engine, {choice.run, &checkpoint}, options, context);
    if (details.files.empty() && checkpoint.problem)
        throw Error(ErrorCode::Io, checkpoint.problem->message, checkpoint.path);
    for (const auto* messages : {&choice.remarks, &details.warnings}) {
        for (const std::string& message : *messages)
            complain(message);
    }
    if (options.json)
        printDetailsAsJson(*choice.run, checkpoint, details);
    else
        printDetails(*choice.run, checkpoint, details, options);
    return ExitCode::Done;
}

} // namespace cairn::cli
