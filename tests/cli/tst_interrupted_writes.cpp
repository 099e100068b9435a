#include "core/base/clock.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/local/work_path.h"
#include "library/savers/publishing.h"
#include "tests/support/assertions.h"
#include "tests/support/program.h"

#include <QProcess>

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

using namespace cairn;
using namespace cairn::test;

namespace {

/// A safetensors file of zeros, which takes no space.
std::string writeZeros(const Scratch& scratch, const std::string& name, std::uint64_t bytes) {
    std::string header = R"({"fc.weight":{"dtype":"F32","shape":[)" + std::to_string(bytes / 4) +
                         R"(],"data_offsets":[0,)" + std::to_string(bytes) + "]}}";
    header.resize(120, ' ');
    std::string path = scratch.write(name, std::string("\x78\0\0\0\0\0\0\0", 8) + header);
    QFile::resize(QString::fromStdString(path), 128 + static_cast<qint64>(bytes));
    return path;
}

void start(
    QProcess& process, const QStringList& arguments, const std::function<void()>& inChild = [] {}) {
    process.setChildProcessModifier(inChild);
    process.start(QString::fromStdString(cairnProgram()), arguments);
    QVERIFY(process.waitForStarted(-1));
}

/// Returns once the export has its temporary files, and has gigabytes still to write.
void startLongExport(
    QProcess& process, const Scratch& scratch, const std::function<void()>& inChild = [] {}) {
    const std::string input = writeZeros(scratch, "large.safetensors", std::uint64_t{8} << 30);
    makeFolder(scratch.path("out"));
    start(process, {"export", input.c_str(), "-o", scratch.path("out/large.safetensors").c_str()}, inChild);
    while (listNames(scratch.path("out"), {}).size() < 2)
        QVERIFY(!process.waitForFinished(1));
}

void send(const QProcess& process, int signal) {
    QCOMPARE(::kill(static_cast<pid_t>(process.processId()), signal), 0);
}

int exitCodeOf(QProcess& process) {
    process.waitForFinished(-1);
    return process.exitStatus() == QProcess::NormalExit ? process.exitCode() : -1;
}

} // namespace

class InterruptedWritesTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aSignalLeavesNothing_data() {
        QTest::addColumn<QList<int>>("sent");
        QTest::newRow("Ctrl-C") << QList{SIGINT};
        QTest::newRow("SIGTERM") << QList{SIGTERM};
        QTest::newRow("SIGHUP") << QList{SIGHUP};
        QTest::newRow("a session that ends") << QList{SIGTERM, SIGHUP};
    }
    void aSignalLeavesNothing() {
        QFETCH(const QList<int>, sent);
        const Scratch scratch;
        QProcess process;
        startLongExport(process, scratch);
        for (const int signal : sent)
            send(process, signal);
        QCOMPARE(exitCodeOf(process), 130);
        QVERIFY(listNames(scratch.path("out"), {}).empty());
    }

    void nohupIsHonoured() {
        const Scratch scratch;
        QProcess process;
        startLongExport(process, scratch, [] { std::ignore = std::signal(SIGHUP, SIG_IGN); });
        QFile status(QString("/proc/%1/status").arg(process.processId()));
        QVERIFY(status.open(QFile::ReadOnly));
        const QByteArray text = status.readAll();
        send(process, SIGTERM);
        QCOMPARE(exitCodeOf(process), 130);
        const qulonglong ignored = text.mid(text.indexOf("SigIgn:") + 8, 16).toULongLong(nullptr, 16);
        QVERIFY((ignored >> (SIGHUP - 1) & 1) != 0);
    }

    void aCommandWhoseOutputNobodyReadsStillEnds() {
        std::array<int, 2> ends{};
        QCOMPARE(::pipe2(ends.data(), O_CLOEXEC), 0);
        const Descriptor reading(ends[0]);
        const Descriptor writing(ends[1]);
        ::fcntl(writing.number(), F_SETPIPE_SZ, 4096);
        QProcess process;
        start(process, {"ls", fixture("runs").c_str(), "--json"}, [&] { ::dup2(writing.number(), STDOUT_FILENO); });
        pollfd output{reading.number(), POLLIN, 0};
        QCOMPARE(::poll(&output, 1, -1), 1);
        send(process, SIGTERM);
        QCOMPARE(exitCodeOf(process), 130);
    }

    void aLimitOnFileSizeIsAnError() {
        const Scratch scratch;
        const std::string input = writeZeros(scratch, "in.safetensors", 1 << 20);
        const std::string original = describeTree(scratch.path());
        for (const QStringList& command : {QStringList{"export", input.c_str(), "-o", scratch.path("out.pt").c_str()},
                                           QStringList{"resave", input.c_str(), "--in-place", "--dtype", "fp16"}}) {
            QProcess process;
            start(process, command, [] {
                const rlimit limit{8192, 8192};
                ::setrlimit(RLIMIT_FSIZE, &limit);
            });
            QCOMPARE(exitCodeOf(process), 2);
            COMPARE_TEXT(describeTree(scratch.path()), original);
        }
    }

    void theNextWriterClearsUpAfterTheDeadAlone() {
        const Scratch scratch;
        const std::string small = writeZeros(scratch, "small.safetensors", 16);
        const auto exportSmall = [&] {
            return runCairn({"export", small, "-o", scratch.path("out/a.pt"), "--force"}).code;
        };
        QProcess process;
        startLongExport(process, scratch);
        send(process, SIGSTOP);
        QCOMPARE(exportSmall(), 0);
        QCOMPARE(listNames(scratch.path("out"), {}).size(), 3U);
        send(process, SIGKILL);
        QCOMPARE(exitCodeOf(process), -1);
        QCOMPARE(exportSmall(), 0);
        QCOMPARE(listNames(scratch.path("out"), {}).size(), 1U);
    }

    void aSaverOrAnUnpackingClearsUpAfterAKilledSaver() {
        const Scratch scratch;
        const std::vector<std::function<void()>> successors{
            [&] { publishText(scratch.path("b.txt"), "b", {}); },
            [&] {
                runCairn({"unpack", fixture("archives/run.zip"), "-o", scratch.path("run")});
            }};
        for (std::size_t i = 0; i < successors.size(); ++i) {
            const pid_t child = ::fork();
            if (child == 0) {
                publish(scratch.path("a.pt"), scratch.path(),
                        [](const std::string& staged) {
                            writeNewFile(staged, "half");
                            std::ignore = std::raise(SIGKILL);
                        },
                        {});
            }
            ::waitpid(child, nullptr, 0);
            QCOMPARE(listNames(scratch.path(), {}).size(), i + 2);
            successors[i]();
            QCOMPARE(listNames(scratch.path(), {}).size(), i + 1);
        }
    }

    void anotherMachinesFilesGoOnlyOnceTheyAreOld() {
        const Scratch scratch;
        const std::string work = scratch.write(".cairn-elsewhere-1.tmp", "being written");
        scratch.write(".cairn-elsewhere-1.tmp.lock", "");
        setModified(scratch.write(".cairn-unpacked", "a receipt"), 1);
        clearAbandonedWork(scratch.path());
        QCOMPARE(listNames(scratch.path(), {}).size(), 3U);
        setModified(work, nowNs() - 7200 * nanosecondsPerSecond);
        clearAbandonedWork(scratch.path());
        QCOMPARE(listNames(scratch.path(), {}), std::vector<std::string>{".cairn-unpacked"});
    }
};

QTEST_GUILESS_MAIN(InterruptedWritesTest)
#include "tst_interrupted_writes.moc"
