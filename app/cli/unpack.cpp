#include "app/cli/commands.h"
#include "app/cli/json_output.h"
#include "app/cli/terminal.h"

#include <algorithm>

namespace cairn::cli {

ExitCode runUnpack(Engine& engine, const Options& options, const Context& context) {
    const std::string& archive = options.paths.front();
    const auto onWait = [&](Nothing) { complain(archive + ": waiting for another process, which is extracting it"); };
    const UnpackReport report = engine.ask(request::Unpack{archive, options.folder, options.isDryRun}, context, onWait);
    std::ranges::for_each(report.extracted.warnings, complain);
    if (options.json) {
        printJson({objectOf({{"path", report.folder},
                             {"applied", !report.wasSkipped && !options.isDryRun},
                             {"skipped", report.wasSkipped},
                             {"files", report.extracted.files},
                             {"bytes", report.extracted.bytes},
                             {"seconds", report.time},
                             {"warnings", report.extracted.warnings}})});
    } else if (report.wasSkipped) {
        printLine("Already extracted to " + report.folder + '.');
    } else {
        printLine((options.isDryRun ? "Would extract to " : "Extracted to ") + report.folder + ": " + report.summary() +
                  '.');
    }
    return ExitCode::Done;
}

} // namespace cairn::cli
