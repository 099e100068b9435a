#include "core/base/text.h"
#include "tests/support/assertions.h"
#include "tests/support/saves.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <random>
#include <set>

using namespace cairn;
using namespace cairn::test;

namespace {

/// One save of a model in time, as the generator knows it.
struct Snapshot {
    std::vector<std::string> files; ///< The model's first.
    double loss = 0;
    bool isPointedAt = false;
};

struct Training {
    std::vector<Snapshot> snapshots; ///< Oldest first.
    bool hasKnownOrder = false;
    bool hasKnownScores = false;
};

/// Fills a folder with trainings, and with files that look like them but must never go.
class FolderGenerator {
public:
    explicit FolderGenerator(unsigned seed) : random_(seed) {}

    std::vector<Training> write(const Scratch& scratch) {
        std::vector<std::string> prefixes{"net", "model", "run/model", "run/unet", "weights/ema", "out/gen"};
        std::ranges::shuffle(prefixes, random_);
        std::vector<Training> trainings;
        for (const std::string& prefix : std::span(prefixes).first(2 + below(4))) {
            const std::size_t kind = below(4);
            if (kind == 0)
                addData(prefix);
            else if (kind == 1)
                addEnsemble(prefix);
            else
                trainings.push_back(addTraining(prefix));
        }
        // Times say nothing, as after a copy.
        std::ranges::shuffle(saves_, random_);
        writeSaves(scratch.path(), saves_);
        if (!trainings.empty() && below(2) == 0)
            addPointer(scratch, trainings.front().snapshots);
        return trainings;
    }

    std::size_t below(std::size_t end) { return random_() % end; }

private:
    template <class Item>
    Item pick(std::initializer_list<Item> items) {
        return items.begin()[below(items.size())];
    }

    static std::string named(const std::string& prefix, std::string_view form, std::size_t number) {
        return prefix + fmt::format(fmt::runtime(form), number);
    }

    std::string_view labelledForm() {
        return pick<std::string_view>(
            {"_epoch{}.pt", "_{}epoch.pth", "-ep-{:03}.pt", "_iter_{}.pth.tar", "_{}_steps.pt", "-step={}.ckpt"});
    }

    void addData(const std::string& prefix) {
        const Payload payload = pick({Payload::Batch, Payload::BareTensor, Payload::Activations});
        const std::string_view form = below(2) == 0 ? labelledForm() : "_{}.pt";
        const bool storesEpoch = below(2) == 0;
        for (std::size_t n = 1; n <= 4; ++n) {
            saves_.push_back({named(prefix + "_cache", form, n), payload});
            if (storesEpoch)
                saves_.back().numbers = {{"epoch", n}, {"val_loss", below(9)}};
        }
    }

    /// Its members stopped at epochs that do not rise with their numbers, or store none.
    void addEnsemble(const std::string& prefix) {
        const auto form = pick<std::string_view>({"_{}.pt", "_member_{}.pt", "_seed{}.pt", "_lr0.{}.pt", "{}.pth"});
        const std::vector<double> epochs = pick<std::vector<double>>({{}, {30, 30, 30, 30}, {41, 17, 58, 33}});
        for (std::size_t n = 0; n < 4; ++n) {
            saves_.push_back({named(prefix, form, n + 1), pick({Payload::Weights, Payload::Resumable})});
            saves_.back().numbers = {{"val_loss", 1 + below(9)}};
            if (!epochs.empty())
                saves_.back().numbers["epoch"] = epochs[n];
        }
    }

