#pragma once

#include "core/analysis/difference.h"
#include "core/base/context.h"
#include "core/ops/export/export.h"
#include "core/ops/export/resave.h"
#include "core/ops/prune/prune_plan.h"
#include "core/runs/ranking/ranking.h"

namespace cairn::cli {

enum ExitCode { done = 0, foundSomething = 1, failed = 2, interrupted = 130 };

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
    std::size_t depth = 3;
    ErrorBounds tolerance;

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
};

ExitCode runLs(const Options& options, const Context& context);
ExitCode runBest(const Options& options, const Context& context);
ExitCode runShow(const Options& options, const Context& context);
ExitCode runTensors(const Options& options, const Context& context);
ExitCode runCheck(const Options& options, const Context& context);

ExitCode runDiff(const Options& options, const Context& context);
ExitCode runQuant(const Options& options, const Context& context);
ExitCode runPrune(const Options& options, const Context& context);
ExitCode runUndo(const Options& options, const Context& context);
ExitCode runPurge(const Options& options, const Context& context);
ExitCode runRepair(const Options& options, const Context& context);
ExitCode runExport(const Options& options, const Context& context);
ExitCode runResave(const Options& options, const Context& context);
ExitCode runAverage(const Options& options, const Context& context);
ExitCode runUnpack(const Options& options, const Context& context);

} // namespace cairn::cli
