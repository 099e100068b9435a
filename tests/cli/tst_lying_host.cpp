// What a host sends is untrusted. CAIRN_LIES sets how many spoiled conversations each command has.

#include "core/storage/file_system.h"
#include "core/storage/path.h"
#include "tests/support/assertions.h"
#include "tests/support/program.h"

#include <fmt/format.h>

using namespace cairn;
using namespace cairn::test;

namespace {

/// The arguments that Cairn adds for ssh fall into the comment.
void useLiar(const std::string& arguments) {
    const std::string liar = QCoreApplication::applicationDirPath().toStdString() + "/lying_host";
    qputenv("CAIRN_SSH_COMMAND",
            QByteArray::fromStdString("exec " + liar + ' ' + cairnProgram() + ' ' + arguments + " #"));
}

} // namespace

class LyingHostTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aHostNeverChoosesALocalPath_data() {
        QTest::addColumn<QString>("lie");
        QTest::newRow("a file above the output") << "/hub/config.json /hub/../../config.json";
        QTest::newRow("a file beside the output") << "/hub/config.json /profile";
        QTest::newRow("a hidden file") << "/hub/config.json /hub/.git/config";
    }
    void aHostNeverChoosesALocalPath() {
        QFETCH(QString, lie);
        const Scratch scratch;
        makeFolder(scratch.path("a"));
        const std::vector<std::string> words{
            "export", "ssh://host" + sample("huggingface"), "--format", "hub", "-o", scratch.path("a/hub")};
        useLiar("0 " + lie.toStdString());
        QCOMPARE(runCairn(words).code, 2);
        COMPARE_TEXT(namesIn(scratch.path()) + namesIn(scratch.path("a")), "a");
        useLiar("0 nothing nothing");
        QCOMPARE(runCairn(words).code, 0);
    }

    void aSharedDiskIsKnownUnderAnotherDeviceNumber() {
        const Scratch scratch;
        const std::string path = scratch.copy(sample("huggingface/checkpoint-550/model.safetensors"), "m.safetensors");
        const std::string before = describeTree(scratch.path());
        const FileId id = fileInfo(path, {}).id;
        useLiar(fmt::format("0 ,{0},{2}] ,{1},{2}]", id.device, id.device + 1, id.inode));
        QCOMPARE(runCairn({"export", "ssh://host" + path, "--dtype", "bf16", "-o", path, "--force"}).code, 2);
        QCOMPARE(runCairn({"export", path, "--dtype", "bf16", "-o", "ssh://host" + path, "--force"}).code, 2);
        COMPARE_TEXT(describeTree(scratch.path()), before);
    }

    void spoiledAnswersNeverCrashOrWriteElsewhere_data() {
        QTest::addColumn<QString>("command");
        for (const char* command :
             {"ls @lightning @dumps", "runs @sweep", "best @lightning", "show @huggingface --all",
              "show @lightning --json", "tensors @mindspore --stats", "check @sweep", "diff @lightning @lightning",
              "quant @dumps", "prune @sweep --keep-last 1", "rm @mindspore", "repair @lightning",
              "export @huggingface --format hub -o out", "export @lightning -o out.npz"})
            QTest::newRow(command) << command;
    }
    void spoiledAnswersNeverCrashOrWriteElsewhere() {
        QFETCH(QString, command);
        const Scratch host;
        std::vector<std::string> words;
        for (const QString& word : command.split(' ')) {
            const std::string name = word.mid(1).toStdString();
            if (word.startsWith('@') && !contains(namesIn(host.path()), name))
                letAge(host.copy(sample(name), name));
            words.push_back(word.startsWith('@') ? "ssh://host" + host.path(name) : word.toStdString());
        }
        for (int seed = 0; seed < std::max(qEnvironmentVariableIntValue("CAIRN_LIES"), 10); ++seed) {
            const Scratch scratch;
            makeFolder(scratch.path("a/b"));
            useLiar(std::to_string(seed));
            const Outcome outcome = runCairn(words, scratch.path("a/b"));
            const std::string report = "seed " + std::to_string(seed) + ": " + outcome.errors;
            QVERIFY2(outcome.code >= 0 && outcome.code <= 2 && !contains(outcome.errors, "Sanitizer"), report.c_str());
            QVERIFY2(!contains(outcome.output + outcome.errors, "\x1b"), report.c_str());
            COMPARE_TEXT(namesIn(scratch.path()) + namesIn(scratch.path("a")), "ab");
            QVERIFY(isOneOf(namesIn(scratch.path("a/b")), {"", "out", "out.npz"}));
        }
    }
};

QTEST_GUILESS_MAIN(LyingHostTest)
#include "tst_lying_host.moc"
