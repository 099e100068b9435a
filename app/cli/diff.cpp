#include "app/cli/commands.h"
#include "app/cli/json_writer.h"
#include "app/cli/run_output.h"
#include "app/cli/terminal.h"
#include "core/base/display.h"
#include "core/base/unicode.h"
#include "core/ops/compare/compare.h"

namespace cairn::cli {
namespace {

constexpr std::size_t mostRows = 40;

std::string shortenedInTheMiddle(std::string_view text, std::size_t maximumBytes) {
    if (text.size() <= maximumBytes)
        return std::string(text);
    std::string_view tail = text.substr(text.size() - maximumBytes / 2);
    while (!tail.empty() && isContinuationByte(tail.front()))
        tail.remove_prefix(1);
    return shortened(text, maximumBytes / 2).append(tail);
}

std::array<std::optional<double>, 3> figuresOf(const TensorComparison& row) {
    const auto& found = row.result.difference;
    if (!found)
        return {};
    return {found->maxAbs, found->relativeL2, found->cosine};
}

void writeJson(const Subject& a, const Subject& b, const Comparison& comparison) {
    JsonWriter json;
    json.beginObject().field("a", a.path()).field("b", b.path()).key("tensors").beginArray();
    for (const TensorComparison& row : comparison.tensors) {
        const auto [maxAbs, relativeL2, cosine] = figuresOf(row);
        json.beginObject().field("name", row.name).field("status", nameOf(row.agreement));
        json.field("max_abs", maxAbs).field("rel_l2", relativeL2).field("cosine", cosine);
        json.textOrNull("note", row.remark()).end();
    }
    json.end().key("hyperparameters").beginArray();
    for (const SettingChange& change : comparison.hyperparameters) {
        json.beginObject().field("name", change.name);
        writeProperty(json.key("a"), change.a.value_or(Property()));
        writeProperty(json.key("b"), change.b.value_or(Property()));
        json.end();
    }
    json.end().end();
}

void printTables(const Comparison& comparison, bool showsAll) {
    Table table;
    table.addColumn("name");
    table.addColumn("status");
    for (const std::string_view title : {"max abs", "rel L2", "cosine"})
        table.addColumn(title, Table::Align::Right);
    table.addColumn("");
    const std::size_t differing = comparison.tensors.size() - comparison.count(Agreement::Same);
    const std::size_t shown = showsAll ? comparison.tensors.size() : std::min(differing, mostRows);
    for (const TensorComparison& row : std::span(comparison.tensors).first(shown)) {
        const auto [maxAbs, relativeL2, cosine] = figuresOf(row);
        table.addRow({showsAll ? row.name : shortenedInTheMiddle(row.name, 70),
                      row.result.problem.empty() ? nameOf(row.agreement) : "unreadable", textOf(maxAbs, numberText),
                      textOf(relativeL2, numberText), cosine ? formatNumber(*cosine, 7) : "", row.remark()});
    }
    table.print("");
    printLine(comparison.summary() + (shown < differing ? "; --all lists every one." : "."), Style::Heading);

    Table settings;
    for (const std::string_view title : {"hyperparameter", "A", "B"})
        settings.addColumn(title);
    for (const SettingChange& change : comparison.hyperparameters)
        settings.addRow({change.name, change.a ? change.a->text() : "-", change.b ? change.b->text() : "-"});
    print(comparison.hyperparameters.empty() ? "" : "\n");
    settings.print("");
}

} // namespace

ExitCode runDiff(const Options& options, const Context& context) {
    const Subject a = findSubject(options.paths.at(0), context, options.ranking);
    const Subject b = findSubject(options.paths.at(1), context, options.ranking);
    const Comparison comparison = compare(a, b, options.tolerance, context);
    for (const auto* remarks : {&a.remarks, &b.remarks, &comparison.notes})
        std::ranges::for_each(*remarks, complain);
    if (options.json)
        writeJson(a, b, comparison);
    else
        printTables(comparison, options.all);
    for (const LocatedProblem& found : comparison.problems)
        complain(found.path + ": " + found.problem.message);
    if (comparison.isComplete())
        return comparison.count(Agreement::Same) == comparison.tensors.size() ? done : foundSomething;
    complain(a.path() + " and " + b.path() + " could not be compared in full");
    return failed;
}

} // namespace cairn::cli
