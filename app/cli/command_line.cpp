#include "app/cli/command_line.h"

#include "app/cli/help.h"
#include "app/cli/terminal.h"
#include "core/analysis/conversion.h"
#include "core/base/display.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/base/threads/cores.h"
#include "core/storage/local/process.h"
#include "core/storage/local/stop_signals.h"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

namespace cairn::cli {
namespace {

using Command = ExitCode (*)(Engine&, const Options&, const Context&);

FlagHelp helpFor(const CLI::Option& option) {
    FlagHelp flag{.description = option.get_description(), .isRequired = option.get_required()};
    for (const std::string& name : option.get_snames())
        flag.names.push_back('-' + name);
    for (const std::string& name : option.get_lnames())
        flag.names.push_back("--" + name);
    if (option.get_items_expected_max() == 0)
        return flag;
    // CLI11 spells a type as NAME, NAME:check or NAME:{a,b}.
    const std::string type = option.get_type_name();
    flag.value = type.substr(0, type.find(':'));
    if (const std::size_t open = type.find('{'); open != std::string::npos) {
        for (const std::string_view choice :
             split(std::string_view(type).substr(open + 1, type.find('}') - open - 1), ','))
            flag.choices.emplace_back(choice);
    }
    return flag;
}

std::string operandsOf(const CLI::Option& positional) {
    if (!positional.get_required())
        return "[PATH...]";
    if (positional.get_expected_max() == 1)
        return "PATH";
    return positional.get_expected_max() == 2 ? "A B" : "PATH...";
}

/// With commas between them.
std::string formatChoices() {
    std::string names;
    for (const ExportFormat& format : exportFormats()) {
        if (!format.needsGraph)
            names += (names.empty() ? "" : ",") + format.name;
    }
    return names;
}

class CommandLine {
public:
    CommandLine() {
        app_.set_version_flag("--version", "cairn " CAIRN_VERSION);
        app_.require_subcommand(1);
        addNoPager(&app_);

        gui_ = app_.add_subcommand("gui", "Open the window");
        gui_->add_option("PATH", options_.paths, "Folders or files to open");

        CLI::App* ls = add("ls", "List runs and their checkpoints, found recursively", runLs, true);
        ls->add_flag("--csv", options_.csv, "Print one CSV row per checkpoint")->excludes("--json");
        ls->add_flag("--all", options_.all, "Show every checkpoint of every run, with every metric");
        addRuns();

        CLI::App* best = add("best", "Print the path of the best checkpoint", runBest, false);
        best->add_flag("--latest", options_.latest, "The newest that is sound and can resume training");

        CLI::App* show =
            add("show", "Show a checkpoint's scores, train state, hyperparameters and contents", runShow, false);
        show->add_flag("--all", options_.all, "Show every hyperparameter, and three levels of each file");
        show->add_option_function<std::size_t>(
                "--depth", [this](std::size_t depth) { options_.depth = depth; }, "Show each file down to this level")
            ->type_name("N")
            ->check(CLI::Range(0, 1000));

        CLI::App* tensors = add("tensors", "List the tensors of a file or folder", runTensors, false);
        tensors->add_flag("--stats", options_.statistics, "Read them, and add min, max, mean, std and counts");
        tensors->add_option("--match", options_.match, "Only names that match this glob")->type_name("GLOB");
        tensors->add_flag("--unpacked", options_.unpacks, "List packed weights as the tensors that they stand for");
        tensors->add_flag("--python", options_.python, "Print the Python that loads each")->excludes("--stats");
        addCheck();
        addDiff();
        add("quant", "Rank a dump folder's layers by their quantization error", runQuant, false);
        addPruning();
        addWriting();
        CLI::App* unpack = add("unpack", "Extract a run's archive once, however many processes ask", runUnpack, false);
        unpack->get_option("PATH")->description("A zip or tar archive");
        unpack->add_option("-o,--output", options_.folder, "The folder to make")->type_name("DIR");
        addDryRun(unpack);
        CLI::App* serve =
            app_.add_subcommand("serve", "Answer another Cairn on the standard streams, as ssh:// has it do");
        serve->add_flag("--id", options_.printsId, "Only print which build this is");
        addJobs(serve);
        serve->callback([this] { command_ = runServe; });
        for (const char* name :
             {"ls", "runs", "best", "show", "check", "diff", "prune", "repair", "export", "resave", "average"})
            addRanking(app_.get_subcommand(name));
        for (CLI::App* subcommand : app_.get_subcommands({}))
            addNoPager(subcommand);
    }

