#include "core/runs/scan/run_home.h"

#include "core/runs/frameworks.h"
#include "core/runs/matching/log_search.h"
#include "core/runs/scan/folder.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {

void settleHome(Run& run, const Context& context) {
    const std::string above = homeOf(run.path, context);
    const auto liesAbove = [&](const RunLog& log) {
        const bool isBelowAbove = above == "." ? staysInside(log.path) : log.path.starts_with(joinPath(above, ""));
        return isBelowAbove && !log.path.starts_with(joinPath(run.path, ""));
    };
    if (run.home == run.path && above != run.path && std::ranges::any_of(run.logs, liesAbove))
        run.home = above;
}

void findSettingsFile(Run& run, const Frameworks& frameworks, const Context& context) {
    Names names{
        "hparams.json", "hyperparameters.yaml", "hyperparameters.json", "args.yaml",   "args.json", "config.yaml",
        "config.yml",   "config.json",          "params.yaml",          "params.json", "cfg.yaml",  "opt.yaml",
        "opts.json",    "settings.json"};
    for (const Framework& framework : frameworks.all()) {
        if (!framework.settingsFile.empty())
            names.push_back(framework.settingsFile);
    }
    for (const std::string& folder : std::set{run.home, run.path}) {
        if (!run.hyperparameterFile.empty())
            return;
        const std::vector<FolderEntry> entries = entriesOrNone(folder, context);
        for (auto name = names.begin(); name != names.end() && run.hyperparameterFile.empty(); ++name)
            run.hyperparameterFile = findFile(folder, entries, *name);
    }
}

} // namespace cairn
