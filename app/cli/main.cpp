#include "app/cli/commands.h"
#include "app/cli/terminal.h"

int main(int count, char** arguments) {
    using namespace cairn::cli;
    try {
        return runCommandLine(count, arguments);
    } catch (const cairn::Cancelled&) {
        complain("stopped");
        return interrupted;
    } catch (const std::exception& error) {
        complain(error.what());
        return failed;
    }
}
