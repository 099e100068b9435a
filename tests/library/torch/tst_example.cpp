#include "core/frameworks/registry.h"
#include "core/runs/scan/scan.h"
#include "tests/support/assertions.h"
#include "tests/support/program.h"

#include <QCoreApplication>
#include <QProcess>

#include <csignal>

using namespace cairn;
using namespace cairn::test;

namespace {

void start(QProcess& process, const std::string& folder, int epochs) {
    process.start(QCoreApplication::applicationDirPath() + "/example_train",
                  {QString::fromStdString(folder), QString::number(epochs)});
}

void runToTheEnd(const std::string& folder, int epochs) {
    QProcess process;
    start(process, folder, epochs);
    QVERIFY(process.waitForFinished(-1));
    QVERIFY2(process.exitStatus() == QProcess::NormalExit && process.exitCode() == 0, process.readAllStandardError());
}

/// Returns the exit code, and adds to `output`.
int signalAfter(const std::string& folder, const char* line, int signal, QByteArray& output) {
    QProcess process;
    start(process, folder, 1'000'000);
    for (QByteArray own; !own.contains(line) && process.waitForReadyRead(-1); output += own)
        own += process.readAllStandardOutput();
    ::kill(static_cast<pid_t>(process.processId()), signal);
    process.waitForFinished(-1);
    output += process.readAllStandardOutput();
    return process.exitStatus() == QProcess::NormalExit ? process.exitCode() : -1;
}

} // namespace

class ExampleTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aKilledRunEndsAsAnUnbrokenOneDoes() {
        const Scratch scratch;
        const std::string broken = scratch.path("broken");
        QByteArray output;
        for (const char* moment : {"epoch_2.pkl", "Metrics:", "end of epoch"})
            QCOMPARE(signalAfter(broken, moment, SIGKILL, output), -1);
        QCOMPARE(signalAfter(broken, "Saving model", SIGINT, output), 0);
        QVERIFY(output.contains("keyboard interrupt") && output.endsWith("earlystop.pkl\n"));
        const int epochs = output.mid(output.lastIndexOf("end of epoch") + 12).split('|').first().trimmed().toInt() + 3;
        runToTheEnd(broken, epochs);
        runToTheEnd(scratch.path("whole"), epochs);

        for (const std::string part : {"/guard/train/last.pkl", "/dumps"})
            QCOMPARE(runCairn({"diff", broken + part, scratch.path("whole") + part}).code, 0);
        for (const std::string part : {"/lightning_logs/version_0/checkpoints", "/pool"})
            COMPARE_TEXT(namesIn(broken + part), namesIn(scratch.path("whole") + part));
        QCOMPARE(runCairn({"check", broken}).code, 0);

        std::string layouts;
        for (const RunPtr& run : scan(broken, allFrameworks(), {}, {}).runs) {
            layouts += std::string(run->layout) + ' ' + run->monitor + "; ";
            QVERIFY(run->warnings.empty());
            QVERIFY(!run->dumps.empty() || std::ranges::any_of(run->checkpoints, &Checkpoint::resumable));
            if (run->layout == "lightning" || run->layout == "fastnlp")
                QVERIFY(bestOf(*run)->score("val_loss") < 0.3);
        }
        COMPARE_TEXT(layouts, "dumps ; fastnlp val_loss; lightning val_loss; openslu ; ");
    }

    void theManualQuotesTheExample() {
        const auto withoutSpace = [](const std::string& text) { return QString::fromStdString(text).simplified(); };
        const QString source = withoutSpace(readFile(fixture("../../examples/train.cpp")));
        const QString quoted =
            withoutSpace(readFile(fixture("../../docs/library.md"))).section("```cpp", 1).section("```", 0, 0);
        QVERIFY(quoted.size() > 500 && source.contains(quoted));
    }
};

QTEST_GUILESS_MAIN(ExampleTest)
#include "tst_example.moc"
