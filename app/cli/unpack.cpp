#include "core/ops/unpack/unpack.h"
#include "app/cli/commands.h"
#include "app/cli/json_writer.h"
#include "app/cli/terminal.h"

#include <algorithm>

namespace cairn::cli {

ExitCode runUnpack(const Options& options, const Context& context) {
    const std::string& archive = options.paths.front();
    const auto onWait = [&] { complain(archive + ": waiting for another process, which is extracting it"); };
    const UnpackReport report = unpack(archive, {options.folder, options.isDryRun, onWait}, context);
    std::ranges::for_each(report.extracted.warnings, complain);
    if (options.json) {
        JsonWriter json;
        json.beginObject().field("path", report.folder).field("applied", !report.wasSkipped && !options.isDryRun);
        json.field("skipped", report.wasSkipped).field("files", report.extracted.files);
        json.field("bytes", report.extracted.bytes).field("seconds", report.time.count());
        json.list("warnings", report.extracted.warnings).end();
    } else if (report.wasSkipped) {
        printLine("Already extracted to " + report.folder + '.');
    } else {
        printLine((options.isDryRun ? "Would extract to " : "Extracted to ") + report.folder + ": " + report.summary() +
                  '.');
    }
    return done;
}

} // namespace cairn::cli