    Training addTraining(const std::string& prefix) {
        const bool isLabelled = below(3) > 0;
        const bool storesEpoch = below(2) == 0;
        const bool hasOptimizerFiles = below(3) == 0;
        const std::string metric = pick<std::string>({"val_loss", "val_loss", "loss", "val_score", ""});
        const std::string_view form = isLabelled ? labelledForm() : "_{}.pt";
        Training training{{}, isLabelled || storesEpoch, metric == "val_loss"};
        const int width = 2 + static_cast<int>(below(2));
        for (std::size_t epoch = 7 + below(3), end = epoch + 3 + below(4); epoch < end; ++epoch) {
            Save save{named(prefix, form, epoch), hasOptimizerFiles ? Payload::Weights : Payload::Resumable, {}, width};
            Snapshot snapshot{{save.name}, static_cast<double>(100 * below(50) + epoch)};
            if (storesEpoch)
                save.numbers["epoch"] = static_cast<double>(epoch);
            if (!metric.empty())
                save.numbers[metric] = snapshot.loss;
            saves_.push_back(save);
            if (hasOptimizerFiles) {
                saves_.push_back({named(prefix + "_optimizer", form, epoch), Payload::Optimizer});
                snapshot.files.push_back(saves_.back().name);
            }
            training.snapshots.push_back(snapshot);
        }
        return training;
    }

    void addPointer(const Scratch& scratch, std::vector<Snapshot>& snapshots) {
        Snapshot& target = snapshots[below(snapshots.size())];
        target.isPointedAt = true;
        const std::string& path = target.files.front();
        const std::string folder = path.substr(0, path.rfind('/') + 1);
        const auto text = pick<std::string>({path.substr(folder.size()), scratch.path(path), "/moved/from/" + path});
        scratch.write(folder + pick<std::string>({"last_checkpoint", "latest", "best.txt"}), text + "\n");
    }

    std::mt19937 random_;
    std::vector<Save> saves_;
};

/// The oracle. It goes by what the generator knows, and by nothing that Cairn reads.
bool isSuperseded(const Training& training, const Snapshot& snapshot, const PruneRules& rules) {
    const auto later = static_cast<std::size_t>(&training.snapshots.back() - &snapshot);
    const auto better = static_cast<std::size_t>(
        std::ranges::count_if(training.snapshots, [&](const Snapshot& other) { return other.loss < snapshot.loss; }));
    if (!training.hasKnownOrder || snapshot.isPointedAt || later < std::max<std::size_t>(1, rules.keepLast.value_or(0)))
        return false;
    if (training.hasKnownScores)
        return better >= std::max<std::size_t>(1, rules.keepBest.value_or(0));
    return !rules.keepBest;
}

} // namespace

class PruneSafetyTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void onlySupersededCheckpointsGoAndEachGoesWhole() {
        std::size_t superseded = 0;
        std::size_t gone = 0;
        for (unsigned seed = 0; seed < 300; ++seed) {
            const Scratch folder;
            FolderGenerator generator(seed);
            const std::vector<Training> trainings = generator.write(folder);
            PruneRules rules;
            if (generator.below(3) == 0)
                rules.keepBest = generator.below(3);
            if (!rules.keepBest || generator.below(2) == 0)
                rules.keepLast = generator.below(3);

            const std::string list = removedBy(folder.path(), rules);
            const auto names = split(list, ' ');
            std::set<std::string_view> removed(names.begin(), names.end());
            removed.erase("");
            const std::string scenario = fmt::format("seed {} removed {}", seed, list);
            for (const Training& training : trainings) {
                for (const Snapshot& snapshot : training.snapshots) {
                    if (!isSuperseded(training, snapshot, rules))
                        continue;
                    std::size_t files = 0;
                    for (const std::string& file : snapshot.files)
                        files += removed.erase(file);
                    QVERIFY2(files == 0 || files == snapshot.files.size(), scenario.c_str());
                    ++superseded;
                    gone += files > 0 ? 1 : 0;
                }
            }
            QVERIFY2(removed.empty(), fmt::format("{}, but must keep {}", scenario, fmt::join(removed, " ")).c_str());
        }
        // The rest stay for being saved with another model's keeper, or for an extreme of a doubtful score.
        qInfo("%zu of %zu superseded checkpoints went", gone, superseded);
        QVERIFY(superseded > 400 && gone > superseded * 2 / 3);
    }
};

QTEST_APPLESS_MAIN(PruneSafetyTest)
#include "tst_prune_safety.moc"
