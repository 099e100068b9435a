#include "core/base/clock.h"
#include "core/frameworks/registry.h"
#include "core/runs/scan/watch.h"
#include "core/storage/local/file_changes.h"
#include "tests/support/assertions.h"
#include "tests/support/file_spy.h"
#include "tests/support/torch_writer.h"

#include <mutex>

using namespace cairn;
using namespace cairn::test;

/// `poll` hears no events, as on a network file system.
class WatchingTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void onlyWhatChangedIsReadAgain() {
        const Scratch scratch;
        for (const char* name : {"a/1.pt", "a/2.pt", "b/1.pt"})
            writeTraining(scratch.path(name), {});
        for (const char* folder : {"", "a", "b"})
            setModified(scratch.path(folder), 1);
        RunWatch watch({scratch.path()}, allFrameworks());
        QCOMPARE(watch.scan({}, {}).runs.size(), 2U);
        writeTraining(scratch.path("a/3.pt"), {.epoch = 3});
        std::mutex mutex;
        std::string opened;
        const FileSpy spy([&](const Access& access) {
            const std::lock_guard lock(mutex);
            opened += access.path.ends_with(".pt") ? access.path : "";
            return 0;
        });
        const RunChanges changes = watch.poll({});
        QCOMPARE(changes.changed.size(), 1U);
        QCOMPARE(changes.changed.front()->checkpoints.size(), 3U);
        COMPARE_TEXT(opened, scratch.path("a/3.pt"));
        QVERIFY(watch.poll({}).isEmpty());

        removePath(scratch.path("b"));
        QCOMPARE(watch.poll({}).gone, std::vector{scratch.path("b")});
    }

    void aLogOutsideTheOpenedFolderIsFollowed() {
        const Scratch scratch;
        const std::string version = scratch.copy(sample("sweep/lr0.05-width8/version_0"), "version_0");
        RunWatch watch({version + "/checkpoints"}, allFrameworks());
        QVERIFY(watch.scan({}, {}).runs.at(0)->history->find("added") == nullptr);
        writeFile(version + "/metrics.csv", "step,added\n1,0.5\n");
        QVERIFY(watch.poll({}).changed.at(0)->history->find("added") != nullptr);
    }

    void aHalfWrittenFileIsIncompleteUntilItIsWholeOrOld() {
        const Scratch scratch;
        const std::string path = scratch.path("run/a.ckpt");
        RunWatch watch({scratch.path("run")}, allFrameworks());
        QCOMPARE(watch.scan({}, {}).errors.size(), 1U);
        const auto status = [&] { return watch.poll({}).changed.at(0)->checkpoints.at(0).status(); };
        writeTraining(scratch.path("whole"), {});
        const std::string whole = readFile(scratch.path("whole"));
        for (const std::size_t size :
             {std::size_t{0}, std::size_t{2}, std::size_t{40}, whole.size() / 2, whole.size() - 9}) {
            writeFile(path, whole.substr(0, size));
            QVERIFY2(status() == Status::Incomplete, std::to_string(size).c_str());
        }
        setModified(path, nowNs() - 3600 * nanosecondsPerSecond);
        QCOMPARE(status(), Status::Damaged);
        writeFile(path, whole);
        QCOMPARE(status(), Status::Ok);
    }

    void aFolderCheckpointGainsItsFiles() {
        const Scratch scratch;
        const std::string folder = scratch.copy(sample("huggingface/checkpoint-150"), "run/checkpoint-150");
        renamePath(folder + "/optimizer.pt", scratch.path("later"));
        RunWatch watch({scratch.path("run")}, allFrameworks());
        QVERIFY(!watch.scan({}, {}).runs.at(0)->checkpoints.at(0).resumable);
        renamePath(scratch.path("later"), folder + "/optimizer.pt");
        QVERIFY(watch.poll({}).changed.at(0)->checkpoints.at(0).resumable);
    }
};

QTEST_APPLESS_MAIN(WatchingTest)
#include "tst_watching.moc"
