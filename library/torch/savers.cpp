#include "library/torch/conversions.h"

#include "core/runs/scan/claim.h"
#include "core/storage/path.h"
#include "library/savers/dump_keeper.h"
#include "library/savers/guard_keeper.h"
#include "library/savers/step_keeper.h"
#include "library/savers/top_k_keeper.h"

#include <torch/nn/module.h>
#include <torch/nn/utils/clip_grad.h>
#include <torch/optim/optimizer.h>

#include <cmath>
#include <mutex>

/// The public savers, each of which joins a keeper of `library/savers` to LibTorch's objects.
namespace cairn::train {
namespace {

/// Makes what a keeper calls for the contents of a file. The tensors stay alive until the next file, or `release`.
class Contributor {
public:
    explicit Contributor(State state) : state_(std::move(state)) { requireValid(state_); }

    const State& state() const { return state_; }
    void release() { describer_ = {}; }

    Filler weights() {
        return [this](Arena& arena, Value root) { fresh().addWeights(arena, root, state_.model); };
    }
    Filler everything() {
        return [this](Arena& arena, Value root) { fresh().addState(arena, root, state_); };
    }
    Filler forLightning(bool isWeightsOnly) {
        return [this, isWeightsOnly](Arena& arena, Value root) {
            fresh().addState(arena, root, state_, isWeightsOnly);
            if (!isWeightsOnly)
                addEntry(arena, root, "lr_schedulers", makeContainer(arena, Kind::List));
        };
    }
    StepKeeper::Fillers forOpenSlu() {
        return {weights(), [this](Arena& arena, Value root) {
                    fresh();
                    for (std::size_t i = 0; i < state_.optimizers.size(); ++i)
                        addEntry(arena, root, i == 0 ? "optimizer" : "optimizer_" + std::to_string(i),
                                 describer_.describe(arena, *state_.optimizers[i]));
                    addEntry(arena, root, "lr_scheduler", makeContainer(arena, Kind::Dict));
                    describer_.addGeneratorsAndExtras(arena, root, state_);
                    describer_.addHyperparameters(arena, root, state_.hyperparameters);
                }};
    }

private:
    Describer& fresh() { return describer_ = {}; }

    State state_;
    Describer describer_;
};

/// Lets go of the copies that a save made of tensors on other devices.
struct Releasing {
    Contributor& contributor;
    ~Releasing() { contributor.release(); }
};

/// The models that a saver has resumed. A program resumes through one of its savers, and the others learn from this
/// that going back to an earlier step is no new run.
class ResumedModels {
public:
    static ResumedModels& instance() {
        static ResumedModels models;
        return models;
    }

    void add(const torch::nn::Module& model) {
        const std::lock_guard lock(mutex_);
        std::erase_if(marks_, [](const Mark& mark) { return mark.expired(); });
        if (const auto tensors = stateDictOf(model); !tensors.empty())
            marks_.emplace_back(tensors.front().second.getIntrusivePtr());
    }

    bool contains(const torch::nn::Module& model) {
        const std::lock_guard lock(mutex_);
        const auto tensors = stateDictOf(model);
        return !tensors.empty() && std::ranges::any_of(marks_, [&](const Mark& mark) {
            return mark.lock() == tensors.front().second.getIntrusivePtr();
        });
    }

private:
    /// A model is known by its first tensor, since another model can come to have its address.
    using Mark = c10::weak_intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>;

    std::mutex mutex_;
    std::vector<Mark> marks_;
};

std::optional<Position> resumeAndNote(const State& state, const Candidates& candidates, const Context& context) {
    const std::optional<Position> position = resumeFromNewest(state, candidates, context);
    if (position)
        ResumedModels::instance().add(state.model);
    return position;
}

/// The keeper of a saver, once it has been told whether the program has resumed.
template <class Parts>
auto& informedKeeper(Parts& parts) {
    if (parts.keeper.isRunInDoubt() && ResumedModels::instance().contains(parts.contributor.state().model))
        parts.keeper.continueRun();
    return parts.keeper;
}

Checkpoint checkpointOf(const std::string& path) {
    return fileCheckpoint(path, std::string(fileName(path)), Expectation::Certain);
}

std::vector<torch::optim::OptimizerOptions*> groupsOf(const State& state) {
    std::vector<torch::optim::OptimizerOptions*> groups;
    for (torch::optim::Optimizer* optimizer : state.optimizers) {
        for (torch::optim::OptimizerParamGroup& group : optimizer->param_groups())
            groups.push_back(&group.options());
    }
    return groups;
}

std::vector<double> learningRatesOf(const State& state) {
    std::vector<double> rates;
    for (const torch::optim::OptimizerOptions* group : groupsOf(state))
        rates.push_back(group->get_lr());
    return rates;
}

} // namespace

struct TopKSaver::Parts {
    Contributor contributor;
    TopKKeeper keeper;

