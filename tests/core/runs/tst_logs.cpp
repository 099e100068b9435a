#include "core/document/json_value.h"
#include "core/frameworks/fastnlp/fastnlp_log.h"
#include "core/runs/contents/property.h"
#include "core/runs/logs/logs.h"
#include "core/runs/naming/name_fields.h"
#include "core/runs/ranking/ranking.h"
#include "core/storage/file_system.h"
#include "core/storage/text_file.h"
#include "tests/support/assertions.h"

#include <fmt/format.h>

#include <cmath>

using namespace cairn;
using namespace cairn::test;

namespace {

std::string describe(const History& history) {
    std::string out;
    for (const auto& [name, curve] : history.curves) {
        out += name + ":";
        for (const Point& point : curve)
            out += fmt::format(" {}/{}={}", point.epoch, point.step, static_cast<float>(point.value));
        out += ";";
    }
    return out;
}

std::string describe(const Properties& properties) {
    std::string out;
    for (const Property& property : properties)
        out += property.name + "=" + property.text() + ";";
    return out;
}

std::string describe(const FastNlpLog& log) {
    std::string out;
    for (const auto& [epoch, record] : log.epochs) {
        out += fmt::format("{}@{}", epoch, record.step.value_or(-1));
        for (const auto& [name, value] : record.metrics)
            out += fmt::format(" {}={}", name, value);
        out += ";";
    }
    return out;
}

FastNlpLog parseTrainingLog(const std::string& bytes) {
    FastNlpLog log;
    log.parse(normalizedText(bytes), {});
    return log;
}

} // namespace

class LogsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void csvReadsTheSameHoweverItWasSaved_data() {
        QTest::addColumn<QByteArray>("bytes");
        const std::string clean = "epoch,step,train_loss,val_loss\n0,999,1.5,\n0,999,,0.75\n1,1999,-0.125,1e-05\n";
        const auto add = [](const char* name, const std::string& bytes) {
            QTest::newRow(name) << QByteArray::fromStdString(bytes);
        };
        add("clean", clean);
        add("CRLF and BOM", "\xEF\xBB\xBF" + replaced(clean, "\n", "\r\n"));
        add("semicolons and decimal commas", replaced(replaced(clean, ",", ";"), ".", ","));
        add("tabs", replaced(clean, ",", "\t"));
        add("quotes", "\"" + replaced(replaced(replaced(clean, ",", "\",\""), "\n", "\"\n\""), ".", ",") + "\"");
        add("spaces", replaced(clean, ",", " , "));
        add("blank rows", "\n" + replaced(clean, "\n", "\n,,,\n\n"));
        add("title", "sep=,\nMy run, first try\n" + clean);
        add("upper case", replaced(clean, "epoch,step,train_loss,val_loss", "EPOCH,STEP,TRAIN_LOSS,VAL_LOSS"));
        add("thousands", replaced(clean, "1999", "\"1,999\""));
        add("float counters", replaced(replaced(clean, "999,", "999.0,"), "\n1,", "\n1.0,"));
        add("repeated header", replaced(clean, "0.75\n", "0.75\nepoch,step,train_loss,val_loss\n"));
        add("no last line end", clean.substr(0, clean.size() - 1));
        add("half-written last number", clean + "2,2999,0.1,0.");
        add("half-written last line", clean + "2,2999,0.1");
    }
    void csvReadsTheSameHoweverItWasSaved() {
        QFETCH(QByteArray, bytes);
        const History history = parseCsvLog(normalizedText(bytes.toStdString()), {}, {});
        COMPARE_TEXT(describe(history), "train_loss: 0/999=1.5 1/1999=-0.125;val_loss: 0/999=0.75 1/1999=1e-05;");
        QVERIFY(history.warnings.empty());
    }

    void csvWithoutStepsCountsEpochsOrRows() {
        QCOMPARE(parseCsvLog("epoch,loss\n0,1\n1,0.5\n", {}, {}).axis, Axis::Epoch);
        const History rows = parseCsvLog("loss,acc\n1,0.25\n\n0.5,0.75\n", {}, {});
        QCOMPARE(rows.axis, Axis::Row);
        COMPARE_TEXT(describe(rows), "acc: nan/0=0.25 nan/1=0.75;loss: nan/0=1 nan/1=0.5;");
    }

    void loopsWriteOneLogInManyWays_data() {
        QTest::addColumn<QByteArray>("text");
        const auto add = [](const char* name, const char* text) { QTest::newRow(name) << QByteArray(text); };
        add("columns", "epoch,train/loss,val/loss\n1,4,2\n2,3,0.5\n");
        add("of so many", "Epoch No,train/loss,val/loss\n1/9,4,2\n[2/9],3,0.5\n");
        add("a row for each phase", "epoch,phase,loss\n1,train,4\n1,val,2\n2,train,3\n2,Val,0.5\n");
        add("a row for each metric",
            "epoch,split,metric,value\n1,train,loss,4\n1,val,loss,2\n2,train,loss,3\n2,val,loss,0.5\n");
        add("steps within epochs", "epoch,iter,train/loss,val/loss\n1,5,9,\n1,10,4,2\n2,5,8,\n2,10,3,0.5\n");
        add("other columns after a restart", "epoch,train/loss,val/loss\n1,4,2\nval/loss,epoch,train/loss\n0.5,2,3\n");
        add("tensors", "epoch,train/loss,val/loss\n1,tensor(4.),2\n2,\"tensor(3., device='cuda:0')\",0.5\n");
        add("a last number cut to 0", "epoch,train/loss,val/loss\n1,4,2\n2,3,0.5\n3,2,0");
        add("JSON lines with a mode", R"({"lr": "high"}
{"mode": "train", "epoch": 1, "step": 7, "loss": 4}
{"mode": "val", "epoch": 1, "loss": 2}
{"mode": "train", "epoch": 2, "step": 14, "loss": 3}
{"mode": "val", "epoch": 2, "loss": 0.5})");
        add("a JSON list",
            R"([{"epoch": 1, "train": {"loss": 4}, "val/loss": 2}, {"epoch": 2, "train": {"loss": 3}, "val/loss": 0.5}])");
        add("JSON columns",
            R"({"epochs": [1, 2], "train/loss": [4, 3], "val/loss": [2, 0.5], "batch_loss": [1, 2, 3]})");
        add("JSON by epoch",
            R"({"epoch_1": {"train/loss": 4, "val/loss": 2}, "epoch_2": {"train/loss": 3, "val/loss": 0.5}})");
    }
    void loopsWriteOneLogInManyWays() {
        QFETCH(QByteArray, text);
        const Scratch scratch;
        const std::string name = text.startsWith('[') ? "log.json" : "log.txt";
        for (const std::string& bytes :
             {text.toStdString(), "\xEF\xBB\xBF" + replaced(text.toStdString(), "\n", "\r\n\r\n")}) {
            const History history = readTextLog(scratch.write(name, bytes), {}, {});
            COMPARE_TEXT(describe(history), "train/loss: 1/1=4 2/2=3;val/loss: 1/1=2 2/2=0.5;");
            QVERIFY(history.warnings.empty());
        }
    }

    void aPrintedLogGivesItsScores_data() {
        QTest::addColumn<QByteArray>("text");
        QTest::addColumn<QByteArray>("curves");
        const auto add = [](const char* name, const char* text, const char* curves) {
            QTest::newRow(name) << QByteArray(text) << QByteArray(curves);
        };
        add("a line each",
            "10:00:01 - INFO - Epoch [1/9], Train Loss: 4, Acc: 50% | Val Loss: 2, lr: 1e-3\n"
            "10:00:02 - INFO - Epoch [2/9], Train Loss: 3, Acc: 60% | Val Loss: 5e-1.\nEpoch [3/9], Train Loss: 2",
            "Train Acc: 1/1=50 2/2=60;Train Loss: 1/1=4 2/2=3;Val Loss: 1/1=2 2/2=0.5;");
        add("below a heading", "Epoch 0/1\n---\nval_loss=2 loss=4\nEpoch 1/1\nval_loss=-0.5 loss=3\nTest Acc: 0.9\n",
            "loss: 0/0=4 1/1=3;val_loss: 0/0=2 1/1=-0.5;");
        add("in colour", "\x1B[32mEpoch 1\x1B[0m acc:\xC2\xA0 1\n\x1B[32mEpoch 2\x1B[0m acc:\xC2\xA0 2.25",
            "acc: 1/1=1 2/2=2.25;");
        add("above their number", "Val Loss: 2\nEpoch 1 done\nVal Loss: 1\nEpoch 2 done\nVal Loss: 3\nEpoch 3 done\n",
            "");
        add("for each batch", "Epoch 1 val loss: 2\nEpoch 1 val loss: 1\nEpoch 2 val loss: 3\nEpoch 2 val loss: 4\n",
            "");
        add("a loss beside a validation score", "Epoch 1 | val acc: 1 | loss: 4\nEpoch 2 | val acc: 2, loss: 3\n",
            "loss: 1/1=4 2/2=3;val acc: 1/1=1 2/2=2;");
        add("a split in a cell of its own", "Epoch 1 | val | acc: 1 | loss: 4\nEpoch 2 | val | acc: 2 | loss: 3\n",
            "val acc: 1/1=1 2/2=2;val loss: 1/1=4 2/2=3;");
        add("remarks on other epochs and models",
            "epoch: 10\nEpoch 1\nval loss: 1,824.5\nEpoch 2\nBest so far at epoch 1\nval loss: 3\nSWA val loss: 1\n",
            "val loss: 1/1=1824.5 2/2=3;");
        add("a part, and a best so far", "Epoch 1 val aux loss: 2 best acc: 1\nEpoch 2 val aux loss: 3 best acc: 1\n",
            "val aux loss: 1/1=2 2/2=3;val best acc: 1/1=1 2/2=1;");
    }
    void aPrintedLogGivesItsScores() {
        QFETCH(QByteArray, text);
        QFETCH(QByteArray, curves);
        const Scratch scratch;
        const std::string path = scratch.write("train.log", replaced(text.toStdString(), "\n", "\r\n"));
        COMPARE_TEXT(describe(readTextLog(path, {}, {})), curves.toStdString());
    }

    void namesThatWereWrittenForPeopleKeepTheirCase() {
        QVERIFY(parseCsvLog("Epoch,Val Loss\n1,2\n", {}, {}).curves.contains("Val Loss"));
    }

    void csvSaysWhatItLeftOut() {
        VERIFY_CONTAINS(parseCsvLog("step,loss\n0,about 1\n1,0.5\n", {}, {}).warnings.at(0), "line 2");
        VERIFY_CONTAINS(parseCsvLog("step,loss\n0,1\n1,0,5\n", {}, {}).warnings.at(0), "line 3");
        VERIFY_CONTAINS(parseCsvLog("step,loss\n0,1\n\n1,0.5x\n", {}, {}).warnings.at(0), "line 4: \"0.5x\"");
    }

    void millionRowsRead() {
        std::string text = "step,loss\n";
        for (int i = 0; i < 1'000'000; ++i)
            text += fmt::format("{},{}.5\n", i, i);
        const History history = parseCsvLog(text, {}, {});
        QCOMPARE(history.curves.at("loss").size(), 1'000'000U);
        QCOMPARE(pointAt(history.curves.at("loss"), 765'432)->value, 765'432.5);
    }

    void jsonLinesSurviveBlanksNanAndAHalfLine() {
        const History history =
            parseJsonLinesLog(normalizedText("\xEF\xBB\xBF{\"dev\": {\"f1\": 0.5}, \"step\": 4}\r\n\r\n"
                                             "{\"test\": {\"f1\": NaN}, \"step\": 4}\r\n{\"dev\": {\"f1\": 0.7"),
                              {}, {});
        COMPARE_TEXT(describe(history), "dev/f1: nan/4=0.5;test/f1: nan/4=nan;");
        QVERIFY(history.warnings.empty());
        VERIFY_CONTAINS(parseJsonLinesLog("{\"step\": 1}\noops\n{\"step\": 2}\n", {}, {}).warnings.at(0), "line 2");
        QCOMPARE(parseJsonLinesLog("{\"step\": 1}\n{\"step\": 2,}\n", {}, {}).warnings.size(), 1U);
    }

    void jsonKeepsNanInsideStringsAsText() {
        Arena arena;
        const Value root = parseJson("{\"a\": \"NaN \\\" Infinity\", \"b\": -Infinity}", arena);
        COMPARE_TEXT(root["a"].string(), "NaN \" Infinity");
        QCOMPARE(root["b"].number(), std::optional(-HUGE_VAL));
    }

    void yamlKeepsTypesAndIgnoresTags() {
        const std::string yaml =
            "lr: 1.0e-05\nname: '007'\nmodel:\n  deep: true\n  sizes: [1, 2]\nnet: !!python/object:a.Net {x: 1}\n"
            "C:\\runs\\epoch=1.ckpt: .inf\nseed: null\n";
        const std::string expected =
            "lr=1e-05;name=007;model.deep=True;model.sizes=[1, 2];net=<a.Net>;C:\\runs\\epoch=1.ckpt=inf;seed=None;";
        COMPARE_TEXT(describe(parseYaml(yaml)), expected);
        COMPARE_TEXT(describe(parseYaml(normalizedText("\xEF\xBB\xBF" + replaced(yaml, "\n", "\r\n\r\n")))), expected);
        COMPARE_TEXT(describe(parseYaml(yaml + "batch_si")), expected);
        COMPARE_TEXT(describe(parseYaml(yaml + "shape: [1, ")), expected);
        VERIFY_REFUSED(parseYaml("a: 1\nb: [\nc: }\n"), ErrorCode::Corrupt, "line 3");
    }

    void eventsAgreeWithTheCsvOfTheSameRun() {
        const std::string folder = sample("lightning/lightning_logs/version_0/");
        const auto entries = listFolder(folder, {}).entries;
        std::string bytes = readFile(folder + std::ranges::find_if(entries, [](const FolderEntry& e) {
                                                  return contains(e.name, "tfevents");
                                              })->name);
        const auto parse = [&] {
            const SourcePtr source = memorySource(bytes);
            return parseEventLogs({&source, 1}, {});
        };
        const std::string expected = describe(parseCsvLog(normalizedText(readFile(folder + "metrics.csv")), {}, {}));
        COMPARE_TEXT(describe(parse()), expected);
        bytes += bytes.substr(0, 20);
        COMPARE_TEXT(describe(parse()), expected);
        QVERIFY(parse().warnings.empty());
        bytes[bytes.rfind("val_loss") + 10] ^= 1;
        VERIFY_CONTAINS(parse().warnings.at(0), "checksum");
    }

    void trainingLogReadsWithAnyPrefix_data() {
        QTest::addColumn<QString>("prefix");
        QTest::newRow("console") << "";
        QTest::newRow("file") << "2020/01/02 03:04:05 - trainer - [INFO] - ";
        QTest::newRow("alternative") << "2020-01-02 03:04:05,678 INFO    : ";
    }
    void trainingLogReadsWithAnyPrefix() {
        QFETCH(QString, prefix);
        const std::string log =
            replaced("#   | end of valid   1 | time:  0.02s | \n#[INFO] The learning rate now is 0.015\n"
                     "#Evaluation on dev at Epoch 1/9. Step:6/54: \n#LossMetric: loss=tensor(-3.5)\n"
                     "Rouge: rouge-1={'f': 0.25, 'p': 1.0}, acc=0.5\n\n#   | end of epoch   1 | time:  0.07s | train "
                     "loss: 0.125\n"
                     "#[INFO] Saving model to ./train/earlystop.pkl\n",
                     "#", prefix.toStdString());
        const std::string expected = "1@6 acc=0.5 loss=3.5 lr=0.015 rouge-1/f=0.25 rouge-1/p=1 train_loss=0.125;";
        COMPARE_TEXT(describe(parseTrainingLog(log)), expected);
        COMPARE_TEXT(describe(parseTrainingLog("\xEF\xBB\xBF" + replaced(log, "\n", "\r\n\r\n"))), expected);
        COMPARE_TEXT(describe(parseTrainingLog(replaced(replaced(log, "0.", "0,"), "3.5", "3,5"))), expected);
        COMPARE_TEXT(describe(parseTrainingLog(log + "   | end of epoch   2 | time:  0.07s | train loss: 0.1")),
                     expected);
        QCOMPARE(parseTrainingLog(log).earlyStop->reason, FastNlpLog::StopReason::RisingLoss);
    }

    void relativesOfTheTrainingLogRead() {
        COMPARE_TEXT(describe(parseTrainingLog("   | end of epoch   3 | time: 5.00s | epoch train loss 8.7745 | \n")),
                     "3@-1 train_loss=8.7745;");
        COMPARE_TEXT(
            describe(parseTrainingLog(
                "[2018-09-14 22:49:27,360 core INFO trainer.py:149  ] [epoch 2] dev loss=9.60, accuracy=0.25\n")),
            "2@-1 accuracy=0.25 loss=9.6;");
    }

    void namesGiveTheirFields_data() {
        QTest::addColumn<QString>("fields");
        QTest::newRow("epoch=2-val_loss=0.12-v1.ckpt") << "2 - val_loss=0.12";
        QTest::newRow("my-model-epoch=002-step=300-val_acc=0.9.ckpt") << "2 300 val_acc=0.9";
        QTest::newRow("resnet_epoch=3_best_val_loss=-1.5e-03.ckpt") << "3 - val_loss=-0.0015";
        QTest::newRow("epoch=4-val/loss=nan.ckpt") << "4 - val/loss=nan";
        QTest::newRow("mode=inference-loss_epoch=0.50.ckpt") << "- - loss_epoch=0.5";
        QTest::newRow("epoch=0_v0.ckpt") << "0 -";
        QTest::newRow("tbnet_epoch19.ckpt") << "19 -";
        QTest::newRow("model_step_1000.pt") << "- 1000";
        QTest::newRow("resnet50.pth") << "- -";
    }
    void namesGiveTheirFields() {
        QFETCH(QString, fields);
        const std::vector<std::string> known{"val_loss", "loss"};
        const NameFields parsed = parseName(
            QTest::currentDataTag(), contains(QTest::currentDataTag(), "/") ? std::vector<std::string>() : known);
        const auto counter = [](std::optional<std::int64_t> value) { return value ? std::to_string(*value) : "-"; };
        std::string actual = counter(parsed.epoch) + " " + counter(parsed.step);
        for (const NamedNumber& metric : parsed.metrics)
            actual += fmt::format(" {}={}", metric.name, metric.value);
        COMPARE_TEXT(actual, fields.toStdString());
    }

    void directionFollowsTheName() {
        for (const char* name : {"val_loss", "valLoss", "acc_loss", "eval/wer", "best_mae_error", "Loss",
                                 "valid/mse_loss", "val_losses", "perplexity", "wer"})
            QVERIFY2(modeFromName(name) == Mode::Min, name);
        for (const char* name : {"val_acc", "ValAccuracy", "slot_f1", "fmeasure", "val/bleu4", "roc_auc",
                                 "val_accuracies", "best_acc1", "f1", "BLEU", "auc"})
            QVERIFY2(modeFromName(name) == Mode::Max, name);
        for (const char* name : {"lr", "grad_accumulation", "epoch", "temperature"})
            QVERIFY2(!modeFromName(name), name);
    }
};

QTEST_APPLESS_MAIN(LogsTest)
#include "tst_logs.moc"