    ExitCode run(int count, char** arguments, Engine& engine) {
        std::vector<std::string> words(arguments + 1, arguments + count);
        if (!words.empty() && words.front() == "help") {
            words.erase(words.begin());
            words.emplace_back("--help");
        }
        if (const std::optional<ExitCode> code = parse(words)) {
            finishOutput();
            return *code;
        }
        if (gui_->parsed()) {
            options_.paths.insert(options_.paths.begin(), "--");
            execute(installedPath("bin/cairn-gui"), options_.paths);
        }
        if (!mode_.empty())
            options_.ranking.mode = mode_ == "min" ? Mode::Min : Mode::Max;
        Context context;
        context.stop = stopOnSignals();
        context.onProgress = showProgress;
        context.onFullRead = [](std::uint64_t bytes, const std::stop_token& /*stop*/) {
            complain("fetching up to " + formatBytes(bytes));
        };
        if (mayPage())
            allowPaging(context.stop);
        const ExitCode code = command_(engine, options_, context);
        finishOutput();
        return code;
    }

    ProgramHelp help() const {
        ProgramHelp program{CAIRN_VERSION, app_.get_description()};
        for (const CLI::App* subcommand : app_.get_subcommands({})) {
            CommandHelp command{subcommand->get_name(), subcommand->get_description()};
            for (const CLI::Option* option : subcommand->get_options()) {
                if (option->nonpositional())
                    command.flags.push_back(helpFor(*option));
                else
                    command.operands = operandsOf(*option);
            }
            command.examples = examplesOf(command.name);
            program.commands.push_back(std::move(command));
        }
        return program;
    }

private:
    /// Returns an exit code where there is no command to run.
    std::optional<ExitCode> parse(const std::vector<std::string>& words) {
        try {
            app_.parse(std::vector(words.rbegin(), words.rend()));
            return std::nullopt;
        } catch (const CLI::CallForHelp& request) {
            const std::string word = commandWordIn(words);
            if (app_.get_subcommands().empty() && !word.empty())
                return refuse(request, words);
            if (std::ranges::count(words, "--no-pager") == 0)
                allowPaging({});
            if (const std::optional<CommandHelp> command = givenCommand())
                printHelp(*command);
            else
                printHelp(help());
        } catch (const CLI::Success& request) {
            app_.exit(request);
        } catch (const CLI::ParseError& error) {
            return refuse(error, words);
        }
        return ExitCode::Done;
    }

    ExitCode refuse(const CLI::ParseError& error, const std::vector<std::string>& words) const {
        if (words.empty())
            printHelp(help());
        else
            complain(explain(error, words));
        return ExitCode::Failed;
    }

    static std::string commandWordIn(const std::vector<std::string>& words) {
        const auto found = std::ranges::find_if(words, [](const std::string& word) { return !word.starts_with('-'); });
        return found == words.end() ? "" : *found;
    }

    std::optional<CommandHelp> givenCommand() const {
        const std::vector<CLI::App*> given = app_.get_subcommands();
        if (given.empty())
            return std::nullopt;
        const ProgramHelp program = help();
        return *std::ranges::find(program.commands, given.front()->get_name(), &CommandHelp::name);
    }

    std::string explain(const CLI::ParseError& error, const std::vector<std::string>& words) const {
        const std::optional<CommandHelp> command = givenCommand();
        const std::string word = commandWordIn(words);
        if (!word.empty() && (!command || command->name != word)) {
            const std::string meant = commandMeantBy(word, help());
            return fmt::format("there is no command \"{}\"; {}", word,
                               meant.empty() ? "see `cairn --help`" : "did you mean `cairn " + meant + "`?");
        }
        if (!command)
            return fmt::format("{}; see `cairn --help`", error.what());
        const std::string seeHelp = fmt::format("see `cairn {} --help`", command->name);
        for (const std::string& extra : app_.get_subcommand(command->name)->remaining()) {
            if (!extra.starts_with('-') || extra == "--")
                continue;
            const std::string flag = extra.substr(0, extra.find('='));
            const std::string meant = flagMeantBy(flag, *command);
            return fmt::format("`cairn {}` has no flag {}; {}", command->name, flag,
                               meant.empty() ? seeHelp : "did you mean " + meant + "?");
        }
        return fmt::format("{}; {}", error.what(), seeHelp);
    }

