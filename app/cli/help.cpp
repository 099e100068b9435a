#include "app/cli/help.h"

#include "app/cli/terminal.h"
#include "core/base/spelling.h"
#include "core/base/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace cairn::cli {
namespace {

struct Use {
    std::string_view command;
    std::string_view arguments;
    std::string_view purpose;
};

constexpr auto uses = std::to_array<Use>({
    {"gui", "runs/", "Browse a folder of runs"},
    {"ls", "runs/", "One line for each run, however deep it lies"},
    {"ls", "runs/resnet", "Each checkpoint of one run, with its scores"},
    {"ls", "out/ --log logs/train.csv", "Take the scores from a log that lies elsewhere"},
    {"runs", "sweep/", "Which run is best, and which went wrong"},
    {"runs", "sweep/ --metric val_acc --where 'lr<1e-3' --where state=idle", "Rank some of them by another metric"},
    {"runs", "sweep/ --sort lr --csv > sweep.csv", "A table for a spreadsheet"},
    {"best", "sweep/", "The best checkpoint of all its runs"},
    {"best", "runs/resnet --metric val_f1 --mode max", "The best by another metric"},
    {"best", "runs/resnet --latest", "What to resume from"},
    {"show", "runs/resnet", "The run's best checkpoint"},
    {"show", "last.ckpt --depth 4", "Look deeper into one file"},
    {"tensors", "model.safetensors", "Names, types and shapes"},
    {"tensors", "last.ckpt --stats --match '*attn*'", "The range of some layers, and their NaN"},
    {"check", "runs/", "Find what is damaged, and what to resume from"},
    {"check", "download.pt --all", "Also name the classes that a safe load would refuse"},
    {"diff", "epoch_3.pt epoch_4.pt", "Which tensors changed, and by how much"},
    {"diff", "last.ckpt model.safetensors --weights", "Whether an export has the same weights"},
    {"check", "runs/ --part 3/8 --json > part-3.json", "One task of a job array"},
    {"check", "--merge part-*.json", "The answer of the whole array"},
    {"serve", "--id", "The build, which has to be the same on both machines"},
    {"quant", "dumps/", "The layers that suffer most"},
    {"prune", "runs/ --keep-best 3", "See what would go, and why the rest stays"},
    {"prune", "runs/ --keep-best 1 --keep-last 2 --apply", "Move the rest to the trash"},
    {"rm", "sweep/lr0.3 sweep/lr1.0", "See what removing two runs would free"},
    {"rm", "runs/resnet/epoch_3.pt --apply", "Move one checkpoint to the trash"},
    {"pin", "runs/resnet/epoch_9.pt --note 'in the paper'", "Keep it from every prune"},
    {"pin", "runs/baseline", "Keep a whole run"},
    {"unpin", "runs/baseline", "Let it be pruned again"},
    {"repair", "runs/moved", "See what is out of date"},
    {"repair", "runs/moved --apply", "Mend it"},
    {"undo", "runs/", "Bring back what the last prune removed"},
    {"purge", "runs/ --dry-run", "See how much the trash holds"},
    {"purge", "runs/", "Free that space for good"},
    {"export", "runs/resnet -o model.safetensors", "The best checkpoint's weights"},
    {"export", "last.ckpt -o ema.pt --section ema --dtype bf16", "Its moving average, at half the size"},
    {"export", "runs/bert -o model --format hub", "A folder that from_pretrained loads"},
    {"export", "runs/lora -o merged --merge", "An adapter's base, with the adapter merged in"},
    {"resave", "last.ckpt -o small.ckpt --weights-only", "A copy without the optimizer"},
    {"resave", "last.ckpt --in-place --safe", "Make it load with weights_only=True"},
    {"average", "runs/resnet --best 3 -o soup.safetensors", "The mean of a run's best three"},
    {"average", "a.pt b.pt -o mean.pt", "The mean of two files"},
    {"unpack", "run.tar.gz", "Extract into run/"},
    {"unpack", "s3://bucket/run.zip -o /scratch/run", "Fetch it once for all the processes of a job"},
});

struct Synonyms {
    std::string_view command;
    std::string_view words;
};

constexpr auto synonyms = std::to_array<Synonyms>({
    {"gui", "open browse ui"},
    {"ls", "list dir scan find"},
    {"runs", "leaderboard rank top status"},
    {"best", "latest"},
    {"show", "info inspect describe cat"},
    {"check", "verify validate fsck"},
    {"diff", "compare"},
    {"prune", "clean gc"},
    {"rm", "delete remove del trash"},
    {"pin", "protect keep lock star"},
    {"undo", "restore"},
    {"export", "convert merge"},
    {"average", "avg mean"},
    {"unpack", "extract unzip"},
});

/// A term, and beside it a text that wraps in a column of its own.
void printEntry(const std::string& term, std::size_t termWidth, const std::string& text) {
    const bool isBelow = term.size() > termWidth;
    if (isBelow)
        printLine("  " + term);
    printText(fmt::format("  {:{}}  {}", isBelow ? "" : term, termWidth, text), Style::Plain,
              isBelow ? 0 : termWidth + 2);
}

void printHeading(std::string_view title) {
    print("\n");
    printLine(title, Style::Heading);
}

void printExamples(const std::vector<Example>& examples) {
    printHeading("Examples");
    for (const Example& example : examples) {
        printText("  # " + example.purpose, Style::Faint);
        printLine("  " + example.line);
    }
}

} // namespace

