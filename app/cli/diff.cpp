#include "app/cli/commands.h"
#include "app/cli/run_output.h"
#include "app/cli/table.h"
#include "core/base/display.h"
#include "core/base/unicode.h"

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

std::array<std::optional<double>, 3> figuresOf(const ComparedTensor& row) {
    const auto& found = row.result.difference;
    if (!found)
        return {};
    return {found->maxAbs, found->relativeL2, found->cosine};
}

Json tensorJson(const ComparedTensor& row) {
    const auto [maxAbs, relativeL2, cosine] = figuresOf(row);
    return objectOf({{"name", row.name},
                     {"status", nameOf(row.agreement)},
                     {"max_abs", maxAbs},
                     {"rel_l2", relativeL2},
                     {"cosine", cosine},
                     {"note", textOrNull(row.remark)}});
}

Json settingJson(const SettingChange& change) {
    return objectOf({{"name", change.name},
                     {"a", change.a ? Json(change.a->value) : Json()},
                     {"b", change.b ? Json(change.b->value) : Json()}});
}

void printTables(const ComparisonReport& comparison, bool showsAll) {
    Table table;
    table.addColumn("name");
    table.addColumn("status");
    for (const std::string_view title : {"max abs", "rel L2", "cosine"})
        table.addColumn(title, Table::Align::Right);
    table.addColumn("");
    const std::size_t shown = showsAll ? comparison.tensors.size() : std::min(comparison.differing, mostRows);
    for (const ComparedTensor& row : std::span(comparison.tensors).first(shown)) {
        const auto [maxAbs, relativeL2, cosine] = figuresOf(row);
        table.addRow({showsAll ? row.name : shortenedInTheMiddle(row.name, 70),
                      row.result.problem.empty() ? nameOf(row.agreement) : "unreadable", textOf(maxAbs, numberText),
                      textOf(relativeL2, numberText), cosine ? formatNumber(*cosine, 7) : "", row.remark});
    }
    table.print("");
    printLine(comparison.summary + (shown < comparison.differing ? "; --all lists every one." : "."), Style::Heading);

    Table settings;
    for (const std::string_view title : {"hyperparameter", "A", "B"})
        settings.addColumn(title);
    for (const SettingChange& change : comparison.hyperparameters)
        settings.addRow({change.name, change.a ? change.a->text() : "-", change.b ? change.b->text() : "-"});
    if (!comparison.hyperparameters.empty())
        print("\n");
    settings.print("");
}

} // namespace

ExitCode runDiff(Engine& engine, const Options& options, const Context& context) {
    const Subject a = engine.ask(request::FindSubject{options.paths.at(0), options.ranking}, context);
    const Subject b = engine.ask(request::FindSubject{options.paths.at(1), options.ranking}, context);
    const ComparisonReport comparison = engine.ask(request::Compare{a, b, options.comparing}, context);
    for (const auto* remarks : {&a.remarks, &b.remarks, &comparison.notes})
        std::ranges::for_each(*remarks, complain);
    if (options.json)
        printJson({objectOf({{"a", a.path()}, {"b", b.path()}}),
                   {listOf("tensors", comparison.tensors, tensorJson),
                    listOf("hyperparameters", comparison.hyperparameters, settingJson)}});
    else
        printTables(comparison, options.all);
    for (const LocatedProblem& found : comparison.problems)
        complain(found.path + ": " + found.problem.message);
    if (comparison.isComplete)
        return comparison.differing == 0 ? ExitCode::Done : ExitCode::FoundSomething;
    complain(a.path() + " and " + b.path() + " could not be compared in full");
    return ExitCode::Failed;
}

} // namespace cairn::cli
