#include "core/ops/journal/trash.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/stamp.h"
#include "tests/support/assertions.h"
#include "tests/support/program.h"
#include "tests/support/torch_writer.h"
#include "tests/window/driver.h"

#include <QProcess>
#include <QSettings>

#include <csignal>
#include <future>

using namespace cairn;
using namespace cairn::test;

using Step = std::function<void(Driver&, const std::string& folder)>;
Q_DECLARE_METATYPE(Step)

namespace {

Step pressing(Qt::Key key, Qt::KeyboardModifiers modifiers) {
    return [=](Driver& driver, const std::string&) { driver.press(key, modifiers); };
}

void openTensor(Driver& driver, const std::string& /*folder*/) {
    driver.command(Qt::Key_2);
    driver.turnTo("Tensor view", "Heatmap");
    QTRY_VERIFY(!driver.label("tensor quantiles").isEmpty());
}

Step planning(Qt::Key key, const char* button) {
    return [=](Driver& driver, const std::string&) {
        driver.command(key);
        QTRY_VERIFY_WITH_TIMEOUT(driver.find<QWidget>(button).isEnabled(), 60'000);
    };
}

Step pushing(const char* button) {
    return [=](Driver& driver, const std::string&) { driver.push(button); };
}

Step turningTo(const char* bar, const char* title) {
    return [=](Driver& driver, const std::string&) { driver.turnTo(bar, title); };
}

bool handlesSignal(const QProcess& process, int signal) {
    QFile status(QString("/proc/%1/status").arg(process.processId()));
    const QByteArray text = status.open(QFile::ReadOnly) ? status.readAll() : QByteArray();
    const qulonglong handled = text.mid(text.indexOf("SigCgt:") + 8, 16).toULongLong(nullptr, 16);
    return (handled >> (signal - 1) & 1) != 0;
}

} // namespace

/// Each job is held at its first file access until the window has been closed.
class ClosingTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aSignalEndsTheProgram() {
        for (const int signal : {SIGINT, SIGTERM}) {
            const Scratch scratch;
            QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
            environment.insert("XDG_CONFIG_HOME", scratch.path().c_str());
            QProcess process;
            process.setProcessEnvironment(environment);
            process.start((cairnProgram() + "-gui").c_str(), {sample("lightning").c_str()});
            QTRY_VERIFY_WITH_TIMEOUT(handlesSignal(process, signal), 60'000);
            ::kill(static_cast<pid_t>(process.processId()), signal);
            QVERIFY(process.waitForFinished(-1));
            QCOMPARE(process.exitStatus(), QProcess::NormalExit);
            QCOMPARE(process.exitCode(), 130);
            QVERIFY(QSettings(scratch.path("cairn/cairn.ini").c_str(), QSettings::IniFormat).allKeys().size() > 2);
        }
    }

    void inTheMiddleOf_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<Step>("prepare");
        QTest::addColumn<Step>("start");
        const auto add = [](const char* job, const char* name, const Step& prepare, const Step& start) {
            QTest::newRow(job) << name << prepare << start;
        };
        add("a scan", "sweep", {}, pressing(Qt::Key_F5, {}));
        add("following", "lightning", {}, [](Driver&, const std::string& folder) {
            const Unobserved ownAccess;
            writeTraining(folder + "/new.pt", {});
        });
        add("a check", "sweep", {}, pressing(Qt::Key_K, Qt::ControlModifier));
        add("an inspection", "lightning", {}, pressing(Qt::Key_I, Qt::ControlModifier));
        add("statistics", "lightning", {}, pressing(Qt::Key_2, Qt::ControlModifier));
        add("a heatmap", "lightning", openTensor,
            [](Driver& driver, const std::string&) { driver.choose("Row axis", 2); });
        add("singular values", "lightning", openTensor, turningTo("Tensor view", "Spectrum"));
        add("a comparison", "fastnlp", {}, pressing(Qt::Key_D, Qt::ControlModifier));
        add("a timeline", "sweep", openTensor, turningTo("Tensor mode", "Timeline"));
        add("a quantization report", "dumps", {}, turningTo("Tensor mode", "Quantization"));
        add("a plan", "fastnlp", {}, pressing(Qt::Key_4, Qt::ControlModifier));
        add("a prune", "fastnlp", planning(Qt::Key_4, "apply prune"), pushing("apply prune"));
        add("an export", "lightning", planning(Qt::Key_E, "confirm"), pushing("confirm"));
    }

    void inTheMiddleOf() {
        QFETCH(QString, name);
        QFETCH(Step, prepare);
        QFETCH(Step, start);
        const Scratch scratch;
        const std::string folder = scratch.copy(sample(name.toStdString()), "run");
        std::vector<std::string> files;
        const auto visit = [&](const std::string& path, const EntryInfo& entry) {
            // A folder with a fresh time would be listed again, which is not the job that is waited for.
            setModified(path, 1);
            if (entry.file.type == FileType::Regular)
                files.push_back(path);
            return true;
        };
        walkTree(folder, visit, {});
        setModified(scratch.path(), 1);
        std::atomic<bool> holds = false;
        std::atomic<bool> isHeld = false;
        std::promise<void> release;
        const std::shared_future<void> released = release.get_future();
        {
            Driver driver([&](const Access&) {
                if (holds) {
                    isHeld = true;
                    released.wait();
                }
            });
            const auto releaser = qScopeGuard([&] { release.set_value(); });
            driver.open(folder);
            if (prepare)
                prepare(driver, folder);
            holds = true;
            start(driver, folder);
            QTRY_VERIFY_WITH_TIMEOUT(isHeld, 30'000);
            QVERIFY(driver.window.close());
        }
        undo(folder, {});
        for (const std::string& path : files)
            QVERIFY2(fileInfo(path, {}).type == FileType::Regular, path.c_str());
    }
};

QTEST_MAIN(ClosingTest)
#include "tst_closing.moc"
