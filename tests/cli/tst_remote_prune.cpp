#include "core/storage/local/file_changes.h"
#include "core/storage/path.h"
#include "tests/support/assertions.h"
#include "tests/support/program.h"
#include "tests/support/server.h"
#include "tests/support/torch_writer.h"

#include <QJsonArray>

#include <fmt/format.h>

using namespace cairn;
using namespace cairn::test;

namespace {

constexpr std::int64_t longAgo = 1'700'000'000;
/// rclone's own server shows no links and keeps no times of folders, and OpenSSH's subsystem does both.
constexpr const char* subsystem = "/usr/lib/openssh/sftp-server";

std::string obstacleToHost() {
    return entryInfo(subsystem, {}) ? obstacleTo("sftp") : "it needs OpenSSH's sftp-server";
}

/// Makes "disk:" stand for this machine's files, and returns how a client names the server's folder through it.
std::string asHost(const Server& server, const std::string& settings = {}) {
    server.scratch.write("rclone.conf", fmt::format("[disk]\ntype = sftp\nshell_type = none\nssh = sh -c {}\n{}\n",
                                                    subsystem, settings));
    return "disk:" + server.local("run");
}

void writeEpoch(const Server& server, int epoch, double loss) {
    const std::string path = server.local(fmt::format("run/epoch{}.pt", epoch));
    makeFolder(parentPath(path));
    writeTraining(path, {epoch, loss, static_cast<float>(epoch)});
    backdate(path, longAgo + epoch);
}

/// Epoch 1 is the best.
void writeRun(const Server& server) {
    for (int epoch = 0; epoch < 4; ++epoch)
        writeEpoch(server, epoch, epoch == 1 ? 0.1 : 0.5 + epoch);
}

/// The names that a plan would remove, between spaces.
std::string removedBy(const Outcome& outcome) {
    std::string names;
    for (const QJsonValue item : outcome.json()["plan"].toArray()) {
        if (item["action"] == "remove")
            names.append(names.empty() ? "" : " ").append(fileName(item["path"].toString().toStdString()));
    }
    return outcome.code == 0 ? names : outcome.errors;
}

std::string removedByKeepingTheLast(const std::string& run) {
    return removedBy(runCairn({"prune", run, "--keep-last", "1", "--json"}));
}

QJsonArray rowsOf(const std::string& run) {
    return runCairn({"ls", run, "--json"}).json()["runs"].toArray().at(0)["checkpoints"].toArray();
}

} // namespace

#define SKIP_FOR(obstacle)                                                                                             \
    if (const std::string reason = (obstacle); !reason.empty())                                                        \
    QSKIP(reason.c_str())

