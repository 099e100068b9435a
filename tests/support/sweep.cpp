#include "tests/support/sweep.h"

#include "core/storage/path.h"
#include "tests/support/files.h"
#include "tests/support/torch_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <span>

namespace cairn::test {
namespace {

constexpr int runCount = 40;
constexpr int epochCount = 8;
constexpr int stepsPerEpoch = 100;
constexpr int diverging = 7;
constexpr int firstNanEpoch = 5;
constexpr int truncating = 13;
constexpr int flipping = 21;
constexpr int dying = 30;

using Entries = std::vector<std::pair<std::string, std::string>>;

class SweepRun {
public:
    SweepRun(const std::string& sweep, int index) : index_(index), random_(static_cast<unsigned>(index) + 1) {
        lr_ = index == diverging ? 0.03 : std::pow(10.0, -4.5 + 2.4 * draw());
        augment_ = pick({"none", "randaugment", "trivialaugment_wide"});
        optimizer_ = pick({"adamw", "lion", "lamb"});
        dropout_ = 0.1 * static_cast<double>(random_() % 3);
        seed_ = static_cast<int>(random_() % 10'000);
        name = fmt::format("{}_lr{:.1e}_{}_seed{}", optimizer_, lr_, augment_, seed_);
        home_ = joinPath(sweep, Sweep::prefix + name + "/version_0");
    }

    void write() {
        writeFile(joinPath(home_, "hparams.yaml"),
                  fmt::format("lr: {:.8f}\naugment: {}\noptimizer: {}\ndropout: {}\nseed: {}\nwidth: 8\n", lr_,
                              augment_, optimizer_, dropout_, seed_));
        std::string log = "epoch,step,train/loss,train/grad_norm,val/loss,val/acc\n";
        for (int epoch = 0; epoch < (index_ == dying ? 1 : epochCount); ++epoch)
            log += train(epoch);
        writeFile(joinPath(home_, "metrics.csv"), log);
        if (index_ == dying)
            return;
        std::string record;
        const std::vector<int> kept = keptEpochs();
        for (const int epoch : kept) {
            save(epoch, pathOf(epoch));
            record += fmt::format("{}: {}\n", pathOf(epoch), isNan(epoch) ? ".inf" : fmt::to_string(losses_.at(epoch)));
            bestAccuracy = std::max(bestAccuracy, accuracies_.at(epoch));
        }
        save(epochCount - 1, lastPath());
        writeFile(joinPath(home_, "checkpoints/best_k_models.yaml"), record);
        bestLoss = losses_.at(kept.front());
        bestPath = pathOf(kept.front());
        newestPath = pathOf(std::ranges::max(kept));
    }

    std::string pathOf(int epoch) const {
        return joinPath(home_, fmt::format("checkpoints/epoch={:02}-step={}.ckpt", epoch, (epoch + 1) * stepsPerEpoch));
    }
    std::string lastPath() const { return joinPath(home_, "checkpoints/last.ckpt"); }

    std::string name;
    std::string bestPath;
    std::string newestPath;
    double bestLoss = HUGE_VAL;
    double bestAccuracy = 0;

private:
    double draw() { return static_cast<double>(random_() % 100'000) / 100'000; }
    std::string pick(const std::vector<std::string>& choices) { return choices.at(random_() % choices.size()); }
    bool isNan(int epoch) const { return index_ == diverging && epoch >= firstNanEpoch; }

    std::string train(int epoch) {
        const double floor =
            1 + 0.5 * std::pow(std::log10(lr_) + 3, 2) + (augment_ == "none" ? 0.3 : 0) + 0.3 * dropout_;
        std::string rows;
        int step = epoch * stepsPerEpoch - 1;
        for (int batch = 0; batch < 4; ++batch) {
            step += stepsPerEpoch / 4;
            const double loss = 0.7 * floor + 3.5 * std::exp(-step / 130.0) + 0.1 * draw();
            rows += fmt::format("{},{},{},{},,\n", epoch, step, isNan(epoch) ? NAN : loss, 1 + draw());
        }
        if (index_ == dying)
            return rows;
        // The last epoch is a little worse, so that the best checkpoint is not the newest.
        const double loss = floor + 3 * std::exp(-step / 110.0) + 0.01 * draw() + (epoch == epochCount - 1 ? 0.04 : 0);
        losses_.push_back(isNan(epoch) ? NAN : loss);
        accuracies_.push_back(isNan(epoch) ? 0.01 : std::exp(-loss / 3) + (optimizer_ == "lamb" ? 0.08 : 0));
        return rows + fmt::format("{},{},,,{},{}\n", epoch, step, losses_.back(), accuracies_.back());
    }

    /// The best first.
    std::vector<int> keptEpochs() const {
        std::vector<int> epochs(epochCount);
        std::iota(epochs.begin(), epochs.end(), 0);
        std::ranges::stable_sort(epochs, {}, [&](int epoch) { return isNan(epoch) ? HUGE_VAL : losses_.at(epoch); });
        epochs.resize(index_ == diverging ? epochCount : 3);
        return epochs;
    }

    std::vector<float> weightsOf(const std::string& layer, int epoch) const {
        std::vector<float> values(64);
        for (std::size_t i = 0; i < values.size(); ++i)
            values[i] =
                static_cast<float>(0.02 * std::sin(static_cast<double>(i * layer.size() + index_) + 0.01 * epoch));
        if (index_ == diverging && layer == Sweep::firstBadLayer) {
            for (float& value : values)
                value *= static_cast<float>(std::pow(8, std::max(epoch - 2, 0)));
            values[5] = isNan(epoch) ? NAN : values[5];
        }
        // `flipWeightBit` looks for this value.
        values[0] = layer == "head.weight" ? 11.5F : values[0];
        return values;
    }

    void save(int epoch, const std::string& path) const {
        TorchFile file;
        Entries weights;
        for (const std::string layer : {"blocks.0.mlp.fc2.weight", Sweep::firstBadLayer, "head.weight"})
            weights.emplace_back("model." + layer, file.tensor(weightsOf(layer, epoch), {8, 8}));
        const std::string moments =
            "}(" + integer(0) + dict({{"exp_avg", file.tensor(std::vector<float>(64), {8, 8})}}) + "u";
        const std::string groups =
            list({dict({{"lr", real(lr_)}, {"params", list({integer(0), integer(1), integer(2)})}})});
        const std::string callback = dict({{"monitor", text("val/loss")}, {"current_score", real(losses_.at(epoch))}});
        file.write(path,
                   dict({{"epoch", integer(epoch)},
                         {"global_step", integer(std::int64_t{epoch + 1} * stepsPerEpoch)},
                         {"pytorch-lightning_version", text("2.5.0")},
                         {"state_dict", dict(weights)},
                         {"callbacks", dict({{"ModelCheckpoint{'monitor': 'val/loss', 'mode': 'min'}", callback}})},
                         {"optimizer_states", list({dict({{"state", moments}, {"param_groups", groups}})})},
                         {"lr_schedulers", list({})}}));
    }

    int index_;
    std::mt19937 random_;
    std::string home_;
    double lr_ = 0;
    double dropout_ = 0;
    int seed_ = 0;
    std::string augment_;
    std::string optimizer_;
    std::vector<double> losses_;
    std::vector<double> accuracies_;
};

} // namespace

Sweep writeSweep(const std::string& folder) {
    std::vector<SweepRun> runs;
    for (int index = 0; index < runCount; ++index)
        runs.emplace_back(folder, index).write();
    editFile(runs[truncating].lastPath(), [](std::string& bytes) { bytes.resize(bytes.size() / 2); });
    flipWeightBit(runs[flipping].bestPath);
    letAge(folder);
    Sweep sweep{.bestByAccuracy = std::ranges::max_element(runs, {}, &SweepRun::bestAccuracy)->name,
                .empty = runs[dying].name,
                .diverged = {runs[diverging].name, runs[diverging].pathOf(firstNanEpoch - 1)},
                .truncated = {runs[truncating].name, runs[truncating].newestPath},
                .flipped = {runs[flipping].name, runs[flipping].lastPath()},
                .flippedCheckpoint = runs[flipping].bestPath};
    std::ranges::sort(runs, {}, &SweepRun::bestLoss);
    for (const SweepRun& run : std::span(runs).first(runCount - 1))
        sweep.byLoss.push_back(run.name);
    return sweep;
}

} // namespace cairn::test
