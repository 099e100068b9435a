#include "core/ops/journal/guarded_folders.h"
#include "core/ops/journal/trash.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/path.h"
#include "tests/support/assertions.h"
#include "tests/support/file_spy.h"

#include <QRegularExpression>

using namespace cairn;
using namespace cairn::test;

namespace {

using Paths = std::vector<std::string>;

Change removal(const std::string& path) {
    return {Stamp(path, {}), {}};
}

Change replacement(const std::string& path, const std::string& bytes) {
    return {Stamp(path, {}), [bytes](const std::string& staged, const Context&) { writeNewFile(staged, bytes); }};
}

ChangeId change(const std::string& root, std::vector<Change> changes) {
    return carryOut({root, "prune", std::move(changes)}, {}).value();
}

void addFolderCheckpoint(const Scratch& scratch, const std::string& folder) {
    scratch.write(folder + "/model.safetensors", "weights of " + folder);
    scratch.write(folder + "/unet/config.json", "{}");
    scratch.write(folder + "/random_states_0.pkl", "states");
    makeLink("../model.safetensors", scratch.path(folder + "/unet/last.ckpt"));
    makeFolder(scratch.path(folder + "/empty"));
}

/// The names and contents, without the times.
std::string contentsOf(const std::string& folder) {
    std::string lines;
    for (const Stamp stamp(folder, {}); const auto& [path, entry] : stamp.entries()) {
        const bool isFile = entry.file.type == FileType::Regular;
        lines += path.substr(folder.size()) + ' ' + (isFile ? readFile(path) : linkTarget(path).value_or("")) + '\n';
    }
    return lines;
}

void setAllTimes(const std::string& folder, std::int64_t timeNs) {
    for (const Stamp stamp(folder, {}); const auto& entry : stamp.entries())
        setModified(entry.first, timeNs);
}

/// As a cleaner of scratch disks does, which knows nothing of the trash's names.
void deleteFileHolding(const std::string& folder, const std::string& bytes) {
    for (const Stamp stamp(folder, {}); const auto& [path, entry] : stamp.entries()) {
        if (entry.file.type == FileType::Regular && readFile(path) == bytes)
            return removePath(path);
    }
    QFAIL("no file holds these bytes");
}

/// git keeps no times, so the fixture gets back the one that its files had.
std::string trashOfVersionOne(const Scratch& scratch) {
    std::string run = scratch.copy(fixture("trash-1/after"), "run");
    setAllTimes(run, 1'700'000'000 * nanosecondsPerSecond);
    return run;
}

} // namespace

class TrashTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void holdsNoTellingNameAndNoLink() {
        const Scratch scratch;
        addFolderCheckpoint(scratch, "run/checkpoint-1");
        scratch.write("run/a.ckpt", "a");
        makeLink("a.ckpt", scratch.path("run/last.ckpt"));
        const std::string run = scratch.path("run");
        const std::string original = describeTree(scratch.path());
        change(run, {removal(run + "/checkpoint-1"), removal(run + "/a.ckpt"), replacement(run + "/last.ckpt", "b")});

        const QRegularExpression allowed(R"(^(/\.git(/change-000001(/journal\.done|/old-\d+(-\d+)?)?)?)?$)");
        const Stamp trash(run + "/.cairn", {});
        QVERIFY(trash.entries().size() > 10);
        for (const auto& [path, entry] : trash.entries()) {
            QVERIFY2(allowed.match(path.substr(trash.path().size()).c_str()).hasMatch(), path.c_str());
            QVERIFY(!entry.isLink);
        }
        QVERIFY(undo(run, {}).value().isComplete());
        COMPARE_TEXT(describeTree(scratch.path()), original);
    }

    void neverEntersTheFolderOfAccelerate_data() {
        QTest::addColumn<QString>("named");
        QTest::addColumn<QString>("undoneFrom");
        QTest::newRow("the same folder") << "job/checkpoints"
                                         << "job/checkpoints";
        QTest::newRow("from above") << "job/checkpoints/"
                                    << ".";
        QTest::newRow("spelled with a dot") << "job/checkpoints/."
                                            << "job";
        QTest::newRow("through a link") << "link"
                                        << "link";
    }
    void neverEntersTheFolderOfAccelerate() {
        QFETCH(QString, named);
        QFETCH(QString, undoneFrom);
        const Scratch scratch;
        addFolderCheckpoint(scratch, "job/checkpoints/checkpoint_0");
        addFolderCheckpoint(scratch, "job/checkpoints/checkpoint_1");
        makeLink("job/checkpoints", scratch.path("link"));
        const std::string original = describeTree(scratch.path());
        const std::string root = scratch.path(named.toStdString());
        bool sawStray = false;
        const FileSpy spy([&](const Access&) {
            const Unobserved own;
            for (const std::string& name : listNames(scratch.path("job/checkpoints"), {}))
                sawStray = sawStray || !name.starts_with("checkpoint_");
            return 0;
        });
        change(root, {removal(joinPath(root, "checkpoint_0"))});
        QCOMPARE(undo(scratch.path(undoneFrom.toStdString()), {}).value().restored.size(), 1U);
        COMPARE_TEXT(describeTree(scratch.path()), original);

        change(root, {removal(joinPath(root, "checkpoint_0"))});
        QCOMPARE(purge(scratch.path(undoneFrom.toStdString()), {}).size(), 1U);
        QCOMPARE(listNames(scratch.path("job"), {}), Paths{"checkpoints"});
        QVERIFY(!sawStray);
    }

