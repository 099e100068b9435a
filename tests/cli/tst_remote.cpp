#include "core/storage/local/file_changes.h"
#include "core/storage/path.h"
#include "library/savers/top_k_keeper.h"
#include "tests/support/assertions.h"
#include "tests/support/program.h"
#include "tests/support/server.h"
#include "tests/support/torch_writer.h"

#include <QJsonArray>
#include <QJsonDocument>
#include <QProcess>

#include <fmt/format.h>

#include <csignal>
#include <fstream>
#include <sstream>

using namespace cairn;
using namespace cairn::test;

namespace {

constexpr std::int64_t megabyte = 1'000'000;

/// Of tensors "t0.weight", "t1.weight" and so on, which take no room on the disk.
void writeLarge(const std::string& path, int tensors, std::int64_t bytesEach) {
    TorchFile file;
    std::vector<std::pair<std::string, std::string>> entries;
    for (int i = 0; i < tensors; ++i)
        entries.emplace_back(fmt::format("t{}.weight", i),
                             file.hollowTensor(bytesEach / 4, {static_cast<float>(i + 1)}));
    file.write(path, dict(entries));
    backdate(path);
}

std::string withEach(const std::string& text, const std::string& part, const char* standIn = "DIR") {
    return QByteArray::fromStdString(text).replace(part.c_str(), standIn).toStdString();
}

void writeRun(const Server& server) {
    for (int epoch = 0; epoch < 4; ++epoch) {
        const std::string path = server.local(fmt::format("run/epoch{}.pt", epoch));
        makeFolder(parentPath(path));
        writeTraining(path, {epoch, epoch == 1 ? 0.1 : 0.5 + epoch, static_cast<float>(epoch)});
        backdate(path, 1'700'000'000 + epoch);
    }
}

void start(QProcess& cairn, const std::vector<std::string>& arguments) {
    QStringList words;
    for (const std::string& argument : arguments)
        words << QString::fromStdString(argument);
    cairn.start(QString::fromStdString(cairnProgram()), words);
    cairn.waitForStarted();
}

std::string procFile(const std::string& path) {
    std::ostringstream text;
    text << std::ifstream("/proc/" + path).rdbuf();
    return text.str();
}

std::string childOf(qint64 process) {
    for (const std::string& id : listNames("/proc", {})) {
        if (isDigit(id[0]) && contains(procFile(id + "/status"), fmt::format("\nPPid:\t{}\n", process)))
            return id;
    }
    return {};
}

} // namespace

/// Every function runs once against each kind of server.
class RemoteTest : public QObject {
    Q_OBJECT

    std::string backEnd_;
    std::unique_ptr<Server> server_;

private Q_SLOTS:
    void initTestCase_data() {
        QTest::addColumn<QString>("kind");
        for (const char* kind : {"s3", "sftp", "named"})
            QTest::newRow(kind) << kind;
    }

    void init() {
        QFETCH_GLOBAL(QString, kind);
        backEnd_ = kind.toStdString();
        if (const std::string obstacle = obstacleTo(backEnd_); !obstacle.empty())
            QSKIP(obstacle.c_str());
        server_ = std::make_unique<Server>(backEnd_);
    }

    void cleanup() { server_.reset(); }

    void readingGivesWhatTheDiskGives() {
        server_->put(sample(), "a b#c%41?]");
        const std::vector<std::vector<std::string>> commands{
            {"ls", ""},
            {"check", "/sweep/lr0.25-width6"},
            {"show", "/lightning"},
            {"best", "/sweep"},
            {"quant", "/dumps"},
            {"tensors", "/huggingface/checkpoint-150", "--stats"},
            {"diff", "/mindspore/lenet-8_25.ckpt", sample("mindspore/lenet-9_25.ckpt")}};
        for (const auto& command : commands) {
            const auto runAt = [&](const std::string& folder) {
                std::vector<std::string> words = command;
                words[1].insert(0, folder);
                words.emplace_back("--json");
                const Outcome outcome = runCairn(words);
                return fmt::format("{} {}", outcome.code, withEach(outcome.output, folder));
            };
            const std::string expected = runAt(server_->local("a b#c%41?]"));
            QVERIFY(!expected.starts_with('2'));
            COMPARE_TEXT(runAt(server_->remote("a b#c%41?]")), expected);
        }
    }

