#include "tests/library/torch/network.h"

#include "core/formats/read_document.h"
#include "core/ops/tensors/tensor_listing.h"
#include "core/storage/path.h"
#include "tests/support/assertions.h"
#include "tests/support/server.h"
#include "tests/support/torch_writer.h"

#include <torch/optim/adam.h>
#include <torch/optim/adamw.h>
#include <torch/optim/sgd.h>

#include <csignal>

using namespace cairn;
using namespace cairn::test;
using namespace cairn::train;

namespace {

namespace optim = torch::optim;

std::unique_ptr<optim::Optimizer> makeOptimizer(const QString& kind, const Network& network, double rate) {
    if (kind == "sgd")
        return std::make_unique<optim::SGD>(network.parameters(), optim::SGDOptions(rate).momentum(0.9).nesterov(true));
    if (kind == "adam")
        return std::make_unique<optim::Adam>(network.parameters(), optim::AdamOptions(rate).amsgrad(true));
    return std::make_unique<optim::AdamW>(
        std::vector<optim::OptimizerParamGroup>{std::vector{network.weight}, std::vector{network.bias}}, rate);
}

void takeSteps(Network& network, optim::Optimizer& optimizer) {
    for (int step = 0; step < 5; ++step) {
        optimizer.zero_grad();
        network.loss().backward();
        optimizer.step();
    }
}

std::string failureOf(const std::function<void()>& action) {
    try {
        action();
    } catch (const std::runtime_error& error) {
        return error.what();
    }
    return "nothing was thrown";
}

void flipBitOf(const std::string& path, const at::Tensor& values) {
    editFile(path, [&](std::string& bytes) {
        bytes.at(bytes.find(std::string_view(static_cast<const char*>(values.data_ptr()), values.nbytes()))) ^= 1;
    });
}

} // namespace

class TrainingTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void whatIsSavedOnARemoteLoadsFromThere() {
        if (const std::string obstacle = obstacleTo("named"); !obstacle.empty())
            QSKIP(obstacle.c_str());
        const Server server("named");
        const Network saved;
        Network loaded;
        saveModule(saved, server.remote("model.pt"));
        loadModule(loaded, server.remote("model.pt"));
        QVERIFY(at::equal(loaded.weight, saved.weight));
    }

    void aRestoredRunGoesOnBitForBit_data() {
        QTest::addColumn<QString>("kind");
        for (const char* kind : {"sgd", "adam", "adamw"})
            QTest::newRow(kind) << kind;
    }

    void aRestoredRunGoesOnBitForBit() {
        QFETCH(QString, kind);
        const Scratch scratch;
        // The interop checks read these with PyTorch.
        const std::string path =
            joinPath(qEnvironmentVariable("CAIRN_KEEP", QString::fromStdString(scratch.path())).toStdString(),
                     kind.toStdString() + ".pt");
        Network first;
        const auto optimizer = makeOptimizer(kind, first, 0.1);
        takeSteps(first, *optimizer);
        saveState({first, {optimizer.get()}}, {3, 5}, path);
        takeSteps(first, *optimizer);

        Network second;
        const auto fresh = makeOptimizer(kind, second, 0.5);
        const Position position = loadState({second, {fresh.get()}}, path);
        QCOMPARE(std::pair(position.epoch, position.step), (std::pair<std::int64_t, std::int64_t>(3, 5)));
        takeSteps(second, *fresh);
        QVERIFY(first.weight.equal(second.weight) && first.bias.equal(second.bias) && first.steps.equal(second.steps));

        Network third;
        const at::Tensor before = third.weight.clone();
        const auto other = makeOptimizer(kind == "adam" ? "sgd" : "adam", third, 0.1);
        VERIFY_CONTAINS(failureOf([&] {
                            loadState({third, {other.get()}}, path);
                        }),
                        ".pt: its optimizer state does not fit");
        QVERIFY(third.weight.equal(before));
    }

    void aNullOptimizerIsRefused() {
        const Scratch scratch;
        const std::string path = scratch.path("a.pt");
        Network network;
        const auto optimizer = makeOptimizer("sgd", network, 0.1);
        saveState({network, {optimizer.get()}}, {}, path);
        State state{network};
        state.optimizers.push_back(nullptr);
        VERIFY_CONTAINS(failureOf([&] { saveState(state, {}, path); }), "an optimizer is null");
        VERIFY_CONTAINS(failureOf([&] { loadState(state, path); }), "an optimizer is null");
    }

    void everyKindOfTensorComesBack() {
        const Scratch scratch;
        const at::Tensor base = at::randn({4, 6});
        Tensors tensors{{"a", base},
                        {"tied", base},
                        {"view", base.t().slice(0, 1, 5, 2)},
                        {"empty", at::zeros({0, 3})},
                        {"scalar", at::ones({})}};
        for (const at::ScalarType type : {at::kDouble, at::kHalf, at::kBFloat16, at::kLong, at::kChar, at::kBool})
            tensors[c10::toString(type)] = (9 * base).to(type);
        saveTensors(tensors, scratch.path("a.safetensors"));
        QCOMPARE(loadTensors(scratch.path("a.safetensors")).size(), tensors.size());
        QCOMPARE(readDocument(scratch.path("a.safetensors"), {})->format, "safetensors");

        tensors.insert({{"conjugate", at::complex(base, base).conj()},
                        {"sparse", base.relu().to_sparse()},
                        {"per tensor", at::quantize_per_tensor(base, 0.1, 3, at::kQUInt8)},
                        {"per channel", at::quantize_per_channel(base, at::rand({4}, at::kDouble) + 0.1,
                                                                 at::zeros({4}, at::kLong), 0, at::kQInt8)}});
        const std::string path =
            qEnvironmentVariable("CAIRN_KEEP", QString::fromStdString(scratch.path())).toStdString() + "/new/kinds.pt";
        saveTensors(tensors, path);
        const Tensors loaded = loadTensors(path);
        for (const auto& [name, tensor] : tensors)
            QVERIFY2(
                loaded.at(name).equal(tensor.is_quantized() ? tensor.dequantize() : tensor.to_dense().resolve_conj()),
                name.c_str());
        QVERIFY(loaded.at("a").is_same(loaded.at("tied")));
    }

    void whatCairnOpensLoads() {
        std::size_t compared = 0;
        for (const char* name : {"torch/dtypes.pt", "torch/views.pt", "torch/sparse.pt", "torch/big_endian.pt",
                                 "torch/module_legacy.pt", "mindspore/dtypes.ckpt", "numpy/compressed.npz",
                                 "onnx/external.onnx", "safetensors/dtypes.safetensors"}) {
            const Tensors loaded = loadTensors(fixture(std::string("formats/") + name));
            listTensors(fixture(std::string("formats/") + name), {true, {}}, {}, [&](const ListedFile& file) {
                for (const auto& [named, result, isUnpacked] : file.tensors) {
                    const at::Tensor& tensor = loaded.at(std::string(named.name));
                    QVERIFY(std::ranges::equal(tensor.sizes(), named.tensor->shape));
                    if (tensor.is_complex() || named.tensor->dtype == DType::UInt64 || !result.statistics->finite ||
                        result.statistics->nan + result.statistics->inf > 0)
                        continue;
                    QCOMPARE(tensor.to(at::kDouble).max().item<double>(), result.statistics->finite->max);
                    ++compared;
                }
            });
        }
        QVERIFY(compared > 50);
        QVERIFY(loadWeights(sample("lightning")).contains("conv1.weight"));
        QVERIFY(loadWeights(sample("huggingface/checkpoint-150")).contains("transformer.wte.weight"));
    }

    void aMismatchIsReportedOrRefused() {
        const Scratch scratch;
        const std::string path = scratch.path("a.pt");
        saveTensors({{"weight", at::ones({2, 3}, at::kHalf)}, {"extra", at::ones({1})}}, path);
        Network network;
        VERIFY_CONTAINS(failureOf([&] { loadModule(network, path); }), "missing: bias, steps; unexpected: extra");
        QVERIFY(!network.weight.equal(at::ones({2, 3})));
        const LoadReport report = loadModule(network, path, Matching::Lenient);
        QCOMPARE(report.missing, (std::vector<std::string>{"bias", "steps"}));
        QCOMPARE(report.unexpected, std::vector<std::string>{"extra"});
        QVERIFY(network.weight.equal(at::ones({2, 3})));
        Network wider(4);
        VERIFY_CONTAINS(failureOf([&] { loadModule(wider, path, Matching::Lenient); }),
                        "weight (2 × 3 in place of 2 × 4)");
        saveModule(wider, path);
        flipBitOf(path, wider.weight);
        VERIFY_CONTAINS(failureOf([&] { loadModule(wider, path); }), "checksum");
    }

    void resumingPassesOverADamagedCheckpoint() {
        const Scratch scratch;
        Network network;
        const auto optimizer = makeOptimizer("adam", network, 0.1);
        const State state{network, {optimizer.get()}};
        const auto topK = [&] {
            return TopKSaver(state, {.folder = scratch.path("top"), .monitor = "acc", .saveTopK = 2});
        };
        const auto pool = [&] { return StepPool(state, {.saveDir = scratch.path("pool"), .maxSaveNum = 2}); };
        QVERIFY(!topK().resume() && !pool().resume());
        for (const std::int64_t epoch : {1, 2}) {
            takeSteps(network, *optimizer);
            topK().onValidationEnd({epoch, 5 * epoch}, {{"acc", 0.5}});
            pool().save({epoch, 5 * epoch});
        }
        QCOMPARE(topK().resume()->step, 10);
        QCOMPARE(pool().resume()->epoch, 2);
        flipBitOf(scratch.path("top/epoch=2.ckpt"), network.weight);
        flipBitOf(scratch.path("pool/10/model.pkl"), network.weight);
        QCOMPARE(topK().resume()->step, 5);
        QCOMPARE(pool().resume()->step, 5);
        QCOMPARE(network.steps.item<std::int64_t>(), 5);
        topK().onValidationEnd({2, 10}, {{"acc", 0.5}});
        QCOMPARE(topK().resume()->step, 10);
        editFile(scratch.path("pool/5/train_state.pkl"), [](std::string& bytes) { bytes.resize(100); });
        VERIFY_CONTAINS(failureOf([&] { pool().resume(); }), "no sound checkpoint");
    }

    void theGuardKeepsItsLastSoundState() {
        const Scratch scratch;
        torch::nn::Module wrapper;
        const auto network = wrapper.register_module("module", std::make_shared<Network>());
        wrapper.named_children()["module"]->register_buffer("floor", at::full({2}, -INFINITY));
        Tensors extras{{"warmup", at::full({}, 7)}};
        const auto guardFor = [&](optim::Optimizer& optimizer) {
            return TrainingGuard({wrapper, {&optimizer}, {}, &extras},
                                 {.root = scratch.path(), .decayLearningRate = true, .echo = false});
        };
        const auto optimizer = makeOptimizer("sgd", *network, 0.3);
        {
            TrainingGuard guard = guardFor(*optimizer);
            guard.beginEpoch(1);
            guard.endEpoch(40);
            guard.beginEpoch(2);
            network->weight.detach().fill_(NAN);
            VERIFY_CONTAINS(failureOf([&] { guard.endEpoch(); }), "last.pkl: it was not replaced");
        }
        extras.clear();
        QCOMPARE(guardFor(*optimizer).resume()->step, 40);
        QCOMPARE(extras.at("warmup").item<int>(), 7);

        const auto slower = makeOptimizer("sgd", *network, 0.02);
        TrainingGuard afresh = guardFor(*slower);
        afresh.beginEpoch(1);
        QVERIFY(afresh.endValidation({{"f", 1}}));
        QCOMPARE(slower->param_groups().front().options().get_lr(), 0.01);
    }

    void onlyRankZeroWrites() {
        const Scratch scratch;
        Network network;
        qputenv("RANK", "1");
        const auto unset = qScopeGuard([] { qunsetenv("RANK"); });
        TopKSaver follower({network}, {.root = scratch.path()});
        follower.onValidationEnd({}, {{"val_loss", 1}});
        StepPool({network}, {.saveDir = scratch.path("pool")}).save({});
        TrainingGuard({network}, {.root = scratch.path()}).endEpoch();
        TensorDumper({.folder = scratch.path()}).dumpWeights(network);
        saveModule(network, scratch.path("a.pt"));
        COMPARE_TEXT(describeTree(scratch.path()), "");
        TopKSaver({network}, {.root = scratch.path(), .rank = 0}).onValidationEnd({}, {{"val_loss", 1}});
        COMPARE_TEXT(follower.bestPath(), scratch.path("lightning_logs/version_0/checkpoints/epoch=0.ckpt"));
    }

    void theGuardClipsDecaysAndStops() {
        const Scratch scratch;
        Network network;
        const auto optimizer = makeOptimizer("sgd", network, 0.3);
        TrainingGuard guard({network, {optimizer.get()}}, {.root = scratch.path(),
                                                           .maxGradientNorm = 0.01,
                                                           .decayLearningRate = true,
                                                           .exitOnInterrupt = false,
                                                           .echo = false});
        guard.beginEpoch(2);
        const at::Tensor loss = network.loss();
        loss.backward();
        QCOMPARE(std::raise(SIGINT), 0);
        guard.afterBackward(loss);
        QVERIFY(guard.wasInterrupted());
        QVERIFY(loadWeights(scratch.path("train/earlystop.pkl")).at("weight").equal(network.weight));
        QVERIFY(std::abs(at::cat({network.weight.grad().flatten(), network.bias.grad()}).norm().item<double>() - 0.01) <
                1e-6);
        QVERIFY(guard.endValidation({{"f", 1}}));
        QCOMPARE(optimizer->param_groups().front().options().get_lr(), 0.1);
        guard.beginEpoch(1'000'000);
        QVERIFY(guard.endValidation({{"f", 1}}));
        QCOMPARE(optimizer->param_groups().front().options().get_lr(), 5e-6);

        const at::Tensor broken = (network.weight * NAN).sum();
        broken.backward();
        VERIFY_CONTAINS(failureOf([&] { guard.afterBackward(broken); }), "nan\n  bias: ");
    }

    void theDumperObeysItsSwitchesAndNeverOverwritesAPair() {
        const Scratch scratch;
        for (const float value : {1.0F, 2.0F}) {
            TensorDumper dumper({.folder = scratch.path(), .inputIds = false});
            dumper.dumpPromptIds(at::ones({1, 6}, at::kLong));
            dumper.dumpInputIds(at::ones({1, 9}, at::kLong));
            dumper.dumpQuantizedWeight("fc.weight_scale", at::ones({}));
            dumper.dumpPair("fc", at::full({2}, value), at::zeros({3}));
            VERIFY_CONTAINS(failureOf([&] { dumper.dumpPair("../fc", at::ones({1}), at::ones({1})); }), "../fc");
        }
        COMPARE_TEXT(namesIn(scratch.path()), "generate_weights prompt_input_ids x_tensor y_tensor");
        COMPARE_TEXT(namesIn(scratch.path("generate_weights")), "fc.weight_scale_.pt");
        COMPARE_TEXT(namesIn(scratch.path("prompt_input_ids")), "prompt_input_ids_1x6.pt");
        COMPARE_TEXT(namesIn(scratch.path("y_tensor")), "fc_y_0.pt fc_y_1.pt");
        QVERIFY(loadTensors(scratch.path("x_tensor/fc_x_0.pt")).at("fc_x_0").equal(at::ones({2})));
    }

    void versionOneStateResumes() {
        const Scratch scratch;
        const std::string folder = scratch.copy(fixture("savers-1"), "run");
        torch::nn::Module network;
        for (const auto& [name, outputs, inputs] : {std::tuple{"hidden", 32, 8}, {"out", 2, 32}}) {
            const auto layer = network.register_module(name, std::make_shared<torch::nn::Module>());
            layer->register_parameter("weight", at::zeros({outputs, inputs}));
            layer->register_parameter("bias", at::zeros({outputs}));
        }
        optim::AdamW optimizer(network.parameters());
        const State state{network, {&optimizer}};
        TopKSaver topK(state, {.filename = "{epoch:02d}-{val_loss:.2f}",
                               .monitor = "val_loss",
                               .saveTopK = 2,
                               .root = folder,
                               .version = TopKOptions::latestVersion});
        QCOMPARE(topK.resume()->step, 25);
        QCOMPARE(topK.bestK().size(), 1U);
        QCOMPARE(StepPool(state, {.saveDir = folder + "/pool", .maxSaveNum = 2}).resume()->step, 20);
        TrainingGuard guard(state, {.root = folder + "/guard", .patience = 0, .echo = false});
        QCOMPARE(guard.resume()->epoch, 1);
        guard.beginEpoch(2);
        QVERIFY(!guard.endValidation({{"val_loss", 9}, {"other", 0}}));
    }
};

QTEST_APPLESS_MAIN(TrainingTest)
#include "tst_training.moc"