    void aChangeBelongsToItsScopeAndNotToItsNeighbours() {
        const Scratch scratch;
        addFolderCheckpoint(scratch, "job/checkpoints/checkpoint_0");
        addFolderCheckpoint(scratch, "job/checkpoints/checkpoint_01");
        const std::string root = scratch.path("job/checkpoints");
        carryOut({root,
                  "resave",
                  {replacement(root + "/checkpoint_01/model.safetensors", "new")},
                  {},
                  root + "/checkpoint_01"},
                 {});
        QVERIFY(purge(root + "/checkpoint_0", {}).empty());
        QCOMPARE(undo(root + "/checkpoint_01", {}).value().restored, Paths{root + "/checkpoint_01/model.safetensors"});
    }

    void aCheckpointThatHoldsATrashKeepsItsTime() {
        const Scratch scratch;
        addFolderCheckpoint(scratch, "checkpoint-1");
        const std::string root = scratch.path("checkpoint-1");
        setModified(root, 5);
        Change rewrite = replacement(root + "/model.safetensors", "new");
        rewrite.keepsFolderTime = true;
        change(root, {rewrite});
        QCOMPARE(fileInfo(root, {}).modifiedNs, 5);
        purge(root, {});
        QCOMPARE(fileInfo(root, {}).modifiedNs, 5);
    }

    void aCopyKnowsCairnsFilesByContent() {
        const Scratch scratch;
        addFolderCheckpoint(scratch, "run/checkpoint-1");
        const std::string run = scratch.path("run");
        const Paths files{scratch.write("run/a.pt", "old a"), scratch.write("run/b.pt", "old b")};
        const std::string original = contentsOf(run);
        change(run, {removal(run + "/checkpoint-1"), replacement(files[0], "new a"), replacement(files[1], "new b")});
        const std::string copy = scratch.copy(run, "copy");
        scratch.write("copy/b.pt", "own b");
        setAllTimes(copy, 7);

        QCOMPARE(previewUndo(copy, {}).value().conflicts, Paths{copy + "/b.pt"});
        QCOMPARE(undo(copy, {}).value().conflicts, Paths{copy + "/b.pt"});
        COMPARE_TEXT(readFile(copy + "/b.pt"), "own b");
        removePath(copy + "/b.pt");
        QVERIFY(undo(copy, {}).value().isComplete());
        COMPARE_TEXT(contentsOf(copy), original);
    }

    void whatVanishedIsNamedAndTheRestComesBack() {
        const Scratch scratch;
        const std::string run = scratch.path();
        addFolderCheckpoint(scratch, "checkpoint-1");
        scratch.write("checkpoint-2/model.safetensors", "all it held");
        for (const std::string name : {"gone.pt", "kept.pt", "rewritten.pt", "saved again.pt"})
            scratch.write(name, name);
        change(run, {removal(run + "/checkpoint-1"), removal(run + "/checkpoint-2"), removal(run + "/gone.pt"),
                     removal(run + "/kept.pt"), replacement(run + "/rewritten.pt", "new"),
                     removal(run + "/saved again.pt")});
        for (const char* bytes : {"{}", "all it held", "gone.pt", "rewritten.pt", "saved again.pt"})
            deleteFileHolding(run, bytes);
        scratch.write("saved again.pt", "by the trainer");

        const Paths lost{run + "/checkpoint-1/unet/config.json", run + "/checkpoint-2", run + "/gone.pt",
                         run + "/rewritten.pt", run + "/saved again.pt"};
        QCOMPARE(previewUndo(run, {}).value().lost, lost);
        QCOMPARE(undo(run, {}).value().lost, lost);
        COMPARE_TEXT(namesIn(run), "checkpoint-1 kept.pt rewritten.pt saved again.pt");
        COMPARE_TEXT(readFile(run + "/rewritten.pt"), "new");
        QVERIFY(!entryInfo(run + "/.cairn", {}));
    }