std::vector<Example> examplesOf(std::string_view command) {
    std::vector<Example> examples;
    for (const Use& use : uses) {
        if (use.command == command)
            examples.push_back({fmt::format("cairn {} {}", command, use.arguments), std::string(use.purpose)});
    }
    return examples;
}

void printHelp(const ProgramHelp& program) {
    constexpr std::size_t nameWidth = 7;
    printText(program.description, Style::Plain, 0);
    printLine("Usage: cairn COMMAND PATH... [FLAG...]");
    printHeading("Commands");
    for (const CommandHelp& command : program.commands)
        printEntry(command.name, nameWidth, command.description);
    printExamples({examplesOf("runs").front(), examplesOf("check").front(), examplesOf("prune").front()});
    print("\n");
    printText("`cairn COMMAND --help` has each command's flags, and `cairn --version` the version.", Style::Faint, 0);
}

void printHelp(const CommandHelp& command) {
    constexpr std::size_t flagWidth = 22;
    printText(command.description + '.', Style::Plain, 0);
    printLine(fmt::format("Usage: cairn {} {} [FLAG...]", command.name, command.operands));
    printExamples(command.examples);
    printHeading("Flags");
    for (const FlagHelp& flag : command.flags) {
        const std::string value = flag.choices.empty() ? flag.value : fmt::to_string(fmt::join(flag.choices, "|"));
        if (flag.names.back() != "--help")
            printEntry(fmt::format("{}{}{}", fmt::join(flag.names, ", "), value.empty() ? "" : " ", value), flagWidth,
                       flag.description + (flag.isRequired ? " (required)" : ""));
    }
}

std::string commandMeantBy(std::string_view typed, const ProgramHelp& program) {
    for (const Synonyms& known : synonyms) {
        if (std::ranges::count(split(known.words, ' '), typed) > 0)
            return std::string(known.command);
    }
    std::vector<std::string> names{"help"};
    for (const CommandHelp& command : program.commands)
        names.push_back(command.name);
    return nearestWord(typed, names);
}

std::string flagMeantBy(std::string_view typed, const CommandHelp& command) {
    // Dashes would make any two flags look alike.
    std::vector<std::string> names;
    for (const FlagHelp& flag : command.flags) {
        for (const std::string& name : flag.names) {
            if (name.starts_with("--"))
                names.push_back(name.substr(2));
        }
    }
    const std::string nearest = nearestWord(typed.substr(std::min(typed.find_first_not_of('-'), typed.size())), names);
    return nearest.empty() ? "" : "--" + nearest;
}

} // namespace cairn::cli
