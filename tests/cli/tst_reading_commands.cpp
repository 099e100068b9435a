#include "tests/support/assertions.h"
#include "tests/support/program.h"
#include "tests/support/torch_writer.h"

#include <QJsonArray>

#include <cmath>

using namespace cairn;
using namespace cairn::test;

namespace {

constexpr const char* bestPath = "lightning/lightning_logs/version_0/checkpoints/epoch=9-val_loss=0.29.ckpt";

Outcome onSamples(const std::vector<std::string>& arguments) {
    return runCairn(arguments, sample());
}

} // namespace

class ReadingCommandsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void diffExitsWithWhatItFound() {
        const Scratch scratch;
        writeTraining(scratch.path("a.pt"), {.bias = 2});
        writeTraining(scratch.path("b.pt"), {.bias = 2.5});
        const auto diff = [&](std::vector<std::string> arguments) {
            arguments.insert(arguments.begin(), {"diff", "a.pt"});
            return runCairn(arguments, scratch.path());
        };
        QCOMPARE(diff({"a.pt"}).code, 0);
        const Outcome changed = diff({"b.pt", "--json"});
        QCOMPARE(changed.code, 1);
        const QJsonValue worst = changed.json()["tensors"].toArray().first();
        QCOMPARE(worst["name"], "model.fc.bias");
        QCOMPARE(worst["status"], "changed");
        QCOMPARE(worst["max_abs"], 0.5);
        QVERIFY(worst["rel_l2"].isDouble() && worst["cosine"].isDouble());
        QCOMPARE(changed.json()["tensors"].toArray().last()[u"status"], "same");
        QCOMPARE(diff({"b.pt", "--atol", "0.5"}).code, 0);
        QCOMPARE(diff({"b.pt", "--rtol", "0.25"}).code, 0);
        editFile(scratch.path("b.pt"), [](std::string& bytes) { bytes.resize(bytes.size() / 2); });
        for (const std::vector<std::string>& bad :
             {std::vector<std::string>{"b.pt"}, {"none.pt"}, {}, {"a.pt", "--atol", "-1"}})
            QCOMPARE(diff(bad).code, 2);
    }

    void quantPutsTheWorstLayerFirst() {
        const QJsonValue worst = onSamples({"quant", "dumps", "--json"}).json()["layers"].toArray().first();
        QCOMPARE(worst["name"], "layers.1.fc1");
        QCOMPARE(worst["outliers"][0]["channel"], 13);
        VERIFY_CONTAINS(onSamples({"quant", "dumps"}).output, "weight_scale, per row");
        VERIFY_CONTAINS(onSamples({"quant", "lightning"}).errors, "lightning: not a dump folder");
    }

    void lsJsonHasTheDocumentedKeys() {
        const Outcome outcome = onSamples({"ls", "./lightning", "--json"});
        QCOMPARE(outcome.code, 0);
        const QJsonObject run = outcome.json()["runs"].toArray().at(0).toObject();
        QCOMPARE(run["path"], "./lightning/lightning_logs/version_0");
        QCOMPARE(run["layout"], "lightning");
        QCOMPARE(run["monitor"], "val_loss");
        QCOMPARE(run["mode"], "min");
        COMPARE_TEXT(run["best"].toString().toStdString(), std::string("./") + bestPath);
        QVERIFY(run["latest"].isString() && run["dumps"].isArray());
        const QJsonValue first = run["checkpoints"][0];
        QCOMPARE(first["path"], run["best"]);
        QCOMPARE(first["format"], "torch");
        QCOMPARE(first["status"], "ok");
        QVERIFY(first["problem"].isNull());
        QCOMPARE(first["epoch"], 9);
        QVERIFY(first["step"].toInt() > 0 && first["parameters"].toInt() > 0);
        QCOMPARE(first["bytes"].toInteger(), static_cast<qint64>(readFile(sample(bestPath)).size()));
        QCOMPARE(first["resumable"], true);
        QCOMPARE(first["metrics"]["val_loss"]["source"], "checkpoint");
        QVERIFY(std::abs(first["metrics"]["val_loss"]["value"].toDouble() - 0.29) < 0.005);
    }

    void lsListsDamageAndStillSucceeds() {
        const Outcome outcome = onSamples({"ls", "sweep"});
        QCOMPARE(outcome.code, 0);
        VERIFY_CONTAINS(outcome.output, "damaged");
        VERIFY_CONTAINS(onSamples({"ls", "sweep", "--json"}).output, "\"nan\"");
    }

    void bestPrintsOnePath() {
        COMPARE_TEXT(onSamples({"best", "lightning"}).output, std::string(bestPath) + "\n");
        COMPARE_TEXT(onSamples({"best", "sweep"}).output,
                     "sweep/lr0.05-width8/version_0/checkpoints/epoch=6-val_loss=0.27.ckpt\n");
        COMPARE_TEXT(onSamples({"best", "sweep/lr0.25-width6", "--latest"}).output,
                     "sweep/lr0.25-width6/version_0/checkpoints/epoch=2-val_loss=2.84.ckpt\n");
        const Outcome mixed = onSamples({"best", "."});
        QCOMPARE(mixed.code, 2);
        COMPARE_TEXT(mixed.output, "");
        VERIFY_CONTAINS(mixed.errors, "--metric");
    }

    void showDescribesOneCheckpoint() {
        const Outcome outcome = onSamples({"show", bestPath});
        QCOMPARE(outcome.code, 0);
        for (const char* part : {"learning_rate", "Hyperparameters", "Best-k", "optimizer", "state_dict"})
            VERIFY_CONTAINS(outcome.output, part);
        QVERIFY(!onSamples({"show", bestPath, "--json"}).json().isEmpty());
    }

    void tensorsGivesStatisticsOfTheFiniteValues() {
        const Scratch scratch;
        TorchFile file;
        file.write(scratch.path("a.pt"),
                   dict({{"w", file.tensor({0, 4, NAN, INFINITY}, {2, 2})}, {"other", list({file.tensor({NAN})})}}));
        const QJsonValue tensors = runCairn({"tensors", "a.pt", "--stats", "--json"}, scratch.path()).json()["tensors"];
        const QJsonObject stats{{"min", 0}, {"max", 4}, {"mean", 2}, {"std", 2}, {"nan", 1}, {"inf", 1}, {"zeros", 1}};
        QCOMPARE(tensors[0]["file"], "a.pt");
        QCOMPARE(tensors[0]["dtype"], "float32");
        QCOMPARE(tensors[0]["shape"].toArray(), QJsonArray({2, 2}));
        QCOMPARE(tensors[0]["stats"].toObject(), stats);
        QCOMPARE(tensors[1]["name"], "other.0");
        QVERIFY(tensors[1]["stats"]["mean"].isNull());
        const Outcome matched = runCairn({"tensors", "a.pt", "--match", "oth*", "--json"}, scratch.path());
        QCOMPARE(matched.json()["tensors"].toArray().size(), 1);
    }

    void checkExitsOneOnAFinding() {
        QCOMPARE(onSamples({"check", "lightning", "huggingface"}).code, 0);
        const Outcome outcome = onSamples({"check", "sweep", "--json"});
        QCOMPARE(outcome.code, 1);
        QCOMPARE(outcome.json()["resume_from"].toArray().size(), 4);
        QCOMPARE(outcome.json()["problems"].toArray().at(0).toObject().keys(),
                 QStringList({"kind", "message", "path", "tensor"}));
    }

    void errorsNameThePathAndExitTwo() {
        for (const char* command : {"ls", "best", "show", "tensors", "check"}) {
            const Outcome outcome = onSamples({command, "nowhere"});
            QCOMPARE(outcome.code, 2);
            VERIFY_CONTAINS(outcome.errors, "nowhere: no such file");
        }
        QCOMPARE(onSamples({"ls", ".", "--mode", "sideways"}).code, 2);
    }

    void textFromAFileStaysText() {
        const Scratch scratch;
        TorchFile file;
        file.write(scratch.path("=1+1\x1b[2J.pt"),
                   dict({{"epoch", integer(1)}, {"@x_loss", real(1)}, {"\x1b[31mw", file.tensor({1})}}));
        for (const char* command : {"ls", "show", "tensors", "check"}) {
            const Outcome outcome = runCairn({command, "."}, scratch.path());
            QCOMPARE(outcome.code, 0);
            QVERIFY2(!contains(outcome.output + outcome.errors, "\x1b"), command);
        }
        const std::string csv = runCairn({"ls", "=1+1\x1b[2J.pt", "--csv"}, scratch.path()).output;
        VERIFY_CONTAINS(csv, "'=1+1");
        VERIFY_CONTAINS(csv, "'@x_loss");
    }

    void diffPutsWeightsBeforeTheTrainersScores() {
        const Outcome outcome =
            runCairn({"diff", sample("sweep/lr0.03-width6"), sample("sweep/lr0.25-width6"), "--json"});
        QCOMPARE(outcome.json()["tensors"].toArray().first().toObject()["name"].toString(), "state_dict.fc.bias");
    }
};

QTEST_GUILESS_MAIN(ReadingCommandsTest)
#include "tst_reading_commands.moc"
