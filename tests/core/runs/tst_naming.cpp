#include "core/runs/naming/metric_names.h"
#include "core/runs/naming/pattern.h"
#include "tests/support/assertions.h"

#include <fmt/format.h>

#include <array>

using namespace cairn;
using namespace cairn::test;

namespace {

/// "epoch:3 val_loss:0.5 ?:7", where "?" is an unlabelled number and "id" one that tells models apart.
std::string describe(const NameFields& fields) {
    constexpr std::array roles{"epoch", "step", "save", "", "id", "?"};
    std::string text;
    for (const NamedNumber& number : fields.numbers) {
        const std::string label =
            number.role == NumberRole::Score ? number.name : roles.at(static_cast<std::size_t>(number.role));
        text += fmt::format("{}{}:{}", text.empty() ? "" : " ", label, number.value);
    }
    return text;
}

} // namespace

class NamingTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void numbersGetTheRoleThatTheirLabelGives_data() {
        QTest::addColumn<QString>("expected");
        const std::vector<std::pair<const char*, const char*>> rows{
            {"epoch_3.pt", "epoch:3"},
            {"8epoch.pth", "epoch:8"},
            {"modelEpoch012.pth.tar", "epoch:12"},
            {"policy_8_steps.pt", "step:8"},
            {"iter_9.pth", "step:9"},
            {"step_10k.pt", "step:10000"},
            {"1.5M_steps.pt", "step:1500000"},
            {"ckpt-7", "save:7"},
            {"model.ckpt-500.pt", "save:500"},
            {"checkpoint_500_steps.pt", "step:500"},
            {"checkpoint_0.91.pt", "?:0.91"},
            {"model_3.ckpt", "?:3"},
            {"model_3_epoch_5.pt", "?:3 epoch:5"},
            {"3_epoch_500_steps.pt", "epoch:3 step:500"},
            {"100_epoch_0.91.pt", "epoch:100 ?:0.91"},
            {"resnet18_epoch_2.pt", "?:18 epoch:2"},
            {"epochs100_step5.pt", "?:100 step:5"},
            {"fold2_epoch3.ckpt", "id:2 epoch:3"},
            {"model_lr1e-4.pt", "?:0.0001"},
            {"net_2_acc91.pt", "?:2 acc:91"},
            {"loss2_epoch3.pt", "?:2 epoch:3"},
            {"epoch3_val_loss_0.30.pt", "epoch:3 val_loss:0.3"},
            {"epoch3_val_f1_0.75.pt", "epoch:3 val_f1:0.75"},
            {"epoch3_91.2acc.pt", "epoch:3 acc:91.2"},
            {"epoch3_mAP0.41.pt", "epoch:3 mAP:0.41"},
            {"epoch3_loss_nan.pt", "epoch:3 loss:nan"},
            {"step5_reward_-120.5.pt", "step:5 reward:-120.5"},
            {"step5_reward-120.5.pt", "step:5 ?:120.5"},
            {"checkpoint-1000-epoch-1-val-wer-10.400", "save:1000 epoch:1 val-wer:10.4"},
            {"epoch=2-val/loss=0.12-v1.ckpt", "epoch:2 val/loss:0.12 id:1"},
            {"lr=0.1-seed=7-step=500.ckpt", "?:0.1 id:7 step:500"},
            {"best_model_12_val_acc=0.9000.pt", "?:12 val_acc:0.9"},
            {"model_2024-05-01_12-59-00.pt", "?:20240501125900"},
        };
        for (const auto& [name, expected] : rows)
            QTest::newRow(name) << expected;
    }
    void numbersGetTheRoleThatTheirLabelGives() {
        QFETCH(QString, expected);
        COMPARE_TEXT(describe(parseName(QTest::currentDataTag())), expected.toStdString());
    }

    void onlyAClearNameGivesADirection() {
        for (const char* name : {"loss", "val_loss_epoch", "val/dice_loss", "valLoss", "val_brier_score", "eval_wer",
                                 "val_size_loss", "top5_err"})
            QVERIFY2(modeFromName(name) == Mode::Min, name);
        for (const char* name :
             {"val_acc", "best_acc1", "f1_score", "val_kappa", "metrics/mAP50", "gloss_acc", "top1", "val_mIoU"})
            QVERIFY2(modeFromName(name) == Mode::Max, name);
        for (const char* name : {"val_score", "val_neg_log_loss", "acc_error", "acc_gap", "loss_scale", "val_foo"})
            QVERIFY2(!modeFromName(name), name);
    }

    void settingsAreNoScores() {
        for (const char* name : {"val_split", "eval_steps", "loss_weight", "best_epoch", "best_acc_epoch", "lr"})
            QVERIFY2(!isScoreName(name), name);
        for (const char* name : {"val_foo", "best_fitness", "metric", "train_loss_step"})
            QVERIFY2(isScoreName(name), name);
    }

    void aBareLossIsOfTheTrainingData() {
        QCOMPARE(splitOf("loss"), Split::Training);
        QCOMPARE(splitOf("train_acc"), Split::Training);
        QCOMPARE(splitOf("acc"), Split::Unstated);
        QCOMPARE(splitOf("test_loss"), Split::Test);
        QCOMPARE(splitOf("Loss/val"), Split::Validation);
    }

    void runningBestsAreToldFromOwnScores() {
        for (const char* name : {"best_acc1", "max_accuracy", "min_val_loss", "val_loss_min"})
            QVERIFY2(isRunningBestName(name), name);
        for (const char* name : {"max_error", "val_acc"})
            QVERIFY2(!isRunningBestName(name), name);
    }

    void aPatternFitsWholeNames() {
        const NamePattern pattern("net_{epoch:02d}_{fold}_acc{val_acc}.pt");
        COMPARE_TEXT(describe(pattern.match("net_02_1_acc91.5.pt").value()), "epoch:2 id:1 val_acc:91.5");
        for (const char* name : {"net_02_1_acc91.pth", "my_net_02_1_acc91.pt", "net_2.5_1_acc91.pt", "net__1_acc9.pt"})
            QVERIFY2(!pattern.match(name), name);
        COMPARE_TEXT(describe(NamePattern("{step}.{loss}.pt").match("7.-0.5.pt").value()), "step:7 loss:-0.5");
        for (const char* text : {"model.pt", "m_{epoch.pt", "m_}{epoch}", "{epoch}{step}", "m_{}.pt", "{a}_{a}"})
            VERIFY_REFUSED(NamePattern{text}, ErrorCode::Usage, text);
    }
};

QTEST_APPLESS_MAIN(NamingTest)
#include "tst_naming.moc"