    void aGigabyteIsListedFromItsHeadersAndThenFromTheIndex() {
        writeLarge(server_->local("big.pt"), 250, 4 * megabyte);
        const auto list = [&] {
            server_->relay.reset();
            return runCairn({"tensors", server_->remote("big.pt"), "--json"}).json()["tensors"].toArray().size();
        };
        QCOMPARE(list(), 250);
        qInfo("listing: %d bytes, %d requests", static_cast<int>(server_->relay.bytesDown),
              server_->relay.requests.load());
        QVERIFY(server_->relay.bytesDown < megabyte && server_->relay.requests <= 8);
        QCOMPARE(list(), 250);
        QVERIFY(server_->relay.bytesDown < 20'000 && server_->relay.requests <= 2);

        const std::string index = server_->scratch.path("cache/cairn/remote-index-1.sqlite");
        QVERIFY(!contains(readFile(index), Server::secret));
        for (const auto& damage : std::initializer_list<std::function<void(std::string&)>>{
                 [](std::string& bytes) { bytes.replace(0, 200, 200, 'x'); },
                 [](std::string& bytes) { bytes.resize(bytes.size() / 2); },
                 [](std::string& bytes) { bytes = withEach(bytes, "FloatStorage", "FloatStorag!"); }}) {
            editFile(index, damage);
            QCOMPARE(list(), 250);
            QVERIFY(server_->relay.bytesDown > 60'000);
            QCOMPARE(list(), 250);
            QVERIFY(server_->relay.bytesDown < 20'000);
        }
        writeLarge(server_->local("big.pt"), 7, megabyte);
        QCOMPARE(list(), 7);
    }

    void oneTensorCostsItsOwnBytes() {
        writeLarge(server_->local("big.pt"), 10, 20 * megabyte);
        const Outcome outcome =
            runCairn({"tensors", server_->remote("big.pt"), "--stats", "--match", "t4.weight", "--json"});
        QCOMPARE(outcome.json()["tensors"][0]["stats"]["max"].toDouble(), 5.0);
        VERIFY_CONTAINS(outcome.errors, "fetching up to 20");
        qInfo("one tensor: %d bytes, %d requests", static_cast<int>(server_->relay.bytesDown),
              server_->relay.requests.load());
        // SFTP reads a little past the end of each range.
        QVERIFY(server_->relay.bytesDown < (backEnd_ == "s3" ? 21 : 28) * megabyte && server_->relay.requests < 40);
    }

    void aCheckNeverTrustsTheIndex() {
        writeRun(*server_);
        QCOMPARE(runCairn({"check", server_->remote("run")}).code, 0);
        flipWeightBit(server_->local("run/epoch0.pt"));
        backdate(server_->local("run/epoch0.pt"));
        QCOMPARE(runCairn({"check", server_->remote("run")}).code, 1);
    }

    void aListingGoesPastAThousandObjects() {
        for (int i = 0; i < 1100; ++i)
            writeFile(server_->local(fmt::format("run/a{}.txt", i)), "x");
        writeRun(*server_);
        QCOMPARE(runCairn({"ls", server_->remote(), "--json"}).json()["runs"][0]["checkpoints"].toArray().size(), 4);
    }

    void refusalsSayWhatIsWrong() {
        writeRun(*server_);
        const auto refusalOf = [](const std::string& path) {
            const Outcome outcome = runCairn({"ls", path});
            return outcome.code == 2 && !contains(outcome.errors, Server::secret) ? outcome.errors
                                                                                  : "no refusal, or a leak";
        };
        VERIFY_CONTAINS(refusalOf(server_->remote("absent")), server_->remote("absent") + ": no such file or folder");
        VERIFY_CONTAINS(refusalOf("elsewhere:run"), "rclone has no remote of that name");
        VERIFY_CONTAINS(refusalOf(fmt::format("sftp://me:{}@cluster/run", Server::secret)), "must not hold a password");
        VERIFY_CONTAINS(refusalOf("sftp://-oProxyCommand=x/run"), "no valid host");
        if (backEnd_ == "s3") {
            VERIFY_CONTAINS(refusalOf("s3://other/run"), "there is no such bucket");
        } else {
            const std::string hosts = readFile(server_->scratch.path("known_hosts"));
            server_->scratch.write("known_hosts", "");
            VERIFY_CONTAINS(refusalOf(server_->remote("run")), "the host's key is unknown");
            server_->scratch.write("known_hosts", hosts);
        }
        server_->spoilCredentials();
        VERIFY_CONTAINS(refusalOf(server_->remote("run")), "credentials");
        qputenv("PATH", "/nowhere");
        VERIFY_CONTAINS(refusalOf(server_->remote("run")), "rclone, which is not on the PATH");
        QCOMPARE(runCairn({"ls", server_->local("run")}).code, 0);
    }

    void aLocalNameWithAColonStaysLocal() {
        writeRun(*server_);
        renamePath(server_->local("run"), server_->local("cluster:run"));
        QCOMPARE(runCairn({"best", "cluster:run"}, server_->local()).output, "cluster:run/epoch1.pt\n");
        QCOMPARE(server_->relay.bytesDown, 0U);
    }

    void aBriefFailureIsRetriedAndALastingOneReported() {
        writeLarge(server_->local("big.pt"), 2, 30 * megabyte);
        server_->relay.after(10 * megabyte, [&] { server_->relay.cutsLeft = 5; });
        QCOMPARE(runCairn({"check", server_->remote("big.pt")}).code, 0);
        QVERIFY(server_->relay.cutsLeft <= 0);

        server_->relay.after(10 * megabyte, [&] { server_->kill(); });
        const Outcome outcome =
            runCairn({"export", server_->remote("big.pt"), "-o", server_->scratch.path("out/w.safetensors")});
        QCOMPARE(outcome.code, 2);
        VERIFY_CONTAINS(outcome.errors, server_->remote("big.pt") + ": the ");
        QVERIFY(!entryInfo(server_->scratch.path("out"), {}));
    }

    void anObjectThatChangesMidReadIsRefused() {
        writeLarge(server_->local("big.pt"), 1, 200 * megabyte);
        server_->relay.after(2 * megabyte, [&] { backdate(server_->local("big.pt"), 1'700'000'100); });
        const Outcome outcome = runCairn({"tensors", server_->remote("big.pt"), "--stats"});
        QCOMPARE(outcome.code, 2);
        VERIFY_CONTAINS(outcome.errors, "changed");
    }

    void aSilentServerTimesOut() {
        if (backEnd_ == "sftp")
            QSKIP("it is the same as under a name");
        writeLarge(server_->local("big.pt"), 1, 30 * megabyte);
        qputenv("CAIRN_REMOTE_TIMEOUT", "2");
        server_->relay.after(megabyte, [&] { server_->relay.mode = Relay::Mode::Hold; });
        VERIFY_CONTAINS(runCairn({"tensors", server_->remote("big.pt"), "--stats"}).errors, "timed out");
    }

    void theHelperIsPrivateAndEndsWithCairn() {
        writeLarge(server_->local("big.pt"), 1, 30 * megabyte);
        for (const int signal : {SIGINT, SIGKILL}) {
            server_->relay.reset();
            server_->relay.after(megabyte, [&] { server_->relay.mode = Relay::Mode::Hold; });
            QProcess cairn;
            start(cairn, {"check", server_->remote("big.pt")});
            QTRY_VERIFY_WITH_TIMEOUT(server_->relay.mode == Relay::Mode::Hold, 60'000);
            // What the last helper left in the relay can set that off before this one has started.
            QTRY_VERIFY_WITH_TIMEOUT(contains(procFile(childOf(cairn.processId()) + "/environ"), "RCLONE_RC_PASS="),
                                     60'000);
            const std::string helper = childOf(cairn.processId());
            const std::string environment = procFile(helper + "/environ");
            const std::string secret = environment.substr(environment.find("RCLONE_RC_PASS=") + 15, 32);
            VERIFY_CONTAINS(procFile(helper + "/cmdline"), "--rc-addr=127.0.0.1:0");
            QVERIFY(secret.find_first_not_of("0123456789abcdef") == std::string::npos &&
                    !contains(procFile(helper + "/cmdline"), secret));
            ::kill(static_cast<pid_t>(cairn.processId()), signal);
            QVERIFY(cairn.waitForFinished());
            QVERIFY(signal == SIGKILL || cairn.exitCode() == 130);
            QTRY_VERIFY_WITH_TIMEOUT(procFile(helper + "/cmdline").empty(), 60'000);
        }
    }

    void outputsArriveAsTheyWouldOnADisk() {
        const std::string run = server_->put(sample("lightning"), "run");
        const std::vector<std::vector<std::string>> commands{{"export", "w.safetensors", "--max-shard-size", "8kB"},
                                                             {"resave", "slim.ckpt", "--weights-only"},
                                                             {"average", "mean.pt", "--best", "2"}};
        for (const auto& command : commands) {
            const auto writeTo = [&](const std::string& folder, const std::string& flag) {
                std::vector<std::string> words{command[0], run, flag, "-o", joinPath(folder, command[1])};
                words.insert(words.end(), command.begin() + 2, command.end());
                return runCairn(words);
            };
            QCOMPARE(writeTo(server_->scratch.path("here"), "--all").code, 0);
            QCOMPARE(writeTo(server_->remote("new/out"), "--all").code, 0);
            VERIFY_CONTAINS(writeTo(server_->remote("new/out"), "--all").errors, "exists already");
            // Shards cannot all be replaced at once.
            QCOMPARE(writeTo(server_->remote("new/out"), "--force").code, command[0] == "export" ? 2 : 0);
        }
        QVERIFY(listNames(server_->scratch.path("here"), {}).size() > 4);
        QCOMPARE(listNames(server_->local("new/out"), {}).size(), listNames(server_->scratch.path("here"), {}).size());
        for (const std::string& name : listNames(server_->scratch.path("here"), {}))
            QVERIFY(readFile(server_->local("new/out/" + name)) == readFile(server_->scratch.path("here/" + name)));
        QVERIFY(listNames(server_->scratch.path("tmp"), {}).empty());
        QCOMPARE(runCairn({"check", server_->remote("new/out")}).code, 0);
        VERIFY_CONTAINS(runCairn({"export", run, "-o", "r2://bucket/w.pt"}, server_->scratch.path()).errors,
                        "not a kind of remote");
        VERIFY_CONTAINS(runCairn({"resave", run, "--in-place", "--weights-only"}).errors, "no trash");
    }

    void aStoppedUploadLeavesNothing() {
        writeLarge(server_->scratch.path("big.pt"), 3, 30 * megabyte);
        QProcess cairn;
        std::atomic<pid_t> id = 0;
        server_->relay.after(35 * megabyte, [&] { ::kill(id, SIGINT); });
        start(cairn, {"export", server_->scratch.path("big.pt"), "-o", server_->remote("w.safetensors"),
                      "--max-shard-size", "31MB"});
        id = static_cast<pid_t>(cairn.processId());
        QVERIFY(cairn.waitForFinished(120'000));
        QCOMPARE(cairn.exitCode(), 130);
        QTRY_COMPARE_WITH_TIMEOUT(listNames(server_->local(), {}), std::vector<std::string>(), 20'000);
    }

    void aPruneHasTheSamePlanAndMustBePermanent() {
        server_->put(sample(), "all");
        const auto prune = [](const std::string& folder, std::vector<std::string> flags) {
            flags.insert(flags.begin(), {"prune", folder, "--keep-best", "1", "--json"});
            return runCairn(flags);
        };
        const std::string before = describeTree(server_->local());
        const Outcome plan = prune(server_->local("all"), {});
        COMPARE_TEXT(withEach(withEach(prune(server_->remote("all"), {}).output, server_->remote("all")),
                              " on a local copy", ""),
                     withEach(plan.output, server_->local("all")));
        VERIFY_CONTAINS(prune(server_->remote("all/huggingface"), {"--apply"}).errors, "--permanent");
        COMPARE_TEXT(describeTree(server_->local()), before);
        for (const std::string run : {"all/huggingface", "all/lightning"}) {
            const QJsonArray items = prune(server_->remote(run), {"--apply", "--permanent"}).json()["plan"].toArray();
            QVERIFY(contains(QJsonDocument(items).toJson().toStdString(), "\"remove\""));
            for (const QJsonValue item : items) {
                const std::string path =
                    replaced(item["path"].toString().toStdString(), server_->remote(), server_->local());
                QCOMPARE(entryInfo(path, {}).has_value(), item["action"] == "keep");
            }
        }
    }

    void aPruneKeepsWhatALinkMayLeadTo() {
        if (backEnd_ != "named")
            QSKIP("it does not depend on the back end");
        writeRun(*server_);
        const auto removed = [&] {
            const Outcome outcome = runCairn({"prune", "disk:" + server_->local("run"), "--keep-last", "1", "--json"});
            return QByteArray::fromStdString(outcome.output).count("\"remove\"");
        };
        // rclone's server shows no links, and OpenSSH's own subsystem does.
        const std::string subsystem = "/usr/lib/openssh/sftp-server";
        if (!entryInfo(subsystem, {}) || !obstacleTo("sftp").empty())
            QSKIP("it needs OpenSSH's sftp-server and a newer rclone");
        server_->scratch.write("rclone.conf",
                               "[disk]\ntype = sftp\nshell_type = none\nssh = sh -c " + subsystem + '\n');
        QCOMPARE(removed(), 2);
        makeLink("epoch0.pt", server_->local("run/chosen.pt"));
        QCOMPARE(removed(), 1);
        appendToFile(server_->scratch.path("rclone.conf"),
                     "[nick]\ntype = alias\nremote = disk:" + server_->local() + '\n');
        VERIFY_CONTAINS(runCairn({"prune", "nick:run", "--keep-last", "1"}).errors, "links cannot be seen");
    }

    void nothingIsChosenOrPrunedPastAFileThatIsNotGivenOut() {
        if (backEnd_ != "s3")
            QSKIP("it does not depend on the back end");
        writeRun(*server_);
        server_->relay.refuse("epoch1.pt");
        const Outcome best = runCairn({"best", server_->remote("run")});
        QCOMPARE(best.code, 2);
        VERIFY_CONTAINS(best.errors, "epoch1.pt");
        VERIFY_CONTAINS(best.errors, "access was denied");
        QCOMPARE(runCairn({"check", server_->remote("run")}).code, 1);
        server_->relay.refuse({});
        COMPARE_TEXT(runCairn({"best", server_->remote("run")}).output, server_->remote("run/epoch1.pt\n"));
        server_->relay.refuse("epoch1.pt");
        QCOMPARE(runCairn({"prune", server_->remote("run"), "--keep-best", "1", "--remove-damaged", "--apply",
                           "--permanent"})
                     .code,
                 2);
        QCOMPARE(listNames(server_->local("run"), {}).size(), 4U);
    }

    void aPruneRefusesAfterANetworkFailure() {
        if (backEnd_ != "named")
            QSKIP("it does not depend on the back end");
        writeRun(*server_);
        writeLarge(server_->local("run/epoch9.pt"), 1, 30 * megabyte);
        server_->relay.after(5 * megabyte, [&] { server_->kill(); });
        const Outcome outcome = runCairn({"prune", server_->remote("run"), "--keep-last", "1", "--remove-damaged"});
        QCOMPARE(outcome.code, 2);
        COMPARE_TEXT(outcome.output, "");
    }

    void aPlanNamesTheShardsThatItWouldRemoveAtTheTopOfARemote() {
        if (backEnd_ != "named")
            QSKIP("only NAME:path has a top without a slash");
        const std::string source = server_->scratch.path("in.pt");
        writeLarge(source, 2, megabyte);
        QCOMPARE(runCairn({"export", source, "-o", "cluster:x.pt", "--max-shard-size", "1MB"}).code, 0);
        const Outcome plan = runCairn({"resave", source, "-o", "cluster:x.pt", "--force", "--dry-run"});
        VERIFY_CONTAINS(plan.output, "x-00001-of-00002.pt");
    }

    void theTopKSaverWritesThereAndPicksUpAgain() {

        train::TopKOptions options;
        options.root = server_->remote();
        options.monitor = "loss";
        options.saveTopK = 2;
        options.saveLast = true;
        std::int64_t epoch = 0;
        for (const std::vector<double>& losses : {std::vector{0.5, 0.9, 0.3}, {0.7, 0.4}}) {
            TopKKeeper keeper(options);
            for (const double loss : losses) {
                keeper.onValidationEnd({epoch, 10 * epoch}, {{"loss", loss}}, [](Arena&, Value) {});
                ++epoch;
            }
            options.version = 0;
        }
        COMPARE_TEXT(namesIn(server_->local("lightning_logs/version_0/checkpoints")),
                     "best_k_models.yaml epoch=2.ckpt epoch=4.ckpt last.ckpt");
        if (backEnd_ != "named")
            return;
        COMPARE_TEXT(parentPath("cluster:bucket"), "cluster:");
        COMPARE_TEXT(joinPath("cluster:", "bucket"), "cluster:bucket");
        COMPARE_TEXT(fileName("cluster:bucket"), "bucket");
    }
};

QTEST_GUILESS_MAIN(RemoteTest)
#include "tst_remote.moc"
