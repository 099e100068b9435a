#include "core/storage/file_system.h"
#include "tests/support/assertions.h"
#include "tests/support/program.h"
#include "tests/support/torch_writer.h"

#include <QJsonArray>
#include <QProcess>

using namespace cairn;
using namespace cairn::test;

class ChangingCommandsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void anExportsMetadataDoesNotHideItsParameters() {
        const Scratch scratch;
        TorchFile file;
        file.write(scratch.path("flat.pt"), dict({{"w", file.tensor({1, 2, 3})}}));
        QCOMPARE(runCairn({"export", "flat.pt", "-o", "w.safetensors"}, scratch.path()).code, 0);
        QCOMPARE(runCairn({"ls", "w.safetensors", "--json"}, scratch.path())
                     .json()["runs"][0]["checkpoints"][0]["parameters"],
                 3);
    }

    void pruneIsAPlanUntilApplied() {
        const Scratch scratch;
        const std::string run = scratch.copy(sample("huggingface"), "run");
        const std::string original = describeTree(run);
        const auto cairn = [&](const std::vector<std::string>& arguments) { return runCairn(arguments, run); };
        QCOMPARE(cairn({"prune", ".", "--apply"}).code, 2);
        QCOMPARE(cairn({"prune", ".", "--keep-last", "-1", "--apply"}).code, 2);
        const QJsonObject plan = cairn({"prune", ".", "--keep-last", "1", "--json"}).json();
        QCOMPARE(plan["applied"], false);
        QCOMPARE(plan["plan"][1]["path"], "./checkpoint-550");
        QCOMPARE(plan["plan"][1]["action"], "remove");
        QVERIFY(plan["plan"][0]["reasons"][0].toString().startsWith("the best"));
        COMPARE_TEXT(describeTree(run), original);

        VERIFY_CONTAINS(cairn({"prune", ".", "--keep-last", "1", "--apply"}).output,
                        "No space is free until `cairn purge`");
        QCOMPARE(cairn({"purge", ".", "--dry-run", "--json"}).json()["bytes_freed"], plan["bytes_freed"]);
        VERIFY_CONTAINS(cairn({"undo", ".", "--dry-run"}).output, "Would undo");
        VERIFY_CONTAINS(cairn({"undo", "checkpoint-150"}).output, "a trash further up");
        QCOMPARE(cairn({"undo", "."}).code, 0);
        COMPARE_TEXT(describeTree(run), original);

        cairn({"prune", "../run/", "--keep-last", "1", "--apply"});
        QCOMPARE(cairn({"purge", ".", "--json"}).json()["bytes_freed"], plan["bytes_freed"]);
        QCOMPARE(listNames(run, {}).size(), 2U);
    }

    void twoPrunesAtOnceLoseNothing() {
        for (int round = 0; round < 8; ++round) {
            const Scratch scratch;
            const std::string run = scratch.copy(sample("fastnlp"), "run");
            const std::string original = describeTree(run);
            QProcess other;
            other.start(cairnProgram().c_str(), {"prune", run.c_str(), "--keep-last", "3", "--apply"});
            const Outcome own = runCairn({"prune", run, "--keep-best", "2", "--apply"});
            QVERIFY(other.waitForFinished(-1));
            const std::string errors = own.errors + other.readAllStandardError().toStdString();
            QVERIFY2(own.code == 0 || other.exitCode() == 0, errors.c_str());
            QVERIFY(entryInfo(run + "/train/epoch_4.pkl", {}) && entryInfo(run + "/train/epoch_10.pkl", {}));
            for (int twice = 0; twice < 2; ++twice)
                QCOMPARE(runCairn({"undo", run}).code, 0);
            COMPARE_TEXT(describeTree(run), original);
        }
    }

    void writingCommandsHaveADryRunAndNeedForce() {
        const Scratch scratch;
        const std::string run = sample("lightning");
        for (std::vector<std::string> command :
             {std::vector<std::string>{"export", run, "-o", "a.safetensors", "--dtype", "bf16"},
              {"resave", run, "-o", "b.ckpt", "--weights-only"},
              {"average", run, "-o", "c.npz", "--best", "2"}}) {
            const std::string output = scratch.path(command[3]);
            const auto with = [&](const std::string& flag) {
                std::vector<std::string> arguments = command;
                arguments.insert(arguments.end(), {flag, "--json"});
                return runCairn(arguments, scratch.path());
            };
            const qint64 planned = with("--dry-run").json()["bytes"].toInteger();
            QVERIFY(!entryInfo(output, {}));
            QCOMPARE(with("--all").json()["applied"], true);
            QCOMPARE(static_cast<qint64>(fileInfo(output, {}).size), planned);
            VERIFY_CONTAINS(with("--all").errors, "--force");
            QCOMPARE(with("--force").code, 0);
        }
        VERIFY_CONTAINS(runCairn({"resave", "b.ckpt", "--in-place", "--dtype", "fp16"}, scratch.path()).output,
                        "cairn undo");
        VERIFY_CONTAINS(runCairn({"undo", "."}, scratch.path()).output, "Undid resave");
    }
};

QTEST_GUILESS_MAIN(ChangingCommandsTest)
#include "tst_changing_commands.moc"
