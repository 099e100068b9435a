#include "core/storage/file_system.h"
#include "tests/support/assertions.h"
#include "tests/support/program.h"
#include "tests/support/torch_writer.h"

using namespace cairn;
using namespace cairn::test;

namespace {

/// Three tensors of 12 bytes, so that a limit of 12, 24 or 36 gives three shards, two or one file.
void writeModel(const Scratch& scratch) {
    TorchFile file;
    file.write(scratch.path("in.pt"),
               dict({{"a", file.tensor({1, 2, 3})}, {"b", file.tensor({4, 5, 6})}, {"c", file.tensor({7, 8, 9})}}));
}

int exportTo(const Scratch& scratch, const std::string& output, int limit, const std::string& flag = "--all") {
    return runCairn({"export", "in.pt", "-o", output, "--max-shard-size", std::to_string(limit), flag}, scratch.path())
        .code;
}

} // namespace

class ReplacingShardsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void forceLeavesOneModel_data() {
        QTest::addColumn<int>("before");
        QTest::addColumn<int>("after");
        for (const auto& [before, after] : {std::pair{12, 24}, {24, 12}, {12, 36}, {36, 12}})
            QTest::addRow("%d then %d", before, after) << before << after;
    }
    void forceLeavesOneModel() {
        QFETCH(int, before);
        QFETCH(int, after);
        const Scratch scratch;
        writeModel(scratch);
        for (const char* folder : {"out/", "fresh/"}) {
            for (const char* name : {"model.fp16-00001-of-00002.safetensors", "ema-00001-of-00002.safetensors"})
                scratch.write(std::string(folder) + name, "another model's");
        }
        QCOMPARE(exportTo(scratch, "out/", before), 0);
        const std::string old = describeTree(scratch.path());
        QCOMPARE(exportTo(scratch, "out/", after), 2);
        COMPARE_TEXT(describeTree(scratch.path()), old);
        QCOMPARE(exportTo(scratch, "out/", after, "--force"), 0);
        QCOMPARE(exportTo(scratch, "fresh/", after), 0);
        COMPARE_TEXT(namesIn(scratch.path("out")), namesIn(scratch.path("fresh")));
        VERIFY_CONTAINS(namesIn(scratch.path("out")), "model.fp16-00001");
        VERIFY_CONTAINS(namesIn(scratch.path("out")), "ema-00001");
    }

    void anInputIsNeverRemoved() {
        const Scratch scratch;
        writeModel(scratch);
        const std::string original = describeTree(scratch.path());
        QCOMPARE(exportTo(scratch, "in.pt", 12, "--force"), 2);
        COMPARE_TEXT(describeTree(scratch.path()), original);
    }

    void oneShardReplacesOnlyItself() {
        const Scratch scratch;
        writeModel(scratch);
        QCOMPARE(exportTo(scratch, "out/", 12), 0);
        QCOMPARE(exportTo(scratch, "out/model-00001-of-00003.safetensors", 36, "--force"), 0);
        QCOMPARE(listNames(scratch.path("out"), {}).size(), 4U);
    }
};

QTEST_GUILESS_MAIN(ReplacingShardsTest)
#include "tst_replacing_shards.moc"
