#include "app/cli/run_output.h"
#include "app/cli/terminal.h"
#include "core/ops/choose/choose.h"
#include "core/ops/choose/unread.h"
#include "core/storage/local/process.h"

namespace cairn::cli {

ExitCode runBest(const Options& options, const Context& context) {
    const ScanResult result = scanAndWarn(options, context);
    requireListed(result);
    const std::string& where = options.paths.front();
    const Choice choice =
        options.latest ? chooseResumable(result.runs, where, context) : chooseBest(result.runs, where);
    for (const std::string& remark : choice.remarks)
        complain(remark);
    if (options.json) {
        JsonWriter json;
        writeCheckpointFields(json.beginObject(), *choice.checkpoint);
        writeRankingFields(json.field("run", choice.run->path), *choice.run);
        json.end();
    } else if (isTerminal(Stream::Output)) {
        printLine(choice.checkpoint->path);
    } else {
        // A script needs the path's very bytes.
        print(choice.checkpoint->path + '\n');
    }
    return done;
}

} // namespace cairn::cli
