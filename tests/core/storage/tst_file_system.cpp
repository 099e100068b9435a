#include "core/base/threads/parallel.h"
#include "core/ops/prune/prune.h"
#include "core/storage/network.h"
#include "core/storage/watch/file_dependencies.h"
#include "tests/support/assertions.h"
#include "tests/support/saves.h"

using namespace cairn;
using namespace cairn::test;

namespace {

constexpr std::string_view bucket = "s3://stand-in";

/// A third kind of storage, with none of a disk's capabilities, which keeps its files in a scratch folder.
class StandIn final : public FileSystem {
public:
    Scratch scratch;
    std::string unreachableFile;

    bool holds(std::string_view path, const Context& /*context*/) override { return path.starts_with(bucket); }
    Capabilities capabilities() const override { return {.isSlow = true}; }
    std::string canonicalPath(const std::string& path) override { return path; }
    void createFolders(const std::string& /*path*/) override {}
    void syncFolder(const std::string& /*path*/) override {}
    bool createFolder(const std::string& /*path*/, const Context& /*context*/) override { return true; }
    FileInfo fileInfo(const std::string& path, const Context& /*context*/) override {
        return cairn::fileInfo(local(path), {});
    }
    std::optional<EntryInfo> entryInfo(const std::string& path, const Context& /*context*/) override {
        return cairn::entryInfo(local(path), {});
    }
    FolderListing listFolder(const std::string& path, const Context& /*context*/) override {
        return cairn::listFolder(local(path), {});
    }
    std::vector<std::string> listNames(const std::string& path, const Context& /*context*/) override {
        return cairn::listNames(local(path), {});
    }
    OpenFile openFile(const std::string& path, const Context& context) override {
        if (path != unreachableFile)
            return cairn::openFile(local(path), {});
        const Error outage(ErrorCode::Io, "outage", path);
        NetworkFailures::note(outage, context);
        throw Error(outage);
    }
    void move(const std::string& from, const std::string& to, const Context& /*context*/) override {
        cairn::moveReplacing(from, local(to), {});
    }
    void moveWithoutReplacing(const std::string& from, const std::string& to, const Context& /*context*/) override {
        cairn::moveWithoutReplacing(from, local(to), {});
    }
    void deleteTree(const std::string& path, const Context& /*context*/) override {
        cairn::deleteTree(local(path), {});
    }
    bool deleteEmptyFolder(const std::string& path, const Context& /*context*/) override {
        return cairn::deleteEmptyFolder(local(path), {});
    }

private:
    std::string local(const std::string& path) const { return scratch.path() + path.substr(bucket.size()); }
};

std::shared_ptr<StandIn> storageWithRun() {
    auto storage = std::make_shared<StandIn>();
    writeSaves(storage->scratch.path("run"), numbered("epoch_#.pt", {1, 2, 3}, Payload::Resumable));
    return storage;
}

} // namespace

class FileSystemTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aPruneGoesByCapabilities() {
        const auto storage = storageWithRun();
        const Context context = withRemotes({}, storage);
        const PrunePlan plan = PruneSurvey("s3://stand-in/run").plan({.keepLast = 1}, context);
        VERIFY_ADVISED(carryOut(plan.transaction, context), ErrorCode::Usage, Remedy::Permanent);
        COMPARE_TEXT(namesIn(storage->scratch.path("run")), "epoch_1.pt epoch_2.pt epoch_3.pt");
        carryOutPermanently(plan.transaction, context);
        COMPARE_TEXT(namesIn(storage->scratch.path("run")), "epoch_3.pt");
    }

    void anOutageStopsOnlyTheJobThatMetIt() {
        const auto storage = storageWithRun();
        storage->unreachableFile = "s3://stand-in/run/epoch_3.pt";
        const Context bystander = withRemotes({}, storage);
        const NetworkCheck network(bystander);
        VERIFY_REFUSED(PruneSurvey("s3://stand-in/run").plan({.keepLast = 1}, withRemotes({}, storage)), ErrorCode::Io,
                       "outage");
        QVERIFY(!errorOf([&] { network.requireNoFailure(); }));
    }

    void everyChangedCopyStillBelongsToItsJob() {
        const Context job = withRemotes({}, storageWithRun());
        for (const Context& copy : {job.silent(), job.unstoppable(), job.forListing(), job.forBrowsing()}) {
            QCOMPARE(fileInfo("s3://stand-in/run", copy).type, FileType::Folder);
            const NetworkCheck network(job);
            NetworkFailures::note({ErrorCode::Denied, "refused"}, copy);
            VERIFY_REFUSED(network.requireNoFailure(), ErrorCode::Denied, "refused");
            QVERIFY(!errorOf([&] { network.requireNoOutage(); }));
        }
    }

    void aRemotePathIsNeverTakenForALocalOne() {
        VERIFY_REFUSED(createFolders("s3://bucket/run", localOnly), ErrorCode::Usage, "s3://bucket/run");
        VERIFY_REFUSED(deleteTree("sftp://host/run", localOnly), ErrorCode::Usage, "sftp://host/run");
    }

    void onlyBytesFromSlowStorageAreAnnounced() {
        Context context = withRemotes({}, storageWithRun());
        std::vector<std::uint64_t> announced;
        context.onFullRead = [&](std::uint64_t bytes, const std::stop_token& /*stop*/) { announced.push_back(bytes); };
        FullRead(context).add("local.pt", 5).announce();
        FullRead(context).add("local.pt", 5).add("s3://stand-in/a.pt", 7).announce();
        QCOMPARE(announced, std::vector<std::uint64_t>{7});
    }

    void dependenciesAreNotedOnEveryThread() {
        const Scratch scratch;
        FileDependencies seen;
        DependencyRecorder recorder(seen, {});
        overlappedFor(100, [&](std::size_t index, std::size_t /*worker*/) {
            fileInfo(scratch.path(std::to_string(index)), recorder.context());
        });
        QCOMPARE(seen.paths().size(), 100U);
        QVERIFY(seen.areCurrent({}));
        scratch.write("57", "");
        QVERIFY(!seen.areCurrent({}));
    }
};

QTEST_APPLESS_MAIN(FileSystemTest)
#include "tst_file_system.moc"
