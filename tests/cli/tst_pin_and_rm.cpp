#include "tests/support/assertions.h"
#include "tests/support/program.h"
#include "tests/support/torch_writer.h"

#include <QJsonArray>

using namespace cairn;
using namespace cairn::test;

namespace {

QJsonObject rowOf(const std::string& path) {
    const QJsonObject listing = runCairn({"ls", path, "--json"}).json();
    return listing["runs"][0]["checkpoints"][0].toObject();
}

} // namespace

class PinAndRmTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aPinShowsAndStopsRmUntilItIsTakenOff() {
        const Scratch scratch;
        const std::string run = scratch.copy(sample("mindspore"), "run");
        const std::string before = describeTree(run);
        const std::string path = run + "/lenet-8_25.ckpt";
        QCOMPARE(rowOf(path)["pinned"], false);
        QCOMPARE(runCairn({"pin", "run/lenet-8_25.ckpt", "--note", "baseline"}, scratch.path()).code, 0);
        QCOMPARE(rowOf(path)["pinned"], true);
        QCOMPARE(rowOf(path)["pin_note"], "baseline");
        QCOMPARE(runCairn({"rm", path, "--apply", "--permanent"}).code, 2);
        QCOMPARE(runCairn({"unpin", path}).code, 0);

        const QJsonObject plan = runCairn({"rm", "lenet-8_25.ckpt", "--json"}, run).json();
        QCOMPARE(plan["applied"], false);
        QCOMPARE(plan["bytes_freed"].toDouble(), static_cast<double>(readFile(path).size()));
        QCOMPARE(runCairn({"rm", path, "--apply"}).code, 0);
        QVERIFY(!contains(namesIn(run), "lenet-8"));
        QCOMPARE(runCairn({"undo", run}).code, 0);
        COMPARE_TEXT(describeTree(run), before);
    }

    void whatCheckFoundShowsInLsBestAndRuns() {
        const Scratch scratch;
        writeTraining(scratch.path("epoch_1.pt"), {.epoch = 1, .loss = 0.1});
        writeTraining(scratch.path("epoch_2.pt"), {.epoch = 2, .loss = 0.2, .bias = 1});
        flipWeightBit(scratch.path("epoch_1.pt"));
        letAge(scratch.path());
        QVERIFY(rowOf(scratch.path())["checked"].isNull());
        QCOMPARE(runCairn({"check", scratch.path()}).code, 1);
        QCOMPARE(rowOf(scratch.path())["checked"], "damaged");
        QCOMPARE(rowOf(scratch.path("epoch_2.pt"))["checked"], "sound");
        COMPARE_TEXT(runCairn({"best", scratch.path()}).output, scratch.path("epoch_2.pt\n"));
        const QJsonObject board = runCairn({"runs", scratch.path(), "--json"}).json();
        QCOMPARE(board["runs"][0]["state"], "damaged");
    }
};

QTEST_GUILESS_MAIN(PinAndRmTest)
#include "tst_pin_and_rm.moc"
