// Usage: train FOLDER EPOCHS. Kill it at any moment and start it again: it ends with the same weights.
#include <cairn/training.h>

#include <torch/nn/modules/linear.h>
#include <torch/optim/adamw.h>

#include <iostream>

using namespace cairn::train;

struct Net : torch::nn::Module {
    torch::nn::Linear hidden = register_module("hidden", torch::nn::Linear(8, 32));
    torch::nn::Linear out = register_module("out", torch::nn::Linear(32, 2));

    at::Tensor forward(const at::Tensor& x) { return out(at::dropout(hidden(x).relu(), 0.1, is_training())); }
};

at::Tensor labelsOf(const at::Tensor& x) {
    return (x.select(1, 0) * x.select(1, 1) > 0).to(at::kLong);
}

void dumpForQuantization(Net& net, const at::Tensor& x, const std::string& folder) {
    TensorDumper dumper({.folder = folder});
    const at::Tensor scale = net.hidden->weight.abs().amax(1, true) / 127;
    dumper.dumpWeights(net);
    dumper.dumpQuantizedWeight("hidden.weight", (net.hidden->weight / scale).round().to(at::kChar));
    dumper.dumpQuantizedWeight("hidden.weight_scale", scale);
    dumper.dumpActivationRange("hidden", x.abs().amax(0));
    dumper.dumpPair("hidden", x, net.hidden(x));
}

void train(const std::string& folder, std::int64_t epochs) {
    constexpr std::int64_t stepsPerEpoch = 25;
    at::manual_seed(0);
    Net net;
    torch::optim::AdamW optimizer(net.parameters(), 0.03);
    const at::Tensor heldOut = at::randn({500, 8});

    const State state{net, {&optimizer}, {{"learning_rate", 0.03}}};
    TopKSaver topK(state, {.filename = "{epoch:02d}-{val_loss:.2f}",
                           .monitor = "val_loss",
                           .saveTopK = 2,
                           .root = folder,
                           .version = TopKOptions::latestVersion});
    StepPool pool(state, {.saveDir = folder + "/pool", .saveStep = 20, .maxSaveNum = 2});
    TrainingGuard guard(state, {.root = folder + "/guard",
                                .monitor = "val_loss",
                                .patience = 100,
                                .maxGradientNorm = 1,
                                .decayLearningRate = true,
                                .total = {epochs, epochs * stepsPerEpoch}});
    pool.saveLabels({.intents = {{"opposite signs", "same sign"}}});

    Position at = guard.resume().value_or(Position());
    while (at.epoch < epochs) {
        guard.beginEpoch(++at.epoch);
        net.train();
        for (std::int64_t batch = 0; batch < stepsPerEpoch; ++batch) {
            const at::Tensor x = at::randn({64, 8});
            const at::Tensor loss = at::cross_entropy_loss(net.forward(x), labelsOf(x));
            optimizer.zero_grad();
            loss.backward();
            guard.afterBackward(loss);
            optimizer.step();
            pool.onStep({at.epoch, ++at.step});
        }
        guard.beginValidation();
        net.eval();
        const Metrics metrics{
            {"val_loss", at::cross_entropy_loss(net.forward(heldOut), labelsOf(heldOut)).item<double>()}};
        if (!guard.endValidation(metrics))
            break;
        topK.onValidationEnd({at.epoch - 1, at.step}, metrics);
        guard.endEpoch();
    }
    guard.endTraining();

    loadModule(net, topK.bestPath());
    dumpForQuantization(net, heldOut, folder + "/dumps");
}

int main(int count, char** arguments) try {
    if (count != 3)
        throw std::runtime_error("Usage: train FOLDER EPOCHS");
    train(arguments[1], std::stoll(arguments[2]));
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
}