    /// Other ranks know only what rank 0 has written by now.
    const TopKKeeper& current() {
        if (!keeper.writes())
            keeper.pickUp();
        return keeper;
    }
};

TopKSaver::TopKSaver(State state, TopKOptions options)
    : parts_(new Parts{Contributor(std::move(state)), TopKKeeper(std::move(options))}) {}
TopKSaver::TopKSaver(TopKSaver&& other) noexcept = default;
TopKSaver& TopKSaver::operator=(TopKSaver&& other) noexcept = default;
TopKSaver::~TopKSaver() = default;

std::optional<Position> TopKSaver::resume() {
    TopKKeeper& keeper = parts_->keeper;
    // A new version is empty, but a rank that comes before rank 0 has made it would see the one before.
    if (keeper.options().folder.empty() && !keeper.options().version && !keeper.writes())
        return std::nullopt;
    keeper.pickUp();
    Candidates candidates{{}, keeper.damaged(), keeper.writes(), keeper.options().weightsOnly};
    for (const TopKKeeper::Kept& file : keeper.files())
        candidates.oldestFirst.push_back(checkpointOf(file.path));
    const auto position = resumeAndNote(parts_->contributor.state(), candidates, parts_->keeper.context());
    keeper.pickUp();
    return position;
}

void TopKSaver::onValidationEnd(Position position, const Metrics& metrics) {
    const Releasing releasing{parts_->contributor};
    informedKeeper(*parts_).onValidationEnd(position, metrics,
                                            parts_->contributor.forLightning(parts_->keeper.options().weightsOnly));
}

std::string TopKSaver::folder() const {
    return parts_->current().folder();
}

std::string TopKSaver::bestPath() const {
    const TopKKeeper::Kept* best = parts_->current().best();
    return best != nullptr ? best->path : "";
}

std::optional<double> TopKSaver::bestScore() const {
    const TopKKeeper::Kept* best = parts_->current().best();
    return best != nullptr && best->role == TopKKeeper::Role::Ranked ? std::optional(best->score) : std::nullopt;
}

std::string TopKSaver::lastPath() const {
    const TopKKeeper::Kept* last = parts_->current().last();
    return last != nullptr ? last->path : "";
}

std::map<std::string, double> TopKSaver::bestK() const {
    std::map<std::string, double> scores;
    for (const TopKKeeper::Kept& file : parts_->current().files()) {
        if (file.role == TopKKeeper::Role::Ranked)
            scores[file.path] = file.score;
    }
    return scores;
}

struct StepPool::Parts {
    Contributor contributor;
    StepKeeper keeper;
};

StepPool::StepPool(State state, StepPoolOptions options)
    : parts_(new Parts{Contributor(std::move(state)), StepKeeper(std::move(options))}) {}
StepPool::StepPool(StepPool&& other) noexcept = default;
StepPool& StepPool::operator=(StepPool&& other) noexcept = default;
StepPool::~StepPool() = default;

std::optional<Position> StepPool::resume() {
    StepKeeper& keeper = parts_->keeper;
    keeper.pickUp();
    const auto position =
        resumeAndNote(parts_->contributor.state(), {keeper.checkpoints(), keeper.damaged(), keeper.writes()},
                      parts_->keeper.context());
    keeper.pickUp();
    return position;
}

bool StepPool::onStep(Position position) {
    const Releasing releasing{parts_->contributor};
    return informedKeeper(*parts_).onStep(position, parts_->contributor.forOpenSlu());
}

bool StepPool::onEvaluation(Position position, double score) {
    const Releasing releasing{parts_->contributor};
    return informedKeeper(*parts_).onEvaluation(position, score, parts_->contributor.forOpenSlu());
}

void StepPool::save(Position position) {
    const Releasing releasing{parts_->contributor};
    informedKeeper(*parts_).save(position, parts_->contributor.forOpenSlu());
}

void StepPool::saveLabels(const Labels& labels) {
    parts_->keeper.saveLabels(labels);
}

void StepPool::saveTokenizer(const std::string& bytes) {
    parts_->keeper.saveTokenizer(bytes);
}

void StepPool::saveOutputs(const std::vector<Prediction>& predictions) {
    parts_->keeper.saveOutputs(predictions);
}

Labels StepPool::labels() const {
    return parts_->keeper.labels();
}

std::string StepPool::tokenizer() const {
    return parts_->keeper.tokenizer();
}

std::string StepPool::folder() const {
    return parts_->keeper.folder();
}

std::optional<double> StepPool::bestScore() const {
    return parts_->keeper.bestScore();
}

struct TrainingGuard::Parts {
    Parts(State state, GuardOptions options)
        : contributor(std::move(state)), keeper(std::move(options), learningRatesOf(contributor.state()),
                                                {contributor.weights(), contributor.everything()}) {}

