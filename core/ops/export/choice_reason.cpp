#include "core/ops/export/choice_reason.h"

#include "core/base/display.h"
#include "core/base/text.h"
#include "core/formats/registry.h"
#include "core/runs/framework.h"
#include "core/storage/path.h"

#include <fmt/format.h>

namespace cairn {
namespace {

/// A folder that is read by way of an index goes by its own name.
std::string nameOfModel(const Checkpoint& checkpoint, const StoredModel& model) {
    if (model.parts.size() > 1)
        return fmt::format("{} (in {})", model.name, formatCount(model.parts.size(), "shard"));
    if (folderFileNamed(fileName(model.name)).part != FolderPart::Index)
        return model.name;
    return contains(model.name, "/") ? parentPath(model.name) : std::string(fileName(checkpoint.path));
}

std::string nameOfTaken(const Checkpoint& checkpoint, std::span<const StoredModel> taken, const std::string& key) {
    if (taken.size() > 1)
        return formatCount(taken.size(), "model");
    std::string file = nameOfModel(checkpoint, taken.front());
    if (key.empty())
        return file;
    return checkpoint.files.size() > 1 ? key + " of " + file : key;
}

bool hasOtherForm(const Contents& contents, const StoredModel& model) {
    return std::ranges::any_of(groupParts(contents), [&](const StoredModel& other) {
        return other.name != model.name && other.parts.front()->role == FileRole::Weights &&
               parentPath(other.name) == parentPath(model.name);
    });
}

} // namespace

bool shipsAverage(const Part& part) {
    return part.use == Use::Average || !part.dialect.shippedKey().empty();
}

void explainChoice(const Checkpoint& checkpoint, const Contents& contents, std::span<const StoredModel> taken,
                   const std::string& section, const std::string& key, OutputPlan& plan) {
    const std::string name = nameOfTaken(checkpoint, taken, key);
    const Part& first = *taken.front().parts.front();
    const auto hasAverage = [](const Part& part) { return part.holds(Section::Ema); };
    const auto isOtherModel = [](const Part& part) { return part.use == Use::Aside && part.holds(Section::Weights); };
    if (!section.empty()) {
        plan.take(key.empty() ? section : name, "what was asked for");
    } else if (shipsAverage(first)) {
        const std::string_view trainer =
            first.dialect.writer != nullptr ? first.dialect.writer->name : checkpoint.family;
        plan.take(name, fmt::format("the averaged weights (EMA), which {} validates and ships",
                                    trainer.empty() ? "its trainer" : trainer));
    } else if (const auto average = std::ranges::find_if(contents.parts, hasAverage); average != contents.parts.end()) {
        plan.take(name, "the trained weights, since nothing shows that the average was the one validated");
        const std::string averageSection = average->holds(Section::Weights) ? "" : average->name;
        plan.notes.push_back({"It also holds an average of the weights (EMA).", {Remedy::TakeAverage, averageSection}});
    } else if (first.isJoined) {
        plan.take(name, "the model's weights, joined from the ranks' files");
    } else if (hasOtherForm(contents, taken.front())) {
        plan.take(name, "the model's weights, in the form that loaders prefer");
    } else if (std::ranges::any_of(contents.parts, isOtherModel)) {
        plan.take(name, "the model that its trainer ships, without the others that were saved with it");
    } else {
        plan.take(name, "the only weights that it has");
    }
}

} // namespace cairn
