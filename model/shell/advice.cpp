#include "model/shell/advice.h"

#include "core/base/failure_text.h"
#include "core/engine/wording.h"

#include <array>

namespace cairn {
namespace {

constexpr auto wordings = std::to_array<Wording>({
    {Remedy::Pattern, "select the checkpoint that you mean, or give a name pattern on the Storage page"},
    {Remedy::Metric, "select the checkpoint that you mean, or click the metric's column to rank by it"},
    {Remedy::ChooseMetric, "click a metric's column to rank by it", "click the column of one of {} to rank by it"},
    {Remedy::Mode, "select the checkpoint that you mean, or choose a direction on the Storage page"},
    {Remedy::Log, "select the checkpoint that you mean"},
    {Remedy::LogOffset, "select the checkpoint that you mean"},
    {Remedy::NameOne, "select the checkpoint that you mean"},
    {Remedy::NameOneRun, "choose the folder of one run"},
    {Remedy::TakeLatest, "select the one that is marked “latest”"},
    {Remedy::Check, "the Health page shows why"},
    {Remedy::ChooseRule, "tick at least one rule"},
    {Remedy::Permanent, "tick “Permanently” to apply the plan for good"},
    {Remedy::PermanentOrCopy, "prune with “Permanently” ticked, or resave to another place"},
    {Remedy::Undo, "use Runs > Undo the Last Change first", "open {} and use Runs > Undo the Last Change"},
    {Remedy::Purge, "emptying the trash frees the rest once this can be deleted"},
    {Remedy::Unpin, "select it and choose Unpin to let it go"},
    {Remedy::NameCheckpoints, "select its checkpoints, or prune it on the Storage page"},
    {Remedy::Overwrite, "tick “Replace what exists” to replace it"},
    {Remedy::ResaveInPlace, "choose another name, or resave with “In place” ticked"},
    {Remedy::ResaveAsCopy, "write a copy elsewhere with Checkpoints > Resave"},
    {Remedy::ChooseFolder, "choose another folder"},
    {Remedy::Reconnect, "Cairn keeps trying to reach the host"},
    {Remedy::UndoAfterReconnecting,
     "the host puts a change back by itself, and Runs > Undo the Last Change mends one that it could not"},
    {Remedy::ChooseFormat, "or choose one under “Format”"},
    {Remedy::ChooseSection, "one of those names under “Source” takes it alone", "“Source” can be one of {}"},
    {Remedy::ChooseTensor, "name one under “Source”", "name one under “Source”, such as {}"},
    {Remedy::TakeWeightsAlone, "“weights” under “Source” takes the model alone"},
    {Remedy::AverageBest, "select more, with Ctrl or Shift"},
    {Remedy::Export, "Checkpoints > Export takes its weights"},
    {Remedy::Salvage, "an export with “Leave out what is damaged” ticked keeps what is whole"},
    {Remedy::ResaveSalvaging, "a resave with the preset “Rescue” saves the rest"},
    {Remedy::SkipUnreadable, "tick “Leave out what is damaged” to go on without it"},
    {Remedy::Cast, "choose fp32 under “Precision”"},
    {Remedy::Shard, "give a “Shard size” under Advanced"},
    {Remedy::Rename, "“Rename” can change the checkpoint's names"},
    {Remedy::SparsifyPerLayer, "try “Rank within each layer”"},
    {Remedy::TakeAverage, "choose it under “Source”"},
    {Remedy::GiveBase, "name its folder under “Base model”"},
    {Remedy::GiveConfiguration, "name the model that it was trained from under “Base model”"},
    {Remedy::GiveTokenizer, "name a model to take one from under “Base model”"},
    {Remedy::Merge, "tick “Merge into its base” for the whole model"},
    {Remedy::ChooseOtherFormat, "choose another under “Format”"},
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
