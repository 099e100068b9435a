#include "app/cli/advice.h"

#include "core/base/failure_text.h"
#include "core/engine/wording.h"

#include <array>

namespace cairn::cli {
namespace {

constexpr auto wordings = std::to_array<Wording>({
    {Remedy::Pattern, "name a checkpoint, or say what the numbers in names mean with --pattern",
     "if these are saves of one model, say so with --pattern '{}'"},
    {Remedy::Metric, "--metric ranks by it all the same", "--metric {} ranks by it all the same"},
    {Remedy::ChooseMetric, "choose one with --metric", "choose --metric from {}"},
    {Remedy::Mode, "pass --mode min or --mode max"},
    {Remedy::Log, "name the log that holds their scores with --log", "choose one with --log, such as --log {}"},
    {Remedy::LogOffset,
     "pass --log-offset 0 if both count alike, 1 if the log is one ahead, or -1 if it is one behind"},
    {Remedy::NameOne, "name the checkpoint that you mean"},
    {Remedy::NameOneRun, "name one of those that `cairn ls` lists"},
    {Remedy::TakeLatest, "--latest gives the newest that can resume"},
    {Remedy::Check, "`cairn check` shows why"},
    {Remedy::ChooseRule, "use --keep-best, --keep-last, --keep-every or --keep-within"},
    {Remedy::Permanent, "--permanent applies the plan for good"},
    {Remedy::PermanentOrCopy, "prune with --permanent, or resave with -o"},
    {Remedy::Undo, "run `cairn undo` first", "run `cairn undo` on {}"},
    {Remedy::Purge, "`cairn purge` frees the rest once this can be deleted"},
    {Remedy::Unpin, "`cairn unpin` lets it go"},
    {Remedy::NameCheckpoints, "name its checkpoints, or use `cairn prune`"},
    {Remedy::Overwrite, "--force replaces it"},
    {Remedy::ResaveInPlace, "choose another name, or use `cairn resave --in-place`"},
    {Remedy::ResaveAsCopy, "write a copy elsewhere with `cairn resave -o`"},
    {Remedy::ChooseFolder, "choose another folder with -o"},
    {Remedy::Reconnect, "try again once ssh reaches the host"},
    {Remedy::UndoAfterReconnecting,
     "the host puts a change back by itself, and `cairn undo` mends one that it could not"},
    {Remedy::ChooseFormat, "or use --format"},
    {Remedy::ChooseSection, "--section with one of those names takes it alone", "--section can be one of {}"},
    {Remedy::ChooseTensor, "choose one with --tensor", "choose one with --tensor, such as {}"},
    {Remedy::TakeWeightsAlone, "--section weights takes the model alone"},
    {Remedy::AverageBest, "name more, or a run's folder with --best K"},
    {Remedy::Export, "`cairn export` takes its weights"},
    {Remedy::Salvage, "--salvage keeps what is whole"},
    {Remedy::ResaveSalvaging, "`cairn resave --salvage` keeps what is whole"},
    {Remedy::SkipUnreadable, "--salvage leaves it out"},
    {Remedy::Cast, "cast it with --dtype fp32"},
    {Remedy::Shard, "use --max-shard-size"},
    {Remedy::Rename, "--rename can change the checkpoint's names"},
    {Remedy::SparsifyPerLayer, "try --per-layer"},
    {Remedy::TakeAverage, "--section ema takes that", "--section {} takes that"},
    {Remedy::GiveBase, "name the base model's folder with --base"},
    {Remedy::GiveConfiguration,
     "name a config.json or a model's folder with --config, or the model that it was trained from with --base"},
    {Remedy::GiveTokenizer, "--base names a model to take one from"},
    {Remedy::Merge, "--merge gives the whole model"},
    {Remedy::ChooseOtherFormat, "choose another --format"},
    {Remedy::GiveGraph, "name an existing file of the network with --graph"},
    {Remedy::GiveReference, "give the checkpoint that the graph was made from as --reference"},
    {Remedy::AllowUnused, "if so, add --allow-unused"},
});

} // namespace

std::string worded(const Advice& advice) {
    return wordedBy(wordings, advice);
}

std::string worded(const Note& note) {
    return note.joinedWith(worded(note.advice));
}

std::vector<std::string> worded(std::span<const Note> notes) {
    std::vector<std::string> texts;
    texts.reserve(notes.size());
    for (const Note& note : notes)
        texts.push_back(worded(note));
    return texts;
}

std::string worded(const std::exception& failure) {
    return worded(describeFailure(failure));
}

} // namespace cairn::cli
