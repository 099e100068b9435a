#include "app/cli/advice.h"
#include "app/cli/command_line.h"
#include "app/cli/terminal.h"
#include "core/engine/local_engine.h"
#include "core/storage/local/tuning.h"

int main(int count, char** arguments) {
    using namespace cairn;
    using namespace cairn::cli;
    keepFreedMemory();
    try {
        LocalEngine engine;
        return static_cast<int>(runCommandLine(count, arguments, engine));
    } catch (const Cancelled&) {
        releaseOutput();
        complain("stopped");
        return static_cast<int>(ExitCode::Interrupted);
    } catch (const std::exception& error) {
        releaseOutput();
        complain(worded(error));
        return static_cast<int>(ExitCode::Failed);
    }
}
