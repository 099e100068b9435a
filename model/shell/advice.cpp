#include "model/shell/advice.h"

#include "core/base/failure_text.h"
#include "core/engine/wording.h"

#include <array>

namespace cairn {
namespace {

constexpr auto wordings = std::to_array<Wording>({
    {Remedy::Pattern, "select the checkpoint that you mean, or give a name pattern when you prune"},
    {Remedy::Metric, "select the checkpoint that you mean, or choose the metric under “Rank by” when you prune"},
    {Remedy::ChooseMetric, "choose one under “Rank by” when you prune", "when you prune, “Rank by” can be one of {}"},
    {Remedy::Mode, "select the checkpoint that you mean, or choose a direction when you prune"},
    {Remedy::Log, "select the checkpoint that you mean"},
    {Remedy::LogOffset, "select the checkpoint that you mean"},
    {Remedy::NameOne, "select the checkpoint that you mean"},
    {Remedy::NameOneRun, "choose the folder of one run"},
    {Remedy::TakeLatest, "select the one that is marked “latest”"},
    {Remedy::Check, "Runs > Check shows why"},
    {Remedy::ChooseRule, "tick at least one rule"},
    {Remedy::Permanent, "tick “Permanently” to apply the plan for good"},
    {Remedy::PermanentOrCopy, "prune with “Permanently” ticked, or resave to another place"},
    {Remedy::Undo, "use Runs > Undo the Last Change first", "open {} and use Runs > Undo the Last Change"},
    {Remedy::Purge, "emptying the trash frees the rest once this can be deleted"},
    {Remedy::Overwrite, "tick “Replace what exists” to replace it"},
    {Remedy::ResaveInPlace, "choose another name, or resave with “In place” ticked"},
    {Remedy::ResaveAsCopy, "write a copy elsewhere with Checkpoints > Resave"},
    {Remedy::ChooseFolder, "choose another folder"},
    {Remedy::ChooseFormat, "or choose one under “Format”"},
    {Remedy::ChooseSection, "one of those names under “Section” takes it alone", "“Section” can be one of {}"},
    {Remedy::ChooseTensor, "name one under “Section”", "name one under “Section”, such as {}"},
    {Remedy::TakeWeightsAlone, "typing weights under “Section” takes the model alone"},
    {Remedy::AverageBest, "select more, with Ctrl or Shift"},
    {Remedy::Export, "Checkpoints > Export takes its weights"},
    {Remedy::Salvage, "an export with “Leave out what is damaged” ticked keeps what is whole"},
    {Remedy::ResaveSalvaging, "a resave with “Keep what is whole of a damaged file” ticked saves the rest"},
    {Remedy::SkipUnreadable, "tick “Leave out what is damaged” to go on without it"},
    {Remedy::Cast, "choose fp32 under “Cast to”"},
    {Remedy::Shard, "give a “Shard size”"},
    {Remedy::Rename, "“Rename” can change the checkpoint's names"},
    {Remedy::SparsifyPerLayer, "try “Rank within each layer”"},
    {Remedy::GiveGraph, "name an existing file of the network under “Into graph”"},
    {Remedy::GiveReference, "give the checkpoint that the graph was made from under “Reference”"},
    {Remedy::AllowUnused, "if so, tick “Allow weights that the graph lacks”"},
});

} // namespace

std::string worded(const Note& note) {
    return note.joinedWith(wordedBy(wordings, note.advice));
}

std::string worded(const std::exception& failure) {
    return worded(describeFailure(failure));
}

} // namespace cairn