    /// What a script reads is never paged, and neither is a command that can change files. A pager would hide the
    /// verdict at the end of a check.
    bool mayPage() const {
        const std::string name = app_.get_subcommands().front()->get_name();
        const bool isLong =
            isOneOf(name, {"ls", "runs", "show", "tensors", "diff", "quant"}) || (name == "check" && options_.all);
        return isLong && !isPagerOff_ && !options_.json && !options_.csv;
    }

    void addNoPager(CLI::App* command) {
        command->add_flag_callback(
            "--no-pager", [this] { isPagerOff_ = true; }, "Never send output through a pager");
    }

    void addCheck() {
        CLI::App* check = add("check", "Read every byte: truncation, checksums, NaN, missing shards", runCheck, true);
        check->add_flag("--all", options_.all, "List every run, every bad tensor and every refused class");
        addText(check, "--part", "I/N", "Only the I-th of N parts of about equal size, counting from 0",
                [this](const std::string& text) { options_.part = parseCheckPart(text); });
        check->add_flag("--merge", options_.mergesParts, "The paths are the parts' --json, which are joined")
            ->excludes("--part");
    }

    void addDiff() {
        CLI::App* diff = add("diff", "Compare two checkpoints or two dump folders, worst tensor first", runDiff, true);
        diff->get_option("PATH")->expected(2)->allow_extra_args(false)->description("A, then B");
        diff->add_option("--atol", options_.comparing.tolerance.absolute, "Errors up to this count as the same")
            ->type_name("X");
        diff->add_option("--rtol", options_.comparing.tolerance.relative,
                         "So do further errors up to this share of A's value")
            ->type_name("X");
        diff->add_flag("--all", options_.all, "List every tensor");
        CompareOptions& comparing = options_.comparing;
        diff->add_option("--match", comparing.match, "Only names that match this glob")->type_name("GLOB");
        diff->add_flag_callback(
            "--weights", [&] { comparing.compared = Compared::Weights; },
            "Only what an export would have, under those names, with adapters merged");
        addText(diff, "--base", "DIR", "The base of an adapter, in place of the one that it names; implies --weights",
                [&](const std::string& text) {
                    comparing.base = text;
                    comparing.compared = Compared::Weights;
                });
    }

    void addRuns() {
        CLI::App* runs = add("runs", "Rank runs, with their states and the hyperparameters that differ", runRuns, true);
        runs->add_flag("--csv", options_.csv, "Print one CSV row per run")->excludes("--json");
        runs->add_option_function<std::vector<std::string>>(
                "--where",
                [this](const std::vector<std::string>& texts) {
                    std::ranges::transform(texts, std::back_inserter(options_.selection.conditions), parseCondition);
                },
                "Only runs for which NAME OP VALUE holds. NAME is a hyperparameter, a metric, state or name, and OP is "
                "=, !=, <, <=, > or >=. Give it once for each condition")
            ->type_name("EXPR")
            ->allow_extra_args(false);
        runs->add_option("--sort", options_.selection.sortKey,
                         "Order by a hyperparameter, a metric, name, state, bytes or modified; -KEY reverses")
            ->type_name("KEY");
        runs->add_flag("--all", options_.all, "Show every hyperparameter that differs, and explain every finding");
    }

    CLI::App* add(const std::string& name, const std::string& description, Command command, bool takesMany) {
        CLI::App* subcommand = app_.add_subcommand(name, description);
        CLI::Option* paths =
            subcommand->add_option("PATH", options_.paths, "A folder or file, here or on a remote")->required();
        if (!takesMany)
            paths->expected(1)->allow_extra_args(false);
        subcommand->add_flag("--json", options_.json, "Print JSON, for scripts");
        addJobs(subcommand);
        subcommand->callback([this, command] { command_ = command; });
        return subcommand;
    }

    static void addJobs(CLI::App* subcommand) {
        subcommand->add_option_function<std::size_t>("--jobs", limitJobs, "Work on at most this many threads")
            ->type_name("N")
            ->check(CLI::Range(1, 4096).description(""));
    }

