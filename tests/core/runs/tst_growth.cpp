// Large inputs are read no further than the answer needs, and give the same answer.

#include "core/frameworks/registry.h"
#include "core/ops/check/check.h"
#include "core/ops/compare/compare.h"
#include "core/runs/contents/property.h"
#include "core/runs/scan/scan.h"
#include "tests/support/assertions.h"
#include "tests/support/file_spy.h"
#include "tests/support/torch_writer.h"

#include <fmt/format.h>

#include <atomic>

using namespace cairn;
using namespace cairn::test;

namespace {

RunPtr runAt(const std::string& path) {
    return scan(path, allFrameworks(), {}, {}).runs.at(0);
}

/// `filler` goes into each row, and the last step has as many evaluations as `sets`.
void writeTrainerSave(const std::string& folder, int step, const std::string& filler, int sets) {
    std::string rows;
    for (int n = 1; n <= step; ++n)
        rows += fmt::format("    {{\n      \"loss\": {},{}\n      \"step\": {}\n    }},\n", 1.0 / n, filler, n);
    for (int set = 0; set < sets; ++set)
        rows +=
            fmt::format("{{\"eval_{}_loss\": {}, \"step\": {}}}{}", set, step + set, step, set + 1 < sets ? ",\n" : "");
    const std::string save = fmt::format("{}/checkpoint-{}/", folder, step);
    writeFile(save + "model.safetensors", readFile(sample("huggingface/checkpoint-550/model.safetensors")));
    writeFile(
        save + "trainer_state.json",
        fmt::format("{{\"epoch\": 2.5, \"global_step\": {}, \"log_history\": [{}], \"max_steps\": 9}}", step, rows));
}

void writeDump(const std::string& path, const std::vector<float>& values) {
    writeFile(path, "");
    removePath(path);
    TorchFile file;
    file.write(path, file.tensor(values));
}

} // namespace

class GrowthTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aTrainersStateGivesEveryScoreOfItsStep_data() {
        QTest::addColumn<QString>("filler");
        QTest::addColumn<int>("sets");
        QTest::newRow("plain") << "" << 1;
        QTest::newRow("many sets") << "" << 200;
        QTest::newRow("rows within a text") << "\"note\": \"}, {}, {\\\"step\\\": 1}, {\"," << 2;
        QTest::newRow("rows within a row") << "\"table\": [{\"step\": 1}, {\"step\": 2}, {\"step\": 3}]," << 2;
    }
    void aTrainersStateGivesEveryScoreOfItsStep() {
        QFETCH(QString, filler);
        QFETCH(int, sets);
        const Scratch scratch;
        for (int step = 2000; step < 2010; ++step)
            writeTrainerSave(scratch.path(), step, filler.toStdString(), sets);
        const RunPtr run = runAt(scratch.path());
        QCOMPARE(run->checkpoints.size(), 10U);
        for (const Checkpoint& row : run->checkpoints) {
            const auto step = static_cast<double>(row.step.value());
            QCOMPARE(row.epoch, 2.5);
            QCOMPARE(row.score("loss"), 1 / step);
            QCOMPARE(row.score("eval_0_loss"), step);
            QCOMPARE(std::ssize(row.metrics), sets + 1);
        }
        QCOMPARE(run->history->find("loss")->size(), 2009U);
    }

    void theHistoryIsReadOnceAndACheckReadsItAll() {
        const Scratch scratch;
        for (int step = 9000; step < 9010; ++step)
            writeTrainerSave(scratch.path(), step, "", 1);
        const std::string state = scratch.path("checkpoint-9000/trainer_state.json");
        editFile(state, [](std::string& text) { text.replace(text.size() / 2, 100, 100, '\0'); });
        std::atomic<std::size_t> bytes = 0;
        const FileSpy spy([&](const Access& access) {
            bytes += access.bytes;
            return 0;
        });
        const RunPtr run = runAt(scratch.path());
        QVERIFY(bytes < 2 * readFile(state).size());
        COMPARE_TEXT(checkCheckpoint(run->checkpoints.at(0), {}).findings.at(0).path, state);
        QVERIFY(checkCheckpoint(run->checkpoints.at(1), {}).isSound());
    }

    void aDataSetIsSampledAndCheckpointsOfAnySuffixAreFound() {
        const Scratch scratch;
        TorchFile file;
        file.write(scratch.path("saved"), dict({{"weight", file.tensor({1, 2})}}));
        for (int i = 0; i < 600; ++i) {
            scratch.write(fmt::format("run/{}.dcm", i), std::string(200, i % 2 == 0 ? '\0' : '~'));
            scratch.write(fmt::format("run/{}.net", i), readFile(scratch.path("saved")));
        }
        scratch.write("run/best_model.dcm", readFile(scratch.path("saved")));
        std::atomic<int> opened = 0;
        const FileSpy spy([&](const Access& access) {
            opened += access.path.ends_with(".dcm") ? 1 : 0;
            return 0;
        });
        QCOMPARE(runAt(scratch.path("run"))->checkpoints.size(), 601U);
        QVERIFY(opened < 50);
    }

    void aYamlOfMillionsOfValuesIsRefusedUnparsed() {
        // The list is never closed, which only a parser would notice.
        std::string text = "a: [";
        for (int i = 0; i < 600'000; ++i)
            text += "1,";
        VERIFY_REFUSED(parseYaml(text), ErrorCode::Limit, "500,000");
    }

    void thousandsOfDumpsPairAcrossBatches() {
        const Scratch scratch;
        writeDump(scratch.path("one.pt"), {1, 2});
        const std::string usual = readFile(scratch.path("one.pt"));
        for (int i = 0; i < 2049; ++i) {
            scratch.write(fmt::format("a/weights/fc{}.weight.pt", i), usual);
            scratch.write(fmt::format("b/weights/fc{}.weight.pt", i + 1), usual);
        }
        for (const char* side : {"a", "b"})
            scratch.write(std::string(side) + "/x_tensor/fc1_x_0.pt", usual);
        writeDump(scratch.path("b/weights/fc5.weight.pt"), {1, 3});
        writeDump(scratch.path("b/weights/fc2000.weight.pt"), {1, 9});
        writeDump(scratch.path("b/weights/fc1500.weight.pt"), {1, 2, 3});
        const Comparison found =
            compare(findSubject(scratch.path("a"), {}), findSubject(scratch.path("b"), {}), {}, {});
        std::string names;
        for (const TensorComparison& row : std::span(found.tensors).first(5))
            names += row.name.substr(std::string_view("weights/").size()) + ' ';
        COMPARE_TEXT(names, "fc2000.weight fc5.weight fc1500.weight fc0.weight fc2049.weight ");
        QCOMPARE(found.count(Agreement::Same), 2046U);
        COMPARE_TEXT(found.tensors[2].remark(), "2 → 3");
        QVERIFY(found.tensors.front().a && !found.tensors.back().a);
    }
};

QTEST_GUILESS_MAIN(GrowthTest)
#include "tst_growth.moc"
