#include "core/base/text.h"
#include "core/ops/journal/trash.h"
#include "core/ops/prune/prune.h"
#include "core/ops/remove/pinning.h"
#include "core/ops/remove/removal.h"
#include "core/storage/path.h"
#include "tests/support/assertions.h"
#include "tests/support/file_spy.h"
#include "tests/support/saves.h"

#include <cerrno>
#include <filesystem>
#include <set>

#include <unistd.h>

using namespace cairn;
using namespace cairn::test;

namespace {

std::string removedWithout(const std::string& unreadable, const std::string& root, int failure = EACCES) {
    const FileSpy spy([&](const Access& access) {
        std::error_code missing;
        return std::filesystem::equivalent(access.path, unreadable, missing) ? failure : 0;
    });
    return removedBy(root, {.keepLast = 1});
}

std::set<std::string> namesOf(const std::string& list) {
    std::set<std::string> names;
    for (const std::string_view name : split(list, ' ')) {
        if (!name.empty())
            names.emplace(name);
    }
    return names;
}

std::string writeTwoRuns(const Scratch& scratch) {
    for (const std::string run : {"a", "b"})
        writeSaves(scratch.path("top/sweep/" + run), numbered("epoch_#.pt", {1, 2, 3}));
    return scratch.path("top/sweep");
}

} // namespace

/// What a prune does when it cannot see all that bears on its checkpoints.
class BlindSpotsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void whatCannotBeReadNeverLetsMoreGo_data() {
        QTest::addColumn<QString>("name");
        for (const char* name : {"loop-table", "loop-tensorboard", "loop-lists", "lightning-every-n-steps", "kohya",
                                 "timm", "mlflow-loop", "wandb-loop", "dvclive-loop", "tensorflow-manager"})
            QTest::newRow(name) << name;
    }
    void whatCannotBeReadNeverLetsMoreGo() {
        QFETCH(QString, name);
        const Scratch scratch;
        const std::string root = scratch.copy(fixture("runs/" + name.toStdString()), "top/run");
        const std::set<std::string> usual = namesOf(removedBy(root, {.keepLast = 1}));
        for (const auto& entry : std::filesystem::recursive_directory_iterator(root)) {
            const std::string removed = removedWithout(entry.path(), root);
            QVERIFY2(std::ranges::includes(usual, namesOf(removed)), (entry.path().string() + ": " + removed).c_str());
        }
    }

    void onlyTheRunsThatItBearsOnAreKept() {
        const Scratch scratch;
        const std::string root = writeTwoRuns(scratch);
        createFolders(root + "/other", {});
        COMPARE_TEXT(removedWithout(root + "/other", root), "a/epoch_1.pt a/epoch_2.pt b/epoch_1.pt b/epoch_2.pt");
        createFolders(root + "/curves/b/validation", {});
        COMPARE_TEXT(removedWithout(root + "/curves/b/validation", root), "a/epoch_1.pt a/epoch_2.pt");
        writeFile(root + "/a/best.txt", "epoch_1.pt");
        COMPARE_TEXT(removedWithout(root + "/a/best.txt", root), "b/epoch_1.pt b/epoch_2.pt");
        COMPARE_TEXT(removedWithout(root + "/a/best.txt", root, EMFILE), "b/epoch_1.pt b/epoch_2.pt");
    }

    void aPointerOrAnAdapterThatCannotBeReadMayNameAnything() {
        const Scratch scratch;
        const std::string root = writeTwoRuns(scratch);
        const std::string adapter = scratch.path("top/lora/adapter_config.json");
        createFolders(parentPath(adapter), {});
        writeFile(adapter, R"({"base_model_name_or_path": ")" + root + R"(/b/epoch_2.pt"})");
        writeFile(scratch.path("top/best.txt"), "sweep/a/epoch_1.pt");
        COMPARE_TEXT(removedBy(root, {.keepLast = 1}), "a/epoch_2.pt b/epoch_1.pt");
        for (const std::string& unreadable : {adapter, scratch.path("top/best.txt"), scratch.path("top")})
            COMPARE_TEXT(removedWithout(unreadable, root), "");
    }

    void whatOthersKeepToThemselvesStopsNoPrune() {
        const Scratch scratch;
        const std::string root = writeTwoRuns(scratch);
        const std::string logs = scratch.path("top/logs");
        createFolders(logs, {});
        COMPARE_TEXT(removedWithout(logs, root), "");
        if (::chown(logs.c_str(), ::geteuid() + 1, ::getegid()) != 0)
            QSKIP("Only root can give a folder away.");
        COMPARE_TEXT(removedWithout(logs, root), "a/epoch_1.pt a/epoch_2.pt b/epoch_1.pt b/epoch_2.pt");
    }

    void aCheckpointCanStillBeRemovedByName() {
        const Scratch scratch;
        const std::string root = scratch.copy(fixture("runs/loop-table"), "run");
        const FileSpy spy([](const Access& access) { return access.path.ends_with("log.csv") ? EACCES : 0; });
        const std::vector<std::string> named{root + "/checkpoints/epoch2.pt"};
        QCOMPARE(planRemoval(named, {}).transaction.changes.size(), 1U);
    }

    void theBestStaysWhenAKilledSaveLeavesTheLogUnmatched() {
        const Scratch scratch;
        const std::string root = scratch.copy(fixture("runs/loop-table"), "run");
        QVERIFY(!contains(removedBy(root, {.keepLast = 1}), "epoch5.pt"));
        editFile(root + "/checkpoints/epoch7.pt", [](std::string& bytes) { bytes.resize(500); });
        // The log's best epoch is 6, which may be epoch5.pt, epoch6.pt or epoch7.pt.
        COMPARE_TEXT(removedBy(root, {.keepLast = 1}), "checkpoints/epoch0.pt checkpoints/epoch1.pt "
                                                       "checkpoints/epoch2.pt checkpoints/epoch3.pt "
                                                       "checkpoints/epoch4.pt");
    }

    void aPinIsRefusedWhileItsCheckpointIsBeingRemoved() {
        const Scratch scratch;
        const std::string root = writeTwoRuns(scratch);
        const PrunePlan plan = PruneSurvey(root).plan({.keepLast = 1}, {});
        std::optional<ErrorCode> refusal;
        bool hasTried = false;
        const FileSpy spy([&](const Access& access) {
            if (access.change == "renameat2" && !std::exchange(hasTried, true)) {
                const Unobserved unobserved;
                const auto error = errorOf([&] { pin(std::vector{root + "/b/epoch_2.pt"}, "", {}); });
                refusal = error ? std::optional(error->code()) : std::nullopt;
            }
            return 0;
        });
        carryOut(plan.transaction, {});
        QCOMPARE(refusal, std::optional(ErrorCode::Busy));
    }
};

QTEST_APPLESS_MAIN(BlindSpotsTest)
#include "tst_blind_spots.moc"
