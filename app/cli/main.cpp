#include "app/cli/commands.h"
#include "app/cli/terminal.h"
#include "core/io/error.h"
#include "core/io/process.h"

#include <CLI/CLI.hpp>

namespace cairn::cli {
namespace {

using Command = ExitCode (*)(const Options&, const Task&);

class CommandLine {
public:
    CommandLine() {
        app_.set_version_flag("--version", "cairn " CAIRN_VERSION);
        app_.require_subcommand(1);

        gui_ = app_.add_subcommand("gui", "Open the window");
        gui_->add_option("PATH", options_.paths, "Folders or files to open");

        CLI::App* ls = add("ls", "List runs and their checkpoints, found recursively", runLs, true);
        addRanking(ls);
        ls->add_flag("--csv", options_.csv, "Print one CSV row per checkpoint")->excludes("--json");
        ls->add_flag("--all", options_.all, "Show every metric and every dump file");

        CLI::App* best = add("best", "Print the path of the best checkpoint", runBest, false);
        addRanking(best);
        best->add_flag("--latest", options_.latest, "The newest that is sound and can resume training");

        add("show", "Show train state, hyperparameters, best-k record, sizes and the object tree", runShow, false)
            ->add_option("--depth", options_.depth, "How many levels of the tree to show (default 3)")
            ->check(CLI::Range(0, 1000));

        CLI::App* tensors = add("tensors", "List the tensors of a file or folder", runTensors, false);
        tensors->add_flag("--stats", options_.statistics, "Read them, and add min, max, mean, std and counts");
        tensors->add_option("--match", options_.match, "Only names that match this glob")->type_name("GLOB");

        add("check", "Read every byte: truncation, checksums, NaN, missing shards", runCheck, true)
            ->add_flag("--all", options_.all, "List every bad tensor");
    }

    int run(int count, char** arguments) {
        try {
            app_.parse(count, arguments);
        } catch (const CLI::Success& request) {
            return app_.exit(request);
        } catch (const CLI::ParseError& error) {
            if (count == 1)
                print(app_.help());
            else
                complain(std::string(error.what()) + "; see `cairn --help`");
            return failed;
        }
        if (gui_->parsed()) {
            options_.paths.insert(options_.paths.begin(), "--");
            execute(installedPath("bin/cairn-gui"), options_.paths);
        }
        if (!mode_.empty())
            options_.ranking.mode = mode_ == "min" ? Mode::Min : Mode::Max;
        const ExitCode code = command_(options_, {stopOnInterrupt(), showProgress});
        finishOutput();
        return code;
    }

private:
    CLI::App* add(const std::string& name, const std::string& description, Command command, bool takesMany) {
        CLI::App* subcommand = app_.add_subcommand(name, description);
        CLI::Option* paths = subcommand->add_option("PATH", options_.paths, "A folder or file")->required();
        if (!takesMany)
            paths->expected(1)->allow_extra_args(false);
        subcommand->add_flag("--json", options_.json, "Print JSON, for scripts");
        subcommand->callback([this, command] { command_ = command; });
        return subcommand;
    }

    void addRanking(CLI::App* subcommand) {
        subcommand->add_option("--metric", options_.ranking.metric, "Rank by this metric")->type_name("NAME");
        subcommand->add_option("--mode", mode_, "Whether lower or higher is better")
            ->check(CLI::IsMember({"min", "max"}));
    }

    CLI::App app_{"Browse machine-learning checkpoints: which is best, which is sound, and what is inside.", "cairn"};
    CLI::App* gui_ = nullptr;
    Options options_;
    std::string mode_;
    Command command_ = nullptr;
};

} // namespace
} // namespace cairn::cli

int main(int count, char** arguments) {
    using namespace cairn::cli;
    try {
        return CommandLine().run(count, arguments);
    } catch (const cairn::Cancelled&) {
        complain("stopped");
        return interrupted;
    } catch (const std::exception& error) {
        complain(error.what());
        return failed;
    }
}