    Contributor contributor;
    GuardKeeper keeper;
};

TrainingGuard::TrainingGuard(State state, GuardOptions options)
    : parts_(std::make_unique<Parts>(std::move(state), std::move(options))) {}
TrainingGuard::TrainingGuard(TrainingGuard&& other) noexcept = default;
TrainingGuard& TrainingGuard::operator=(TrainingGuard&& other) noexcept = default;
TrainingGuard::~TrainingGuard() = default;

std::optional<Position> TrainingGuard::resume() {
    const std::string path = parts_->keeper.statePath();
    if (!entryInfo(path, parts_->keeper.context()))
        return std::nullopt;
    return resumeAndNote(parts_->contributor.state(), {{checkpointOf(path)}, {}, parts_->keeper.writes()},
                         parts_->keeper.context());
}

void TrainingGuard::beginEpoch(std::int64_t epoch) {
    informedKeeper(*parts_).beginEpoch(epoch);
}

void TrainingGuard::afterBackward(const at::Tensor& loss) {
    const torch::nn::Module& model = parts_->contributor.state().model;
    const auto value = loss.item<double>();
    if (!std::isfinite(value)) {
        std::vector<std::pair<std::string, double>> sums;
        for (const auto& named : model.named_parameters()) {
            if (const at::Tensor& gradient = named.value().grad(); gradient.defined())
                sums.emplace_back(named.key(), gradient.to_dense().sum().item<double>());
        }
        parts_->keeper.stopForLoss(value, sums);
    }
    parts_->keeper.addLoss(value);
    if (const auto& norm = parts_->keeper.options().maxGradientNorm) {
        // A tied weight is listed under each of its names, and must be counted and scaled once.
        std::vector<at::Tensor> parameters = model.parameters();
        std::set<const void*> seen;
        std::erase_if(parameters,
                      [&](const at::Tensor& one) { return !seen.insert(one.unsafeGetTensorImpl()).second; });
        torch::nn::utils::clip_grad_norm_(parameters, *norm);
    }
}

void TrainingGuard::beginValidation() {
    parts_->keeper.beginValidation();
}

bool TrainingGuard::endValidation(const Metrics& metrics) {
    const Releasing releasing{parts_->contributor};
    return parts_->keeper.endValidation(metrics, [this](std::span<const double> rates) {
        const auto groups = groupsOf(parts_->contributor.state());
        for (std::size_t i = 0; i < std::min(groups.size(), rates.size()); ++i)
            groups[i]->set_lr(rates[i]);
    });
}

void TrainingGuard::endEpoch(std::optional<std::int64_t> step) {
    const Releasing releasing{parts_->contributor};
    parts_->keeper.endEpoch(step);
}

void TrainingGuard::endTraining() {
    parts_->keeper.endTraining();
}

bool TrainingGuard::wasInterrupted() const {
    return parts_->keeper.wasInterrupted();
}

struct TensorDumper::Parts {
    DumpOptions options;
    bool writes = isRankZero(options.rank);
    DumpKeeper keeper{options.folder};

    void dump(bool isOn, std::string_view kind, const std::string& name, const at::Tensor& tensor) const {
        Describer describer;
        if (isOn && writes)
            keeper.dump(kind, name, tensor.sizes().vec(),
                        [&](Arena& arena) { return describer.describe(arena, tensor); });
    }
};

TensorDumper::TensorDumper(DumpOptions options) : parts_(new Parts{std::move(options)}) {}
TensorDumper::TensorDumper(TensorDumper&& other) noexcept = default;
TensorDumper& TensorDumper::operator=(TensorDumper&& other) noexcept = default;
TensorDumper::~TensorDumper() = default;

void TensorDumper::dumpPromptIds(const at::Tensor& ids) {
    parts_->dump(parts_->options.promptIds, "prompt_input_ids", "prompt_input_ids", ids);
}

void TensorDumper::dumpInputIds(const at::Tensor& ids) {
    parts_->dump(parts_->options.inputIds, "input_ids", "input_ids", ids);
}

void TensorDumper::dumpActivationRange(const std::string& layer, const at::Tensor& range) {
    parts_->dump(parts_->options.activationRanges, "act_range", layer, range);
}

void TensorDumper::dumpWeight(const std::string& name, const at::Tensor& weight) {
    parts_->dump(parts_->options.weights, "weights", name, weight);
}

void TensorDumper::dumpWeights(const torch::nn::Module& model) {
    for (const auto& [name, tensor] : stateDictOf(model))
        dumpWeight(name, tensor);
}

void TensorDumper::dumpQuantizedWeight(const std::string& name, const at::Tensor& weight) {
    parts_->dump(parts_->options.quantizedWeights, "generate_weights", name, weight);
}

void TensorDumper::dumpPair(const std::string& layer, const at::Tensor& x, const at::Tensor& y) {
    Describer first;
    Describer second;
    if (parts_->options.pairs && parts_->writes)
        parts_->keeper.dumpPair(
            layer, [&](Arena& arena) { return (first = {}).describe(arena, x); },
            [&](Arena& arena) { return second.describe(arena, y); });
}

} // namespace cairn::train