    void addRanking(CLI::App* subcommand) {
        subcommand
            ->add_option_function<std::vector<std::string>>(
                "--pattern",
                [this](const std::vector<std::string>& texts) {
                    for (const std::string& text : texts)
                        options_.ranking.patterns.emplace_back(text);
                },
                "What the numbers in names mean, such as 'net_{epoch}_acc{val_acc}.pt'")
            ->type_name("PATTERN")
            ->allow_extra_args(false);
        subcommand->add_option("--log", options_.ranking.log, "The log that holds the checkpoints' scores")
            ->type_name("FILE");
        subcommand
            ->add_option("--log-offset", options_.ranking.logOffset,
                         "What to add to a checkpoint's epoch or step to get its row in the log")
            ->type_name("N");
        subcommand->add_option("--metric", options_.ranking.metric, "Rank by this metric")->type_name("NAME");
        subcommand->add_option("--mode", mode_, "Whether lower or higher is better")
            ->check(CLI::IsMember({"min", "max"}));
    }

    static void addText(CLI::App* subcommand, const std::string& name, const std::string& type,
                        const std::string& description, const std::function<void(const std::string&)>& take) {
        subcommand->add_option_function<std::string>(name, take, description)->type_name(type);
    }

    template <class Number>
    static void addCount(CLI::App* subcommand, const std::string& name, const std::string& type,
                         const std::string& description, std::optional<Number>& count) {
        addText(subcommand, name, type, description, [&count, name](const std::string& text) {
            const auto number = parseInteger(text);
            if (!number || *number < 0)
                throw Error(ErrorCode::Usage, name + " needs a whole number, not \"" + text + "\"");
            count = static_cast<Number>(*number);
        });
    }

    void addPruning() {
        PruneRules& rules = options_.rules;
        CLI::App* prune =
            add("prune", "Plan which checkpoints can go, and with --apply move them to a trash", runPrune, false);
        addCount(prune, "--keep-best", "K", "Keep each run's best K", rules.keepBest);
        addCount(prune, "--keep-last", "N", "Keep each run's last N", rules.keepLast);
        addCount(prune, "--keep-every", "STEPS", "Keep the steps that are multiples of this", rules.keepEvery);
        addText(prune, "--keep-within", "DURATION", "Keep what is newer than this, such as 2d",
                [&](const std::string& text) { rules.keepWithin = parseDuration(text); });
        prune->add_flag("--slim", rules.slims, "Drop optimizer state in place of removing");
        prune->add_flag("--remove-damaged", rules.removesDamaged,
                        "Let go of those in which a full read finds NaN or a wrong checksum");
        CLI::App* remove =
            add("rm", "Plan to remove checkpoints or whole runs, and with --apply move them to a trash", runRm, true);
        for (CLI::App* removing : {prune, remove})
            removing->add_flag("--permanent", options_.isPermanent,
                               "Use no trash: frees the space at once, and cannot be undone");
        add("pin", "Keep checkpoints or runs from every prune and rm, whoever runs it", runPin, true)
            ->add_option("--note", options_.note, "Why, for whoever wants it gone")
            ->type_name("TEXT");
        add("unpin", "Take the pins off again", runUnpin, true);
        CLI::App* repair =
            add("repair", "Make links and best-k records true again after a move or a deletion", runRepair, false);
        for (CLI::App* planned : {prune, remove, repair})
            planned->add_flag("--apply", options_.applies, "Carry the plan out")->excludes(addDryRun(planned));
        addDryRun(add("undo", "Reverse the newest change made under a folder", runUndo, false));
        addDryRun(add("purge", "Empty the trash under a folder, which frees the space", runPurge, false));
    }

    CLI::Option* addDryRun(CLI::App* subcommand) {
        return subcommand->add_flag("--dry-run", options_.isDryRun, "Only show what would be done");
    }

    CLI::Option* addOutput(CLI::App* subcommand, std::string& output, std::optional<DType>& dtype) {
        addText(subcommand, "--dtype", "TYPE:{fp16,bf16,fp32,fp64}", "Cast floating-point weights",
                [&dtype](const std::string& text) { dtype = parseCastTarget(text); });
        subcommand->add_flag("--force", options_.forces, "Replace an existing output");
        subcommand->add_flag("--all", options_.all, "Show every line of the plan");
        addDryRun(subcommand);
        return subcommand->add_option("-o,--output", output, "Where to write")->type_name("OUT");
    }

