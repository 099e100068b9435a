#include "app/cli/commands.h"
#include "app/cli/run_output.h"
#include "app/cli/terminal.h"
#include "core/storage/local/process.h"

namespace cairn::cli {

ExitCode runBest(Engine& engine, const Options& options, const Context& context) {
    const request::Purpose purpose = options.latest ? request::Purpose::Resume : request::Purpose::Best;
    const Choice choice =
        engine.ask(request::Choose{options.paths.front(), options.ranking, purpose}, context, complain);
    for (const std::string& remark : choice.remarks)
        complain(remark);
    if (options.json) {
        printJson({chosenJson(*choice.checkpoint, *choice.run)});
    } else if (isTerminal(Stream::Output)) {
        printLine(choice.checkpoint->path);
    } else {
        // A script needs the path's very bytes.
        print(choice.checkpoint->path + '\n');
    }
    return ExitCode::Done;
}

} // namespace cairn::cli
