/// The commands, and the options that the parser fills in for them.
#pragma once

#include "core/engine/engine.h"

namespace cairn::cli {

enum class ExitCode : std::uint8_t { Done = 0, FoundSomething = 1, Failed = 2, Interrupted = 130 };

/// Everything that can be typed. Each command reads the part that it declares in `command_line.cpp`.
struct Options {
    std::vector<std::string> paths;
    RankOptions ranking;
    bool json = false;
    bool csv = false;
    bool latest = false;
    bool statistics = false;
    bool all = false;
    std::string match;
    bool python = false;
    bool unpacks = false;
    std::optional<std::size_t> depth;
    RunSelection selection;
    CompareOptions comparing;
    std::optional<CheckPart> part;
    bool mergesParts = false;
    bool printsId = false;

    bool applies = false;
    bool isDryRun = false;
    bool isPermanent = false;
    bool forces = false;
    bool inPlace = false;
    PruneRules rules;
    ExportOptions exporting;
    ResaveOptions resaving;
    std::size_t best = 0;
    std::string folder;
    std::string note;
};

ExitCode runLs(Engine& engine, const Options& options, const Context& context);
ExitCode runRuns(Engine& engine, const Options& options, const Context& context);
ExitCode runBest(Engine& engine, const Options& options, const Context& context);
ExitCode runShow(Engine& engine, const Options& options, const Context& context);
ExitCode runTensors(Engine& engine, const Options& options, const Context& context);
ExitCode runCheck(Engine& engine, const Options& options, const Context& context);

ExitCode runDiff(Engine& engine, const Options& options, const Context& context);
ExitCode runQuant(Engine& engine, const Options& options, const Context& context);
ExitCode runPrune(Engine& engine, const Options& options, const Context& context);
ExitCode runRm(Engine& engine, const Options& options, const Context& context);
ExitCode runPin(Engine& engine, const Options& options, const Context& context);
ExitCode runUnpin(Engine& engine, const Options& options, const Context& context);
ExitCode runUndo(Engine& engine, const Options& options, const Context& context);
ExitCode runPurge(Engine& engine, const Options& options, const Context& context);
ExitCode runRepair(Engine& engine, const Options& options, const Context& context);
ExitCode runExport(Engine& engine, const Options& options, const Context& context);
ExitCode runResave(Engine& engine, const Options& options, const Context& context);
ExitCode runAverage(Engine& engine, const Options& options, const Context& context);
ExitCode runServe(Engine& engine, const Options& options, const Context& context);
ExitCode runUnpack(Engine& engine, const Options& options, const Context& context);

} // namespace cairn::cli
