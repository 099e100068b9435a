/// The bundles of `tf.train.Checkpoint`, its manager and the older `Saver`, and SavedModel folders.
#include "core/base/text.h"
#include "core/document/tensor_reader.h"
#include "core/formats/tensorflow/bundle.h"
#include "core/frameworks/tensorflow/completion.h"
#include "core/runs/contents/details.h"
#include "core/runs/naming/key_names.h"
#include "core/runs/scan/folder.h"

namespace cairn {
namespace {

bool wrote(const Document& document) {
    return document.format == bundle::formatName;
}

/// TensorFlow 1 names a slot after its variable and its optimizer, as in "dense/kernel/Adam_1".
bool namesSlot(std::string_view part) {
    const std::size_t mark = part.rfind('_');
    if (mark != std::string_view::npos && parseInteger(part.substr(mark + 1)))
        part = part.substr(0, mark);
    return isOneOf(part, {"Adam", "AdamW", "Adamax", "Nadam", "Momentum", "RMSProp", "RMSprop", "Adagrad", "Adadelta",
                          "Ftrl", "SGD", "LAMB", "adam_m", "adam_v", "beta1_power", "beta2_power"});
}

Section sectionOf(const NamedTensor& named) {
    const std::vector<std::string_view> parts = split(named.name, '.');
    if (named.name.starts_with(bundle::optimizerPrefix) || std::ranges::any_of(parts, namesSlot))
        return Section::Optimizer;
    // The averages of a batch's moments are a normalization's own statistics.
    if (parts.back() == "ExponentialMovingAverage")
        return contains(named.name, "moments") ? Section::Weights : Section::Ema;
    if (parts.size() > 1 && namesAverage(parts.front()))
        return Section::Ema;
    const bool isCounter = named.tensor->shape.empty() && info(named.tensor->dtype).kind == DTypeKind::Integer &&
                           (parts.size() == 1 || namesBookkeeping(parts.back()));
    const bool isState = named.name.starts_with("keras_api.metrics.") || contains(named.name, "seed_generator");
    return isCounter || isState || isLoneScore(named) ? Section::Other : Section::Weights;
}

std::shared_ptr<const void> readState(Value root, std::string_view /*ownName*/, SourceCache& cache) {
    const auto counter = readScalar(root["save_counter"], cache);
    return std::make_shared<BundleState>(BundleState{counter ? wholeNumber(*counter) : std::nullopt});
}

/// The user's logs go by the user's own counter, where there is one beside the optimizer's.
void preferOwnStep(const Contents& /*contents*/, Checkpoint& checkpoint) {
    for (const char* name : {"step", "global_step"}) {
        if (const auto step = checkpoint.number(name); step && isCount(*step))
            checkpoint.step = wholeNumber(*step);
    }
}

std::optional<Properties> describeOptimizer(const Document& document, SourceCache& cache) {
    Properties state;
    for (const std::string_view key : {"optimizer.learning_rate", "learning_rate"}) {
        if (auto number = shownNumber(document.root[key], cache))
            state.push_back({"learning_rate", std::move(*number)});
    }
    return state;
}

/// A frozen graph has no variables.
bool holdsSavedModel(const Folder& folder) {
    return (folder.hasFile("saved_model.pb") || folder.hasFile("saved_model.pbtxt")) &&
           fileInfo(folder.pathOf("variables/variables.index"), folder.context()).type == FileType::Regular;
}

bool isPartOfModel(const Folder& /*parent*/, std::string_view subfolder) {
    return isOneOf(subfolder, {"variables", "assets", "assets.extra"});
}

} // namespace

Framework tensorflowFramework() {
    Framework tensorflow{bundle::formatName};
    tensorflow.wrote = wrote;
    tensorflow.holdsPublishedModel = holdsSavedModel;
    tensorflow.isPartOfModel = isPartOfModel;
    tensorflow.files = {{.pattern = "variables.index", .role = FileRole::Whole},
                        {.pattern = "saved_model.pb"},
                        {.pattern = "saved_model.pbtxt"},
                        {.pattern = "fingerprint.pb"},
                        {.pattern = "keras_metadata.pb"}};
    tensorflow.stepKey = "optimizer.iteration";
    tensorflow.sectionInFlatFile = sectionOf;
    tensorflow.readState = readState;
    tensorflow.readContents = preferOwnStep;
    tensorflow.describeOptimizer = describeOptimizer;
    shareCompletion(tensorflow);
    return tensorflow;
}

} // namespace cairn
