#include "core/runs/contents/details.h"

#include "core/base/secrets.h"
#include "core/document/json_value.h"
#include "core/runs/disk_use.h"
#include "core/runs/scan/claim.h"
#include "core/storage/path.h"
#include "core/storage/text_file.h"

namespace cairn {
namespace {

Properties storedHyperparameters(const Contents& contents) {
    if (const Part* arguments = contents.find("training_args.bin"))
        return flatten(arguments->document->root);
    for (const Part& part : contents.parts) {
        for (const std::string_view key :
             {"hyper_parameters", "hparams", "args", "config", "cfg", "opt", "model_args", "ds_config"}) {
            const Value value = part.document->root[key];
            if (Properties found = value["param_groups"].isNone() ? flatten(value) : Properties(); !found.empty())
                return found;
        }
    }
    return {};
}

Properties hyperparametersFromYaml(const std::string& path) {
    Properties properties = readYamlFile(path);
    for (Property& property : properties)
        property.name = maskSecrets(property.name);
    return properties;
}

Properties hyperparametersFromFile(const Run& run, const Checkpoint& checkpoint) {
    if (run.hyperparameterFile.ends_with(".jsonl"))
        return flatten(readFirstJsonLine(run.hyperparameterFile)->root);
    if (!run.hyperparameterFile.empty())
        return hyperparametersFromYaml(run.hyperparameterFile);
    for (const CheckpointFile& file : checkpoint.files) {
        if (fileName(file.path) == "config.json" || fileName(file.path) == "adapter_config.json")
            return flatten(readJsonFile(file.path)->root);
    }
    return {};
}

/// A C++ program saves its tokenizer in any form, not as a pickle.
std::string describeTokenizer(const std::string& path) try {
    return typeNameOf(readDocument(path)->root);
} catch (const Error& error) {
    if (error.code() != ErrorCode::UnknownFormat && error.code() != ErrorCode::Unsupported)
        throw;
    return "not a pickle";
}

/// OpenSLU keeps what its checkpoints share beside them.
void describeSharedFiles(const Run& run, Properties& state) {
    const auto entries = entriesOrNone(run.path);
    if (const std::string path = findFile(run.path, entries, "label.json"); !path.empty()) {
        const DocumentPtr labels = readJsonFile(path);
        for (const std::string kind : {"intent", "slot"})
            state.push_back({kind + "_labels", std::ssize(labels->root[kind].items())});
    }
    if (const std::string path = findFile(run.path, entries, "tokenizer.pkl"); !path.empty())
        state.push_back({"tokenizer", describeTokenizer(path)});
    if (const std::string path = findFile(run.path, entries, "outputs.jsonl"); !path.empty()) {
        const std::string text = readTextFile(path, limits::logBytes);
        std::int64_t predictions = 0;
        for (std::string_view rest = text; !rest.empty();)
            predictions += takeLine(rest).find('{') != std::string_view::npos ? 1 : 0;
        state.push_back({"test_predictions", predictions});
    }
}

} // namespace

Details readDetails(const Run& run, const Checkpoint& checkpoint, const Context& context) {
    Details details;
    details.contents = openContents(checkpoint, context);
    details.trainState = describeTrainState(checkpoint, details.contents);
    details.hyperparameters = storedHyperparameters(details.contents);
    details.sectionBytes = measureSections(checkpoint, details.contents);
    try {
        if (details.hyperparameters.empty())
            details.hyperparameters = hyperparametersFromFile(run, checkpoint);
        if (run.layout == "openslu")
            describeSharedFiles(run, details.trainState);
    } catch (const Error& error) {
        details.warnings.emplace_back(error.what());
    }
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