    void addExporting(CLI::App* subcommand) {
        ExportOptions& exporting = options_.exporting;
        addOutput(subcommand, exporting.output, exporting.dtype)->required();
        subcommand->add_option("--format", exporting.format, "What to write, where OUT's suffix does not say")
            ->type_name("NAME:{" + formatChoices() + "}");
        subcommand
            ->add_option("--section,--tensor", exporting.choice.section,
                         "What to take in place of the model, such as ema, a file of a folder, or one tensor")
            ->type_name("NAME");
        subcommand
            ->add_option_function<std::vector<std::string>>(
                "--rename",
                [&](const std::vector<std::string>& texts) {
                    std::ranges::transform(texts, std::back_inserter(exporting.renaming.prefixes), parseRename);
                },
                "Replace a prefix of the names")
            ->type_name("OLD=NEW")
            ->allow_extra_args(false);
        subcommand->add_flag("--merge", exporting.merges, "Add a LoRA to its base, and write the whole model");
        subcommand
            ->add_option("--base", exporting.base,
                         "The model that it was trained from: an adapter's base, or where to find a tokenizer")
            ->type_name("DIR");
        subcommand
            ->add_option("--config", exporting.configuration, "For --format hub: a config.json, or a model's folder")
            ->type_name("PATH");
        addText(subcommand, "--max-shard-size", "SIZE", "Write shards of at most this size, such as 5GB",
                [&](const std::string& text) { exporting.maxShardBytes = parseSize(text); });
    }

    void addWriting() {
        ExportOptions& exporting = options_.exporting;
        CLI::App* exporter = add("export", "Write a checkpoint's weights for inference", runExport, false);
        addExporting(exporter);
        exporter
            ->add_option_function<std::string>(
                "--preset", [&](const std::string&) { exporting.renaming.isGnmt = true; },
                "gnmt: GNMT's names for inference")
            ->check(CLI::IsMember({"gnmt"}));
        exporter->add_flag("--salvage", exporting.choice.salvages, "Leave out what is damaged");
        exporter
            ->add_option("--graph", exporting.graph.path,
                         "Put the weights into a copy of this " + graphFormatLabels() + " file")
            ->type_name("FILE");
        exporter->add_option("--reference", exporting.graph.reference, "The checkpoint that the graph was made from")
            ->type_name("CKPT");
        exporter
            ->add_option("--input", exporting.graph.inputs, "Run the TorchScript result on ones, such as 8x128:int32")
            ->type_name("SHAPE")
            ->allow_extra_args(false);
        exporter->add_flag("--allow-unused", exporting.graph.allowsUnused,
                           "Accept weights that the graph lacks, and constants that no weight explains");

        ResaveOptions& resaving = options_.resaving;
        CLI::App* resave = add("resave", "Write the same checkpoint, changed only as asked", runResave, false);
        resave->add_flag("--in-place", options_.inPlace, "Replace it, in a way that `cairn undo` reverses")
            ->excludes(addOutput(resave, resaving.output, resaving.dtype));
        resave->add_flag("--weights-only", resaving.weightsOnly, "Drop optimizer state");
        resave->add_flag("--compact", resaving.compacts, "Shrink views that drag a whole storage along");
        resave->add_flag("--safe", resaving.makesSafe, "Turn objects into plain data, for weights_only=True");
        resave->add_flag("--cpu", resaving.movesToCpu, "Tag every tensor as on the CPU");
        CLI::Option* sparsity = resave
                                    ->add_option_function<double>(
                                        "--sparsity", [&](double fraction) { resaving.sparsity = fraction; },
                                        "Zero this fraction of the weights, the smallest first")
                                    ->type_name("F");
        resave->add_flag("--per-layer", resaving.perLayer, "Rank within each layer, not across all")->needs(sparsity);
        resave->add_flag("--salvage", resaving.salvages, "Keep what is whole of a damaged file");

        CLI::App* average = add("average", "Write the mean of several checkpoints' weights", runAverage, true);
        addExporting(average);
        average->add_option("--best", options_.best, "Average the best K of a run")
            ->type_name("K")
            ->check(CLI::Range(1, 10000));
    }

    CLI::App app_{"Browse machine-learning checkpoints: which is best, which is sound, and what is inside.", "cairn"};
    CLI::App* gui_ = nullptr;
    Options options_;
    std::string mode_;
    bool isPagerOff_ = false;
    Command command_ = nullptr;
};

} // namespace

ExitCode runCommandLine(int count, char** arguments, Engine& engine) {
    return CommandLine().run(count, arguments, engine);
}

ProgramHelp commandLineHelp() {
    return CommandLine().help();
}

} // namespace cairn::cli
