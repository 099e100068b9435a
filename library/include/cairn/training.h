/// Loading and saving for programs that train with LibTorch. Every save is synced, read back and only then given its
/// name, before anything older is removed. Failures throw `std::runtime_error`, naming the file and the cause. Each
/// object is for one thread at a time.
#pragma once

#include "cairn/options.h"

#include <ATen/core/Tensor.h>

#include <memory>
#include <variant>

namespace torch::nn {
class Module;
}
namespace torch::optim {
class Optimizer;
}

#define CAIRN_API __attribute__((visibility("default")))

namespace cairn::train {

using Tensors = std::map<std::string, at::Tensor>;
using Hyperparameters = std::map<std::string, std::variant<bool, std::int64_t, double, std::string>>;

/// What a run consists of. What it refers to must outlive whatever is given this.
struct State {
    torch::nn::Module& model;
    /// SGD, Adam or AdamW.
    std::vector<torch::optim::Optimizer*> optimizers = {};
    Hyperparameters hyperparameters = {};
    /// Whatever else has to be saved and loaded with them, such as a scheduler's counters.
    Tensors* extras = nullptr;
};

struct LoadReport {
    std::vector<std::string> missing;    ///< The model has them, and the checkpoint does not.
    std::vector<std::string> unexpected; ///< The checkpoint has them, and the model does not.
};

enum class Matching : std::uint8_t { Strict, Lenient };

// These take whatever Cairn opens: a file, a checkpoint folder, or a run, which stands for its best checkpoint.
// Checksums are verified first. Tensors arrive dense and on the CPU, and quantized ones as float32.

/// Every tensor, under the name that `cairn tensors` gives it.
CAIRN_API Tensors loadTensors(const std::string& path);
/// Named as in the model's `state_dict()`. `section` takes something else in the model's place, such as "ema".
CAIRN_API Tensors loadWeights(const std::string& path, const std::string& section = {});
/// A shape that differs is always an error. After a mismatch the model is as it was.
CAIRN_API LoadReport loadModule(torch::nn::Module& model, const std::string& path, Matching matching = Matching::Strict,
                                const std::string& section = {});
/// The weights, the optimizers' state and options, and on rank 0 the random generators.
CAIRN_API Position loadState(const State& state, const std::string& path, Rank rank = {});

// These replace the file. A name that ends in ".safetensors" gives that format, and any other `torch.save`'s.

CAIRN_API void saveTensors(const Tensors& tensors, const std::string& path, Rank rank = {});
CAIRN_API void saveModule(const torch::nn::Module& model, const std::string& path, Rank rank = {});
/// Always in `torch.save`'s format.
CAIRN_API void saveState(const State& state, Position position, const std::string& path, Rank rank = {});

/// Keeps the best k checkpoints, as Lightning 1.0's `ModelCheckpoint` does.
class CAIRN_API TopKSaver {
public:
    /// Takes over the files that a saver with the same `prefix`, `filename`, `monitor`, `mode` and `weightsOnly`
    /// left in the folder.
    TopKSaver(State state, TopKOptions options);
    TopKSaver(TopKSaver&& other) noexcept;
    TopKSaver& operator=(TopKSaver&& other) noexcept;
    ~TopKSaver();

    /// Loads the newest of those that is sound. Nothing where there are none.
    std::optional<Position> resume();
    /// Epochs count from 0.
    void onValidationEnd(Position position, const Metrics& metrics);

    std::string folder() const;
    /// Empty until something is saved, like `lastPath`.
    std::string bestPath() const;
    std::optional<double> bestScore() const;
    std::string lastPath() const;
    /// The score of each kept checkpoint, by its path.
    std::map<std::string, double> bestK() const;

private:
    struct Parts;
    std::unique_ptr<Parts> parts_;
};

/// Keeps the newest few checkpoints, as OpenSLU's saver does.
class CAIRN_API StepPool {
public:
    /// Takes over what an earlier pool left in the folder.
    StepPool(State state, StepPoolOptions options);
    StepPool(StepPool&& other) noexcept;
    StepPool& operator=(StepPool&& other) noexcept;
    ~StepPool();

    /// Loads the newest checkpoint that is sound. Nothing where there are none.
    std::optional<Position> resume();
    /// Returns whether a save was due.
    bool onStep(Position position);
    /// Higher is better. Returns whether the score is a new best.
    bool onEvaluation(Position position, double score);
    void save(Position position);

    void saveLabels(const Labels& labels);
    /// As they are, in `tokenizer.pkl`.
    void saveTokenizer(const std::string& bytes);
    void saveOutputs(const std::vector<Prediction>& predictions);
    Labels labels() const;
    std::string tokenizer() const;

    std::string folder() const;
    std::optional<double> bestScore() const;

private:
    struct Parts;
    std::unique_ptr<Parts> parts_;
};

/// Watches over a training loop, as the callback of fastNLP's summarization baseline does. While it lives, Ctrl-C is
/// answered at its next call; a second one before then ends the process.
class CAIRN_API TrainingGuard {
public:
    TrainingGuard(State state, GuardOptions options);
    TrainingGuard(TrainingGuard&& other) noexcept;
    TrainingGuard& operator=(TrainingGuard&& other) noexcept;
    ~TrainingGuard();

    /// Loads the state at the end of the last whole epoch. Nothing where there is none.
    std::optional<Position> resume();
    /// Epochs count from 1. What was recorded of this epoch and later ones is forgotten.
    void beginEpoch(std::int64_t epoch);
    /// Call it between `backward` and the optimizer's step. It clips the gradients. For a loss that is not finite it
    /// throws, with each parameter's gradient sum.
    void afterBackward(const at::Tensor& loss);
    void beginValidation();
    /// Returns false where patience has run out, and training should stop.
    [[nodiscard]] bool endValidation(const Metrics& metrics);
    /// The guard counts a step for each `afterBackward`. A program that counts otherwise gives its own `step`.
    void endEpoch(std::optional<std::int64_t> step = {});
    /// Logs the best validation.
    void endTraining();
    /// Whether Ctrl-C has been answered, for a program that does not exit on it.
    bool wasInterrupted() const;

private:
    struct Parts;
    std::unique_ptr<Parts> parts_;
};

/// Writes one tensor to a file, in the folders that `cairn quant` reads. A call whose switch is off does nothing.
class CAIRN_API TensorDumper {
public:
    explicit TensorDumper(DumpOptions options);
    TensorDumper(TensorDumper&& other) noexcept;
    TensorDumper& operator=(TensorDumper&& other) noexcept;
    ~TensorDumper();

    void dumpPromptIds(const at::Tensor& ids);
    void dumpInputIds(const at::Tensor& ids);
    void dumpActivationRange(const std::string& layer, const at::Tensor& range);
    /// Names are those of a `state_dict()`, such as "fc.weight".
    void dumpWeight(const std::string& name, const at::Tensor& weight);
    void dumpWeights(const torch::nn::Module& model);
    /// Also for their scales, under names such as "fc.weight_scale".
    void dumpQuantizedWeight(const std::string& name, const at::Tensor& weight);
    /// A layer's input and output, under the next number that the folder does not have.
    void dumpPair(const std::string& layer, const at::Tensor& x, const at::Tensor& y);

private:
    struct Parts;
    std::unique_ptr<Parts> parts_;
};

} // namespace cairn::train
