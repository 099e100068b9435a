#include "app/cli/advice.h"
#include "app/cli/command_line.h"
#include "app/cli/terminal.h"
#include "core/hosts/routing_engine.h"
#include "core/storage/local/tuning.h"

int main(int count, char** arguments) {
    using namespace cairn;
    using namespace cairn::cli;
    keepFreedMemory();
    try {
        return static_cast<int>(runCommandLine(count, arguments, *makeRoutingEngine({.onNews = complain})));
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