/// What a prune, and the commands that choose for the user, must get right on hosts and in buckets.
class RemotePruneTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void nothingIsDecidedFromTheIndex() {
        SKIP_FOR(obstacleTo("named"));
        const Server server("named");
        const std::string run = server.remote("run");
        const auto rewriteAfterListing = [&] {
            deleteTree(server.scratch.path("cache"), {});
            writeRun(server);
            rowsOf(run);
            writeEpoch(server, 2, 0.01);
        };
        rewriteAfterListing();
        COMPARE_TEXT(runCairn({"best", run}).output, run + "/epoch2.pt\n");
        // What was read anew has corrected the index.
        QCOMPARE(rowsOf(run).at(2)["metrics"], rowsOf(server.local("run")).at(2)["metrics"]);
        rewriteAfterListing();
        COMPARE_TEXT(removedByKeepingTheLast(run), removedByKeepingTheLast(server.local("run")));
        rewriteAfterListing();
        QCOMPARE(runCairn({"check", run}).code, 0);
        rewriteAfterListing();
        QCOMPARE(runCairn({"resave", run + "/epoch2.pt", "-o", server.scratch.path("copy.pt")}).code, 0);
        QCOMPARE(rowsOf(server.scratch.path("copy.pt")).at(0)["metrics"], rowsOf(server.local("run")).at(2)["metrics"]);
    }

    void slimmingKeepsTheTimesOfFiles() {
        SKIP_FOR(obstacleToHost());
        const Server server("named");
        writeRun(server);
        const FileInfo before = fileInfo(server.local("run/epoch0.pt"), {});
        const std::string run = asHost(server, "set_modtime = false");
        QCOMPARE(runCairn({"prune", run, "--keep-last", "1", "--slim", "--apply", "--permanent"}).code, 0);
        const FileInfo after = fileInfo(server.local("run/epoch0.pt"), {});
        QVERIFY(after.size < before.size);
        QCOMPARE(after.modifiedNs, before.modifiedNs);
    }

    void slimmingKeepsTheTimesOfFolders() {
        SKIP_FOR(obstacleToHost());
        const Server server("named");
        server.put(sample("huggingface"), "run");
        const std::string before = describeTree(server.local("run"));
        const Outcome outcome =
            runCairn({"prune", asHost(server), "--keep-last", "1", "--slim", "--apply", "--permanent"});
        // An rclone that cannot set a folder's time must leave everything as it is.
        QCOMPARE(describeTree(server.local("run")) != before, outcome.code == 0);
        QVERIFY(outcome.code == 0 || !hasRclone(1, 66));
        for (const std::string& name : listNames(server.local("run"), {}))
            QCOMPARE(fileInfo(server.local("run/" + name), {}).modifiedNs, longAgo * nanosecondsPerSecond);
    }

    void linksProtectHoweverTheRemoteIsConfigured() {
        SKIP_FOR(obstacleToHost());
        const Server server("named");
        writeRun(server);
        makeLink("epoch0.pt", server.local("run/chosen.pt"));
        COMPARE_TEXT(removedByKeepingTheLast(asHost(server, "skip_links = true")), "epoch2.pt");
        for (const char* variable : {"RCLONE_SFTP_SKIP_LINKS", "RCLONE_SKIP_LINKS", "RCLONE_CONFIG_DISK_SKIP_LINKS"})
            qputenv(variable, "true");
        COMPARE_TEXT(removedByKeepingTheLast(asHost(server)), "epoch2.pt");
    }

    void danglingLinksBlockNothing() {
        SKIP_FOR(obstacleToHost());
        const Server server("named");
        writeRun(server);
        for (const std::string name : {"last.ckpt", "latest", "hparams.yaml"})
            makeLink("gone.pt", server.local("run/" + name));
        const std::string run = asHost(server);
        COMPARE_TEXT(removedByKeepingTheLast(run), "epoch0.pt epoch2.pt");
        COMPARE_TEXT(runCairn({"best", run}).output, run + "/epoch1.pt\n");
    }

    void linksInACircleComeToAnEnd() {
        SKIP_FOR(obstacleToHost());
        const Server server("named");
        writeRun(server);
        makeLink("..", server.local("run/up"));
        makeLink(".", server.local("run/here"));
        COMPARE_TEXT(removedByKeepingTheLast(asHost(server)), "epoch0.pt epoch2.pt");
        QCOMPARE(runCairn({"ls", asHost(server), "--json"}).json()["runs"].toArray().size(), 1);
    }

    void aNameWithANewlineIsRead() {
        SKIP_FOR(obstacleToHost());
        const Server server("named");
        writeRun(server);
        renamePath(server.local("run/epoch1.pt"), server.local("run/two\nlines.pt"));
        QCOMPARE(runCairn({"check", asHost(server)}).code, 0);
        flipWeightBit(server.local("run/two\nlines.pt"));
        QCOMPARE(runCairn({"check", asHost(server)}).code, 1);
    }

    void aFileThatIsNotGivenOutIsNotCalledDamaged() {
        SKIP_FOR(obstacleTo("s3"));
        Server server("s3");
        writeRun(server);
        server.relay.refuse("epoch1.pt");
        QStringList statuses;
        for (const QJsonValue row : rowsOf(server.remote("run")))
            statuses << row["status"].toString();
        statuses.sort();
        QCOMPARE(statuses.join(' '), "ok ok ok unreadable");
    }

    void aBucketWithVersioningFreesNothing() {
        SKIP_FOR(obstacleTo("s3"));
        Server server("s3");
        writeRun(server);
        const auto plan = [&] { return runCairn({"prune", server.remote("run"), "--keep-last", "1", "--json"}); };
        QVERIFY(plan().json()["bytes_freed"].toInteger() > 0);
        server.relay.answer("?versioning", "200 OK",
                            "<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>");
        const Outcome outcome = plan();
        COMPARE_TEXT(removedBy(outcome), "epoch0.pt epoch2.pt");
        QCOMPARE(outcome.json()["bytes_freed"].toInteger(-1), 0);
    }

    void aFoldersMarkerGoesWithIt() {
        SKIP_FOR(obstacleTo("s3"));
        Server server("s3");
        const std::string run = server.put(sample("huggingface"), "run");
        const std::string removed =
            removedBy(runCairn({"prune", run, "--keep-last", "1", "--apply", "--permanent", "--json"}));
        QVERIFY(!removed.empty());
        for (const std::string_view name : split(removed, ' '))
            VERIFY_CONTAINS(server.relay.requestLines(), fmt::format("DELETE /bucket/run/{}/?", name));
    }

    void aMarkerWithNoFilesIsNoCheckpoint() {
        SKIP_FOR(obstacleTo("s3"));
        const Server server("s3");
        const std::string run = server.put(sample("huggingface"), "run");
        makeFolder(server.local("run/checkpoint-7"));
        QCOMPARE(runCairn({"check", run}).code, 0);
    }
};

QTEST_GUILESS_MAIN(RemotePruneTest)
#include "tst_remote_prune.moc"
