#include "app/cli/commands.h"
#include "app/cli/json_output.h"
#include "app/cli/table.h"
#include "core/base/display.h"

#include <fmt/format.h>

namespace cairn::cli {
namespace {

Json itemJson(const RemovedItem& item) {
    return objectOf({{"path", item.path},
                     {"action", "remove"},
                     {"kind", item.isRun ? "run" : "checkpoint"},
                     {"checkpoints", item.checkpoints},
                     {"other_files", item.otherFiles},
                     {"bytes_freed", item.bytesFreed}});
}

void printItems(const Removals& removals) {
    Table table;
    table.addColumn("remove", Table::Align::Left, Table::Fit::Elided);
    table.addColumn("frees", Table::Align::Right);
    table.addColumn("", Table::Align::Left, Table::Fit::Remark);
    for (const RemovedItem& item : removals.items) {
        const std::string holds = "a whole run: " + item.describeContents();
        table.addRow({item.path, formatBytes(item.bytesFreed), item.isRun ? holds : ""});
    }
    table.print();
}

std::string outcomeOf(const PlannedRemoval& planned, const Options& options) {
    if (options.applies && options.isPermanent)
        return "Done, permanently.";
    if (options.applies)
        return fmt::format("Done. No space is free until `cairn purge`, and until then `cairn undo {}` reverses it.",
                           planned.removals.folder);
    if (planned.hasTrash)
        return "This is only the plan; --apply carries it out.";
    return "This is only the plan. A remote has no trash, so --apply needs --permanent.";
}

} // namespace

ExitCode runRm(Engine& engine, const Options& options, const Context& context) {
    const PlannedRemoval planned = engine.ask(request::PlanRemoval{options.paths}, context);
    const Removals& removals = planned.removals;
    if (!options.json)
        printItems(removals);
    std::ranges::for_each(removals.warnings, complain);
    if (options.applies)
        engine.ask(request::Apply{planned.plan, options.isPermanent}, context);
    if (options.json) {
        printJson({objectOf({{"applied", options.applies},
                             {"bytes_freed", removals.bytesFreed()},
                             {"folder", removals.folder},
                             {"warnings", removals.warnings}}),
                   {listOf("plan", removals.items, itemJson)}});
        return ExitCode::Done;
    }
    printLine(fmt::format("Remove {}, which frees {}.", removals.describeItems(), formatBytes(removals.bytesFreed())));
    printLine(outcomeOf(planned, options));
    return ExitCode::Done;
}

ExitCode runPin(Engine& engine, const Options& options, const Context& context) {
    engine.ask(request::Pin{options.paths, options.note}, context);
    if (options.json) {
        printJson({objectOf({{"pinned", options.paths}})});
        return ExitCode::Done;
    }
    for (const std::string& path : options.paths)
        printLine("Pinned " + path);
    return ExitCode::Done;
}

ExitCode runUnpin(Engine& engine, const Options& options, const Context& context) {
    const std::vector<std::string> freed = engine.ask(request::Unpin{options.paths}, context);
    if (options.json) {
        printJson({objectOf({{"unpinned", freed}})});
        return ExitCode::Done;
    }
    for (const std::string& path : options.paths)
        printLine(std::ranges::count(freed, path) > 0 ? "Unpinned " + path : path + " had no pin of its own");
    return ExitCode::Done;
}

} // namespace cairn::cli
