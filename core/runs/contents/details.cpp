#include "core/runs/contents/details.h"

#include "core/formats/gguf/gguf.h"
#include "core/runs/disk_use.h"
#include "core/runs/scan/claim.h"
#include "core/storage/path.h"

#include <algorithm>
#include <set>

namespace cairn {
namespace {

Properties storedHyperparameters(const Checkpoint& checkpoint, const Contents& contents, const Frameworks& frameworks) {
    for (const Part& part : contents.parts) {
        if (frameworks.hasFlag(part.document->path, &FileRule::hasSettings, checkpoint.family))
            return flatten(part.document->root);
    }
    for (const Part& part : contents.parts) {
        if (const Value metadata = ggufMetadata(*part.document); !metadata.isNone())
            return flatten(metadata);
        const Framework* writer = part.dialect.writer;
        if (writer == nullptr || writer->readSettings == nullptr)
            continue;
        if (Properties found = writer->readSettings(part.document->root); !found.empty())
            return found;
    }
    Names keys{"hyper_parameters", "hparams", "args", "config", "cfg", "opt", "model_args"};
    for (const Framework* framework : frameworks.conventionsFor(checkpoint.family))
        keys.insert(keys.end(), framework->settingsKeys.begin(), framework->settingsKeys.end());
    for (const Part& part : contents.parts) {
        for (const std::string_view key : keys) {
            const Value value = part.document->root[key];
            // An "opt" may be an optimizer as well as options.
            if (!value["param_groups"].isNone())
                continue;
            if (Properties found = flatten(value); !found.empty())
                return found;
        }
    }
    return {};
}

Properties hyperparametersFromFile(const Run& run, const Checkpoint& checkpoint, const Frameworks& frameworks,
                                   const Context& context) {
    if (!run.hyperparameterFile.empty())
        return readSettingsFile(run.hyperparameterFile, context);
    for (const CheckpointFile& file : checkpoint.files) {
        const bool hasSettings = fileName(file.path) == "config.json" ||
                                 frameworks.hasFlag(file.path, &FileRule::hasSettings, checkpoint.family);
        if (hasSettings && file.role == FileRole::Companion)
            return readSettingsFile(file.path, context);
    }
    return {};
}

/// The checkpoint's own value counts, since a run can be resumed with other settings.
void addTracked(const Run& run, Properties& hyperparameters) {
    std::set<std::string> known;
    for (const Property& property : hyperparameters)
        known.insert(property.name);
    std::ranges::copy_if(run.trackedHyperparameters, std::back_inserter(hyperparameters),
                         [&](const Property& tracked) { return !known.contains(tracked.name); });
}

} // namespace

Details readDetails(const Run& run, const Checkpoint& checkpoint, const Frameworks& frameworks,
                    const Context& context) {
    Details details;
    details.contents = openContents(checkpoint, frameworks, context);
    details.trainState = describeTrainState(checkpoint, details.contents, frameworks, context);
    details.hyperparameters = storedHyperparameters(checkpoint, details.contents, frameworks);
    details.sectionBytes = measureSections(checkpoint, details.contents);
    try {
        if (details.hyperparameters.empty())
            details.hyperparameters = hyperparametersFromFile(run, checkpoint, frameworks, context);
        if (const auto describeRun = frameworks.named(run.layout).describeRun)
            describeRun(run, details.trainState, context);
        for (const Framework* framework : frameworks.conventionsFor(checkpoint.family)) {
            if (framework->adapter && !details.adapter)
                details.adapter = framework->adapter->summarize(details.contents, context);
        }
    } catch (const Error& error) {
        details.warnings.emplace_back(error.what());
    }
    addTracked(run, details.hyperparameters);
    return details;
}

Checkpoint asCheckpoint(const Dump& dump) {
    Checkpoint checkpoint = fileCheckpoint(dump.path, std::string(fileName(dump.path)), Expectation::Certain);
    checkpoint.bytes = checkpoint.files.front().bytes = dump.bytes;
    checkpoint.modifiedNs = dump.modifiedNs;
    checkpoint.problem = dump.problem;
    return checkpoint;
}

} // namespace cairn
