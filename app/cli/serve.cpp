#include "app/cli/commands.h"
#include "app/cli/terminal.h"
#include "core/engine/build_id.h"
#include "core/hosts/server.h"
#include "core/storage/local/process.h"

namespace cairn::cli {

ExitCode runServe(Engine& engine, const Options& options, const Context& context) {
    if (options.printsId) {
        printLine(buildId());
        return ExitCode::Done;
    }
    if (isTerminal(Stream::Output))
        throw Error(ErrorCode::Usage,
                    "this speaks only to another Cairn, which starts it for a path such as ssh://host/runs");
    serve(engine, Context().stoppedBy(context.stop));
    return ExitCode::Done;
}

} // namespace cairn::cli
