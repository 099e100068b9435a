#include "core/runs/naming/file_words.h"

#include "core/base/text.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {
namespace {

bool hasWord(std::string_view name, std::initializer_list<std::string_view> wanted) {
    return std::ranges::any_of(words(withoutSuffix(name)),
                               [&](const std::string& word) { return isOneOf(word, wanted); });
}

} // namespace

std::string_view withoutSuffix(std::string_view name) {
    const std::string suffix = fileSuffix(name);
    const bool isWord =
        suffix.size() > 1 && (std::ranges::all_of(suffix.substr(1), isLetter) || isOneOf(suffix, {".h5", ".hdf5"}));
    if (!isWord || isOneOf(suffix, {".best", ".last", ".latest", ".final"}))
        return name;
    name.remove_suffix(suffix.size());
    return suffix == ".tar" ? withoutSuffix(name) : name;
}

bool isNamedBest(std::string_view name) {
    return hasWord(name, {"best", "bestmodel", "modelbest"}) && !hasWord(name, {"not", "second", "prev", "previous"});
}

bool isNamedLast(std::string_view name) {
    return hasWord(name, {"last", "latest", "final"}) && !hasWord(name, {"layer", "layers", "hidden"});
}

bool isRollingName(std::string_view name) {
    return hasWord(name, {"last", "latest", "earlystop", "best", "bestmodel"}) && !contains(name, "=");
}

bool isFixedName(std::string_view name) {
    return std::ranges::none_of(withoutSuffix(name), isDigit);
}

bool isNamedAsInput(std::string_view name) {
    return hasWord(name, {"pretrained", "teacher", "init", "initial", "imagenet"});
}

bool meansEpoch(std::string_view word) {
    return isOneOf(word, {"epoch", "epochs", "ep", "episode", "episodes"});
}

bool meansStep(std::string_view word) {
    return isOneOf(word, {"step", "steps", "globalstep", "timestep", "timesteps", "iter", "iters", "iteration",
                          "iterations", "itr", "it", "update", "updates"});
}

bool meansSave(std::string_view word) {
    return isOneOf(word, {"checkpoint", "ckpt", "chkpt", "chkp", "ckp"});
}

bool namesArchitecture(std::string_view word) {
    return isOneOf(word, {"resnet",       "resnext",   "densenet", "vgg",     "alexnet", "lenet", "inception",
                          "efficientnet", "mobilenet", "convnext", "vit",     "deit",    "swin",  "unet",
                          "deeplab",      "segformer", "bert",     "roberta", "deberta", "gpt",   "llama",
                          "lstm",         "gru",       "mlp",      "gcn",     "gat"});
}

bool identifiesModel(std::string_view word) {
    return isOneOf(word, {"fold",   "seed",  "rank",   "shard",    "part",    "split",   "run",          "trial",
                          "client", "task",  "layer",  "layers",   "chunk",   "of",      "consolidated", "exp",
                          "stage",  "phase", "member", "ensemble", "expert",  "agent",   "worker",       "replica",
                          "class",  "v",     "ver",    "version",  "variant", "subject", "bs",           "depth",
                          "width",  "dim",   "hidden", "size",     "cv",      "id",      "gpu",          "head"});
}

bool meansModel(std::string_view word) {
    return meansSave(word) || isOneOf(word, {"model", "bestmodel", "net", "network", "weights", "params", "policy"});
}

bool meansTrainingState(std::string_view word) {
    return isOneOf(word, {"optimizer", "optimizers", "optimiser", "optim", "opt", "scheduler", "sched", "scaler", "rng",
                          "vecnormalize", "normalizer", "trainer", "state"});
}

bool meansData(std::string_view word) {
    return isOneOf(word,
                   {"x",       "y",          "input",        "inputs",  "output",   "outputs",     "label", "labels",
                    "target",  "targets",    "image",        "images",  "logits",   "features",    "feats", "preds",
                    "pred",    "prediction", "predictions",  "samples", "tokens",   "activations", "obs",   "actions",
                    "rewards", "results",    "observations", "data",    "latents",  "batch",       "probs", "confusion",
                    "dataset", "embeddings", "ids",          "indices", "processed"});
}

} // namespace cairn
