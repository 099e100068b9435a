#include "tests/support/assertions.h"
#include "tests/support/program.h"
#include "tests/support/saves.h"

#include <QJsonArray>

using namespace cairn;
using namespace cairn::test;

/// The flags that settle a guess, and the JSON that gives each basis.
class EvidenceFlagsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void everyCommandThatReadsARunTakesAPattern() {
        const Scratch scratch;
        writeSaves(scratch.path("run"), numbered("model_#.pt", {10, 9}, Payload::Resumable));
        const std::vector<std::vector<std::string>> commands{{"best", "run", "--latest"},
                                                             {"export", "run", "-o", "out.safetensors"},
                                                             {"resave", "run", "-o", "out.pt"},
                                                             {"diff", "run", "run"}};
        for (std::vector<std::string> command : commands) {
            const Outcome refused = runCairn(command, scratch.path());
            QCOMPARE(refused.code, 2);
            VERIFY_CONTAINS(refused.errors, "--pattern 'model_{epoch}.pt'");
            command.insert(command.end(), {"--pattern", "model_{epoch}.pt"});
            const Outcome settled = runCairn(command, scratch.path());
            QCOMPARE(settled.code, 0);
            VERIFY_CONTAINS(settled.output + settled.errors, "model_10.pt");
        }
        QVERIFY(runCairn({"check", "run", "--json"}, scratch.path()).json().value("resume_from")[0].isNull());
        const Outcome checked = runCairn({"check", "run", "--json", "--pattern", "model_{step}.pt"}, scratch.path());
        QCOMPARE(checked.json().value("resume_from")[0].toString(), "run/model_10.pt");
    }

    void aListingGivesFilesAndBasesAsTyped() {
        const Scratch scratch;
        writeSaves(scratch.path(), {{"model_epoch1.pt"}, {"optimizer_epoch1.pt", Payload::Optimizer}});
        const QJsonObject listing = runCairn({"ls", "model_epoch1.pt", "--json"}, scratch.path()).json();
        const QJsonValue row = listing["runs"][0]["checkpoints"][0];
        QCOMPARE(row["files"].toArray(), (QJsonArray{"model_epoch1.pt", "optimizer_epoch1.pt"}));
        QCOMPARE(row["basis"].toString(), "labelled");
        QCOMPARE(row["holds"].toString(), "model");
        QCOMPARE(row["holds_basis"].toString(), "stored");
    }

    void aTrainingLossChoosesNothingToReplace() {
        const Scratch scratch;
        writeSaves(scratch.path("run"), {{"epoch_1.pt", Payload::Resumable, {{"loss", 0.2}}},
                                         {"epoch_2.pt", Payload::Resumable, {{"loss", 0.5}}}});
        const std::string before = describeTree(scratch.path());
        QCOMPARE(runCairn({"resave", "run", "--in-place", "--weights-only"}, scratch.path()).code, 2);
        COMPARE_TEXT(describeTree(scratch.path()), before);
        QCOMPARE(runCairn({"resave", "run", "--in-place", "--weights-only", "--metric", "loss"}, scratch.path()).code,
                 0);
    }

    void anAverageNamesTheMetricThatCairnChose() {
        const Scratch scratch;
        writeSaves(scratch.path("run"), {{"epoch_1.pt", Payload::Resumable, {{"train_loss", 0.2}}},
                                         {"epoch_2.pt", Payload::Resumable, {{"train_loss", 0.5}}}});
        const Outcome averaged = runCairn({"average", "run", "--best", "2", "-o", "mean.safetensors"}, scratch.path());
        QCOMPARE(averaged.code, 0);
        VERIFY_CONTAINS(averaged.errors, "train_loss");
    }

    void aMistypedCommandOrMetricNamesWhatThereIs() {
        const Outcome command = runCairn({"exprot", "x"});
        QCOMPARE(command.code, 2);
        VERIFY_CONTAINS(command.errors, "cairn export");
        const Outcome metric = runCairn({"ls", sample("lightning"), "--metric", "vall"});
        QCOMPARE(metric.code, 2);
        VERIFY_CONTAINS(metric.errors, "val_loss");
    }
};

QTEST_GUILESS_MAIN(EvidenceFlagsTest)
#include "tst_evidence_flags.moc"