    void emptyFoldersThatACleanerTookAreMadeAgain() {
        const Scratch scratch;
        addFolderCheckpoint(scratch, "checkpoint-1");
        const std::string original = describeTree(scratch.path());
        change(scratch.path(), {removal(scratch.path("checkpoint-1"))});
        for (const Stamp trash(scratch.path(".cairn"), {}); const auto& [path, entry] : trash.entries()) {
            if (entry.file.type == FileType::Folder)
                deleteEmptyFolder(path, {});
        }
        QVERIFY(undo(scratch.path(), {}).value().isComplete());
        COMPARE_TEXT(describeTree(scratch.path()), original);
    }

    void aConflictBlocksNoOlderChange() {
        const Scratch scratch;
        const std::string run = scratch.path();
        const std::string first = scratch.write("1.pt", "first");
        const std::string second = scratch.write("2.pt", "second");
        change(run, {removal(first)});
        change(run, {removal(second)});
        scratch.write("2.pt", "newer");

        QCOMPARE(undo(run, {}).value().conflicts, Paths{second});
        const UndoReport older = undo(run, {}).value();
        QCOMPARE(older.restored, Paths{first});
        QCOMPARE(older.waiting, Paths{second});
        QCOMPARE(undo(run, {}).value().conflicts, Paths{second});
        removePath(second);
        QCOMPARE(undo(run, {}).value().restored, Paths{second});
        COMPARE_TEXT(readFile(second), "second");
    }

    void anOlderChangePutsNothingIntoANewerFolder() {
        const Scratch scratch;
        const std::string run = scratch.path();
        const std::string optimizer = scratch.write("checkpoint-1/optimizer.pt", "old state");
        scratch.write("checkpoint-1/model.pt", "old model");
        const std::string original = contentsOf(run);
        change(run, {removal(optimizer)});
        change(run, {removal(run + "/checkpoint-1")});
        scratch.write("checkpoint-1/model.pt", "newer model");

        QCOMPARE(undo(run, {}).value().conflicts, Paths{run + "/checkpoint-1"});
        QCOMPARE(undo(run, {}).value().conflicts, Paths{optimizer});
        removePath(run + "/checkpoint-1");
        QVERIFY(undo(run, {}).value().isComplete() && undo(run, {}).value().isComplete());
        COMPARE_TEXT(contentsOf(run), original);
    }

    void aLaterChangeWithTheSameNumberIsNotMistaken() {
        const Scratch scratch;
        const std::string run = scratch.path();
        const ChangeId shown = change(run, {removal(scratch.write("1.pt", "first"))});
        const std::vector<TrashEntry> listed = listTrash(run, {});
        undo(run, {});
        QCOMPARE(change(run, {removal(scratch.write("2.pt", "second"))}).number, shown.number);
        QVERIFY(!undoOnly(shown, {}));
        QVERIFY(purgeOnly(listed, {}).empty());
        QCOMPARE(undo(run, {}).value().restored, Paths{run + "/2.pt"});
    }

    void versionOneIsListedAndUndoneBelowANewerChange() {
        const Scratch scratch;
        const std::string run = trashOfVersionOne(scratch);
        change(run, {removal(run + "/folders/checkpoint-20")});
        const std::vector<TrashEntry> entries = listTrash(run, {});
        QCOMPARE(entries.size(), 3U);
        QCOMPARE(entries[0].bytes, 2 * 1897U + 118);
        QCOMPARE(entries[1].bytes, 1897U);
        for (const std::size_t restored : {1, 1, 3})
            QCOMPARE(undo(run, {}).value().restored.size(), restored);
        COMPARE_TEXT(contentsOf(run), contentsOf(fixture("trash-1/before")));
    }

    void versionOneIsPurged() {
        const Scratch scratch;
        const std::string run = trashOfVersionOne(scratch);
        QCOMPARE(bytesIn(purge(run, {})), 3 * 1897U + 118);
        QCOMPARE(listNames(run, {}).size(), 2U);
        QCOMPARE(listNames(run + "/files", {}), Paths{"epoch_2.pt"});
    }

    void nothingChangesInTheHubsCache() {
        const Scratch scratch;
        const std::string blob = scratch.write("hub/models--a--b/blobs/1f", "weights");
        const std::string snapshot = scratch.path("hub/models--a--b/snapshots/2e");
        makeFolder(snapshot);
        makeLink("../../blobs/1f", snapshot + "/model.safetensors");
        makeLink(snapshot, scratch.path("model"));
        const std::string original = describeTree(scratch.path());
        for (const std::string& path : {blob, snapshot + "/model.safetensors", scratch.path("model/model.safetensors")})
            QCOMPARE(errorOf([&] { change(parentPath(path), {replacement(path, "new")}); }).value().code(),
                     ErrorCode::Denied);
        COMPARE_TEXT(describeTree(scratch.path()), original);
        QVERIFY(sharedCacheHolding(scratch.write("lr--0.1/snapshots/1.pt", "the user's"), {}).empty());
    }
};

QTEST_APPLESS_MAIN(TrashTest)
#include "tst_trash.moc"
