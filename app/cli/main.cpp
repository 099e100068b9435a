#include "app/cli/advice.h"
#include "app/cli/command_line.h"
#include "app/cli/commands.h"
#include "app/cli/terminal.h"
#include "core/storage/local/tuning.h"

int main(int count, char** arguments) {
    using namespace cairn::cli;
    cairn::keepFreedMemory();
    try {
        return runCommandLine(count, arguments);
    } catch (const cairn::Cancelled&) {
        complain("stopped");
        return interrupted;
    } catch (const std::exception& error) {
        complain(worded(error));
        return failed;
    }
}
