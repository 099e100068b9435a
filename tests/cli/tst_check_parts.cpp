// A check that is split over the tasks of a job array, and joined again.

#include "tests/support/assertions.h"
#include "tests/support/program.h"

#include <QJsonArray>

using namespace cairn;
using namespace cairn::test;

namespace {

using Words = std::vector<std::string>;

Words writeParts(const Scratch& scratch, const std::string& folder, int count) {
    Words files;
    for (int i = 0; i < count; ++i) {
        const std::string part = std::to_string(i) + '/' + std::to_string(count);
        files.push_back(scratch.write("part-" + replaced(part, "/", "-of-") + ".json",
                                      runCairn({"check", folder, "--part", part, "--json"}).output));
    }
    return files;
}

Outcome merge(Words files) {
    files.insert(files.begin(), {"check", "--json", "--merge"});
    return runCairn(files);
}

} // namespace

class CheckPartsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void thePartsJoinToTheWholeCheck() {
        const Scratch scratch;
        scratch.copy(sample("sweep"), "runs/sweep");
        scratch.copy(sample("dumps"), "runs/dumps");
        scratch.copy(sample("huggingface"), "runs/huggingface");
        editFile(scratch.path("runs/huggingface/checkpoint-600/model.safetensors"),
                 [](std::string& bytes) { bytes.resize(bytes.size() - 8); });
        letAge(scratch.path("runs"));
        const Outcome whole = runCairn({"check", scratch.path("runs"), "--json"});
        QCOMPARE(whole.code, 1);
        for (const int count : {1, 3, 7}) {
            Words files = writeParts(scratch, scratch.path("runs"), count);
            std::ranges::reverse(files);
            const Outcome joined = merge(files);
            COMPARE_TEXT(joined.output, whole.output);
            QCOMPARE(joined.code, 1);
        }
    }

    void partsThatAreNotOneWholeAreRefused() {
        const Scratch scratch;
        const Words parts = writeParts(scratch, sample("sweep"), 3);
        QVERIFY(merge(parts).code < 2);
        const Words others = writeParts(scratch, sample("lightning"), 2);
        const std::string cut = scratch.write("cut.json", readFile(parts[2]).substr(0, 200));
        for (const Words& files : std::vector<Words>{{parts[0], parts[1]},
                                                     {parts[0], parts[1], parts[1]},
                                                     {parts[0], parts[1], cut},
                                                     {parts[0], parts[1], parts[2], others[0]},
                                                     {scratch.write("empty.json", "")}})
            QCOMPARE(merge(files).code, 2);
        scratch.write("mixed.json", runCairn({"check", sample("lightning"), "--part", "2/3", "--json"}).output);
        QCOMPARE(merge({parts[0], parts[1], scratch.path("mixed.json")}).code, 2);
        for (const char* part : {"3/3", "-1/3", "0/0", "1", "a/b"})
            QCOMPARE(runCairn({"check", sample("sweep"), "--part", part}).code, 2);
    }

    void partsAsPeopleSaveThemAreRead() {
        const Scratch scratch;
        const Words parts = writeParts(scratch, sample("lightning"), 2);
        const Outcome clean = merge(parts);
        editFile(parts[0], [](std::string& text) { text = "\xef\xbb\xbf" + text + "\r\n\r\n"; });
        COMPARE_TEXT(merge(parts).output, clean.output);
    }
};

QTEST_GUILESS_MAIN(CheckPartsTest)
#include "tst_check_parts.moc"
