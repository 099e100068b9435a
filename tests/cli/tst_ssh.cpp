// Every command on ssh:// paths, against a real sshd.

#include "core/engine/build_id.h"
#include "core/storage/path.h"
#include "tests/support/assertions.h"
#include "tests/support/program.h"
#include "tests/support/saves.h"
#include "tests/support/ssh_host.h"
#include "tests/support/torch_writer.h"

#include <QDir>
#include <QJsonArray>

#include <csignal>
#include <numeric>

using namespace cairn;
using namespace cairn::test;

namespace {

using Words = std::vector<std::string>;

bool hasStaticProgram() {
    return QFile::exists(QString::fromStdString(parentPath(parentPath(cairnProgram())) + "/lib/cairn/cairn-static"));
}

bool exists(const std::string& path) {
    return QFile::exists(QString::fromStdString(path));
}

bool isRunning(int id) {
    return exists("/proc/" + std::to_string(id) + "/exe");
}

std::string withoutRoot(std::string text) {
    for (std::size_t at = text.find(SshHost::root); at != std::string::npos; at = text.find(SshHost::root, at))
        text.erase(at, std::string_view(SshHost::root).size());
    return text;
}

/// Each "@" at the start of a word stands for the folder.
Words below(const std::string& folder, Words words) {
    for (std::string& word : words) {
        if (word.starts_with('@'))
            word = joinPath(folder, word.substr(1));
    }
    return words;
}

void makeScript(const std::string& path, const std::string& lines) {
    writeFile(path, "#!/bin/sh\n" + lines + '\n');
    QFile::setPermissions(QString::fromStdString(path), QFile::ReadOwner | QFile::WriteOwner | QFile::ExeOwner);
}

} // namespace

#define VERIFY_DONE(...)                                                                                               \
    do {                                                                                                               \
        const Outcome done = runCairn(__VA_ARGS__);                                                                    \
        QVERIFY2(done.code == 0, (done.output + done.errors).c_str());                                                 \
    } while (false)

class SshTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void init() {
        if (!SshHost::canStart())
            QSKIP("sshd is not installed");
    }

    void readingCommandsAnswerAsTheyDoLocally() {
        const SshHost host;
        if (!hasStaticProgram())
            host.install();
        for (const char* name : {"lightning", "huggingface", "sweep", "dumps", "mindspore"})
            host.put(sample(name), name);
        for (Words words : std::vector<Words>{
                 {"ls", "@lightning", "@huggingface", "@dumps"},
                 {"runs", "@sweep", "--where", "lr>0.02"},
                 {"best", "@sweep"},
                 {"best", "@lightning", "--latest"},
                 {"show", "@huggingface", "--all"},
                 {"tensors", "@mindspore", "--stats"},
                 {"check", "@sweep"},
                 {"check", "@sweep", "--part", "1/3"},
                 {"diff", "@huggingface/checkpoint-550", "@huggingface/checkpoint-600"},
                 {"quant", "@dumps"},
                 {"prune", "@sweep", "--keep-last", "1"},
                 {"rm", "@mindspore"},
                 {"repair", "@lightning"},
                 {"undo", "@lightning"},
                 {"purge", "@lightning"},
                 {"export", "@lightning", "-o", "@out.safetensors", "--dry-run"},
                 {"ls", "@missing"},
             }) {
            words.emplace_back("--json");
            const Outcome there = runCairn(below(host.remote(), words));
            const Outcome here = runCairn(below(host.local(), words));
            QVERIFY2(there.code == here.code, (words.front() + there.errors).c_str());
            COMPARE_TEXT(withoutRoot(there.output), here.output);
            QVERIFY2(!contains(there.output, '"' + host.local()), there.output.c_str());
        }
    }

    void aPathMayStartAtHomeAndIsNeverShellText() {
        const SshHost host;
        host.install();
        const std::string name = "a b/$(touch made); `touch made` '\"\n-x";
        host.put(sample("mindspore"), name);
        const std::string path = std::string(SshHost::root) + "/~/" + name;
        const Outcome listed = runCairn({"ls", path, "--json"});
        COMPARE_TEXT(listed.json()["runs"][0]["path"].toString().toStdString(), path);
        COMPARE_TEXT(namesIn(host.local()), "a b");
        for (const char* hostile :
             {"ssh://-oProxyCommand=touch made/x", "ssh://a;touch made/x", "ssh://me:pw@cluster/x"})
            QCOMPARE(runCairn({"ls", hostile}, host.local()).code, 2);
        COMPARE_TEXT(namesIn(host.local()), "a b");
    }

    void aHostWithoutCairnGetsOneOnceAndKeepsNoProcess() {
        if (!hasStaticProgram())
            QSKIP("this build has no static program");
        const SshHost host;
        const std::string run = host.put(sample("lightning"), "run");
        const std::string name = "cairn-" + std::string(buildId());
        makeScript(host.local(".local/bin/cairn"), "echo 0.0.1-other");
        host.setLogin(R"(printf 'Welcome\033[2J\nto the cluster, with no line end')");
        const Outcome first = runCairn({"best", run});
        QCOMPARE(first.code, 0);
        VERIFY_CONTAINS(first.errors, buildId());
        COMPARE_TEXT(namesIn(host.local(".cache/cairn/bin")), name);
        QTRY_VERIFY(!isRunning(host.processId()));
        const Outcome second = runCairn({"best", run});
        COMPARE_TEXT(second.output, first.output);
        COMPARE_TEXT(second.errors, "");

        editFile(host.local(".cache/cairn/bin/" + name), [](std::string& bytes) { bytes.resize(bytes.size() / 2); });
        COMPARE_TEXT(runCairn({"best", run}).output, first.output);
    }

    void whatKeepsCairnFromStartingIsNamed_data() {
        QTest::addColumn<QString>("login");
        QTest::addColumn<QString>("cause");
        QTest::newRow("a full home folder") << "trap '' XFSZ; ulimit -f 100"
                                            << "File too large";
        QTest::newRow("a cache that cannot be made") << "touch .cache"
                                                     << ".cache";
        QTest::newRow("another architecture") << "PATH=$HOME/bin:$PATH"
                                              << "Linux aarch64";
        QTest::newRow("another version") << "echo CAIRN-SERVES 0.0.1-other"
                                         << "0.0.1-other";
        QTest::newRow("no shell") << "echo This account is locked >&2; exit 1"
                                  << "This account is locked";
        QTest::newRow("an endless banner") << "exec yes"
                                           << "1 MiB";
    }
    void whatKeepsCairnFromStartingIsNamed() {
        QFETCH(QString, login);
        QFETCH(QString, cause);
        if (!hasStaticProgram())
            QSKIP("this build has no static program");
        const SshHost host;
        makeScript(host.local("bin/uname"), "echo Linux aarch64");
        host.setLogin(login.toStdString());
        const Outcome outcome = runCairn({"ls", host.remote()});
        QCOMPARE(outcome.code, 2);
        VERIFY_CONTAINS(outcome.errors, cause.toStdString());
        VERIFY_CONTAINS(outcome.errors, SshHost::root);
        QTRY_VERIFY(QDir(QString::fromStdString(host.local(".cache/cairn/bin"))).isEmpty());
    }

    void onlyAnswersCross() {
        SshHost host;
        host.install();
        TorchFile file;
        file.write(host.local("model.pt"), dict({{"weight", file.tensor(std::vector<float>(5'000'000, 1))}}));
        VERIFY_DONE({"check", host.remote("model.pt")});
        VERIFY_DONE({"tensors", host.remote("model.pt"), "--stats"});
        VERIFY_DONE({"export", host.remote("model.pt"), "-o", host.remote("model.npz")});
        QVERIFY(host.relay.bytesDown < 50'000);
    }

    void changesGoThroughTheHostsTrash() {
        const SshHost host;
        host.install();
        writeSaves(host.local("run"), numbered("epoch_#.pt", {1, 2, 3, 4}, Payload::Resumable));
        letAge(host.local("run"));
        const std::string run = host.remote("run");
        VERIFY_DONE({"pin", run + "/epoch_1.pt"});
        VERIFY_DONE({"prune", run, "--keep-last", "1", "--apply"});
        COMPARE_TEXT(namesIn(host.local("run")), "epoch_1.pt epoch_4.pt");
        VERIFY_DONE({"undo", run});
        QCOMPARE(runCairn({"rm", run + "/epoch_1.pt", "--apply"}).code, 2);
        VERIFY_DONE({"unpin", run + "/epoch_1.pt"});
        VERIFY_DONE({"rm", run + "/epoch_1.pt", "--apply"});
        const std::string before = readFile(host.local("run/epoch_2.pt"));
        VERIFY_DONE({"resave", run + "/epoch_2.pt", "--weights-only", "--in-place"});
        QVERIFY(readFile(host.local("run/epoch_2.pt")) != before);
        VERIFY_DONE({"undo", run});
        QVERIFY(readFile(host.local("run/epoch_2.pt")) == before);
        QVERIFY(runCairn({"purge", run, "--json"}).json()["bytes_freed"].toInteger() > 0);
        COMPARE_TEXT(namesIn(host.local("run")), "epoch_2.pt epoch_3.pt epoch_4.pt");
        VERIFY_DONE({"unpack", host.put(fixture("archives/run.tar.gz"), "packed.tar.gz")});
        QVERIFY(exists(host.local("packed")));
    }

    void anOutputLandsOnEitherSide_data() {
        QTest::addColumn<QStringList>("words");
        QTest::addColumn<QString>("output");
        QTest::newRow("a file") << QStringList{"export", "--dtype", "fp16"} << "w.safetensors";
        QTest::newRow("shards") << QStringList{"export", "--max-shard-size", "2kB"} << "w.safetensors";
        QTest::newRow("a folder") << QStringList{"export", "--format", "hub"} << "hub";
        QTest::newRow("a resave") << QStringList{"resave", "--weights-only"} << "slim";
        QTest::newRow("an average") << QStringList{"average", "--best", "2"} << "mean.safetensors";
    }
    void anOutputLandsOnEitherSide() {
        QFETCH(QStringList, words);
        QFETCH(QString, output);
        const SshHost host;
        host.install();
        host.put(sample("huggingface"), "run");
        const auto write = [&](const std::string& source, const std::string& folder) {
            Words all{words.front().toStdString(), source, "-o", joinPath(folder, output.toStdString())};
            for (const QString& word : words.mid(1))
                all.push_back(word.toStdString());
            return runCairn(all);
        };
        makeFolder(host.local("expected"));
        QCOMPARE(write(host.local("run"), host.local("expected")).code, 0);
        for (const auto& [source, name] :
             {std::pair{host.remote("run"), "there"}, {host.remote("run"), "down"}, {host.local("run"), "up"}}) {
            makeFolder(host.local(name));
            const std::string folder = name == std::string("down") ? host.local(name) : host.remote(name);
            const Outcome outcome = write(source, folder);
            QVERIFY2(outcome.code == 0, (name + outcome.errors).c_str());
            COMPARE_TEXT(namesIn(host.local(name)), namesIn(host.local("expected")));
            VERIFY_DONE({"diff", host.local(name), host.local("expected")});
            const std::string written = describeTree(host.local(name));
            QCOMPARE(write(source, folder).code, 2);
            COMPARE_TEXT(describeTree(host.local(name)), written);
        }
        QTRY_VERIFY(QDir(QString::fromStdString(host.scratch.path("tmp")))
                        .isEmpty(QDir::AllEntries | QDir::Hidden | QDir::NoDotAndDotDot));
    }

    void noInputIsReplacedThroughItsOtherSpelling() {
        const SshHost host;
        host.install();
        const std::string adapter = host.put(fixture("contents/dora"), "dora") + "/saved";
        const std::string model = host.put(sample("huggingface/checkpoint-550"), "model");
        const std::string before = describeTree(host.local("dora")) + describeTree(host.local("model"));
        for (const Words& words : std::vector<Words>{
                 {"export", adapter, "--merge", "-o", host.local("dora/base"), "--force"},
                 {"export", model, "--dtype", "bf16", "-o", host.local("model/model.safetensors"), "--force"},
                 {"export", host.local("model"), "--dtype", "bf16", "-o", model + "/model.safetensors", "--force"}})
            QCOMPARE(runCairn(words).code, 2);
        COMPARE_TEXT(describeTree(host.local("dora")) + describeTree(host.local("model")), before);
        VERIFY_DONE({"export", adapter, "--merge", "-o", host.local("merged"), "--force"});
    }

    void theTwoSidesCanBeCompared() {
        const SshHost host;
        host.install();
        const std::string run = host.put(sample("huggingface"), "run");
        QCOMPARE(runCairn({"diff", run + "/checkpoint-550", sample("huggingface/checkpoint-550")}).code, 0);
        QCOMPARE(runCairn({"diff", run + "/checkpoint-550", sample("huggingface/checkpoint-600")}).code, 1);
        QCOMPARE(runCairn({"ls", run, sample("mindspore"), "--json"}).json()["runs"].toArray().size(), 2);
    }

    void whatTheStaticProgramLacksIsDoneHere() {
        if (!hasStaticProgram())
            QSKIP("this build has no static program");
        const SshHost host;
        host.put(sample("lightning"), "run");
        host.put(fixture("formats/keras"), "keras");
        for (const Words& words :
             std::vector<Words>{{"tensors", "@keras", "--stats", "--json"}, {"ls", "@keras", "--json"}})
            COMPARE_TEXT(withoutRoot(runCairn(below(host.remote(), words)).output),
                         runCairn(below(host.local(), words)).output);
        VERIFY_DONE({"resave", host.remote("run"), "--sparsity", "0.5", "-o", host.remote("there.ckpt")});
        VERIFY_DONE({"resave", host.local("run"), "--sparsity", "0.5", "-o", host.local("here.ckpt")});
        VERIFY_DONE({"diff", host.local("there.ckpt"), host.local("here.ckpt")});
    }

    void aPruneThatLosesItsConnectionIsUndone_data() {
        QTest::addColumn<bool>("killsServer");
        QTest::newRow("the network fails") << false;
        QTest::newRow("the server is killed") << true;
    }
    void aPruneThatLosesItsConnectionIsUndone() {
        QFETCH(bool, killsServer);
        SshHost host;
        host.install();
        std::vector<int> epochs(300);
        std::iota(epochs.begin(), epochs.end(), 1);
        writeSaves(host.local("run"), numbered("epoch_#.pt", epochs));
        letAge(host.local("run"));
        const std::string before = namesIn(host.local("run"));
        {
            const std::jthread saboteur([&](const std::stop_token& stop) {
                while (!stop.stop_requested() && exists(host.local("run/epoch_1.pt")))
                    std::this_thread::yield();
                host.relay.mode = Relay::Mode::Cut;
                if (killsServer)
                    ::kill(host.processId(), SIGKILL);
            });
            const Outcome outcome = runCairn({"prune", host.remote("run"), "--keep-last", "1", "--apply"});
            QVERIFY(outcome.code == 0 || contains(outcome.errors, "undo"));
        }
        QTRY_VERIFY_WITH_TIMEOUT(!isRunning(host.processId()), 60'000);
        host.relay.reset();
        runCairn({"undo", host.remote("run")});
        COMPARE_TEXT(namesIn(host.local("run")), before);
        VERIFY_DONE({"check", host.local("run")});
    }
};

QTEST_GUILESS_MAIN(SshTest)
#include "tst_ssh.moc"
