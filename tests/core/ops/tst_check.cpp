#include "core/frameworks/registry.h"
#include "core/ops/check/check.h"
#include "core/ops/choose/choose.h"
#include "core/runs/scan/scan.h"
#include "core/storage/path.h"
#include "tests/support/assertions.h"
#include "tests/support/torch_writer.h"

#include <cmath>

using namespace cairn;
using namespace cairn::test;

namespace {

RunCheck checkRun(const std::string& path) {
    return checkRuns(scan(path, allFrameworks(), {}, {}).runs, {}).at(0);
}

/// One "file|tensor|kind|message" line for each finding.
std::string findingsOf(const std::string& path) {
    std::string lines;
    for (const RunCheck& check : checkRuns(scan(path, allFrameworks(), {}, {}).runs, {})) {
        for (const Verdict& verdict : check.verdicts) {
            for (const Finding& finding : verdict.findings)
                lines += std::string(fileName(finding.path)) + "|" + finding.tensor + "|" +
                         std::string(nameOf(finding.kind)) + "|" + finding.message + "\n";
        }
    }
    return lines;
}

} // namespace

class CheckTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    /// Several hold `kth_value = inf` or a NaN score, and stage 3 holds shape-[0] placeholders.
    void whatTheFrameworksWroteIsSound() {
        QVERIFY(scan(fixture("runs"), allFrameworks(), {}, {}).runs.size() > 30);
        COMPARE_TEXT(findingsOf(fixture("runs")), "");
    }

    void aFlippedBitNamesItsTensor() {
        const Scratch scratch;
        writeTraining(scratch.path("a.pt"), {.epoch = 1});
        COMPARE_TEXT(findingsOf(scratch.path()), "");
        flipWeightBit(scratch.path("a.pt"));
        COMPARE_TEXT(findingsOf(scratch.path()), "a.pt|model.fc.weight|checksum|its data fails its CRC checksum\n");
    }

    void zeroChecksumsMeanNone() {
        const Scratch scratch;
        writeTraining(scratch.path("a.pt"), {.epoch = 1});
        editFile(scratch.path("a.pt"), [](std::string& bytes) {
            for (const auto& [signature, offset] : {std::pair{"PK\1\2", 16}, {"PK\3\4", 14}}) {
                for (auto at = bytes.find(signature); at != std::string::npos; at = bytes.find(signature, at + 1))
                    bytes.replace(at + offset, 4, 4, '\0');
            }
        });
        const RunCheck check = checkRun(scratch.path());
        QVERIFY(check.isSound());
        VERIFY_CONTAINS(check.remarks().at(0), "no checksums");
    }

    void truncationSaysWhatSurvives() {
        const Scratch scratch;
        const std::string path = scratch.copy(sample("huggingface/checkpoint-150/model.safetensors"), "m.safetensors");
        editFile(path, [](std::string& bytes) { bytes.resize(bytes.size() - 4); });
        const std::string findings = findingsOf(path);
        VERIFY_CONTAINS(findings, "m.safetensors||truncated|");
        VERIFY_CONTAINS(findings, "survive");
        VERIFY_CONTAINS(findings, "|transformer.wte.weight|truncated|its data is lost");
        QCOMPARE(std::ranges::count(findings, '\n'), 2);
    }

    void aMissingPieceIsNamed_data() {
        QTest::addColumn<QString>("run");
        QTest::addColumn<QString>("piece");
        QTest::newRow("shard") << "huggingface-sharded-safetensors"
                               << "model/model-00002-of-00003.safetensors";
        QTest::newRow("bin shard") << "huggingface-sharded-bin"
                                   << "model/pytorch_model-00003-of-00003.bin";
        QTest::newRow("chunk") << "distributed"
                               << "step-10/__1_0.distcp";
        QTest::newRow("metadata") << "distributed"
                                  << "step-10/.metadata";
        QTest::newRow("rank") << "deepspeed-zero3"
                              << "global_step10/zero_pp_rank_1_mp_rank_00_optim_states.pt";
    }
    void aMissingPieceIsNamed() {
        QFETCH(QString, run);
        QFETCH(QString, piece);
        const Scratch scratch;
        const std::string folder = scratch.copy(fixture("runs/" + run.toStdString()), "run");
        const std::string path = joinPath(folder, piece.toStdString());
        removePath(path);
        const std::string findings = findingsOf(folder);
        VERIFY_CONTAINS(findings, "|missing|");
        VERIFY_CONTAINS(findings, path.ends_with(".pt") ? "rank 1" : fileName(path));
        const RunCheck check = checkRun(folder);
        COMPARE_TEXT(nameOf(check.run->find(parentPath(path))->status()), "incomplete");
        QVERIFY(check.resumeFrom != parentPath(path));
    }

    void standInsAreNamedForWhatTheyAre() {
        const Scratch scratch;
        scratch.copy(sample("huggingface"), "run");
        makeFolder(scratch.path("run/checkpoint-700"));
        makeLink("gone.ckpt", scratch.path("last.ckpt"));
        scratch.write("lfs.pt", "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1234\n");
        scratch.write("page.pt", "<!DOCTYPE html><html><body>Sign in</body></html>");
        const std::string findings = findingsOf(scratch.path());
        for (const char* part : {"checkpoint-700||empty|", "last.ckpt||dangling", "Git LFS", "web page"})
            VERIFY_CONTAINS(findings, part);
        COMPARE_TEXT(fileName(checkRun(scratch.path("run")).resumeFrom), "checkpoint-600");
    }

    void ungatheredWeightsAreFound() {
        const Scratch scratch;
        TorchFile file;
        file.write(scratch.path("pytorch_model.bin"),
                   dict({{"a.weight", file.tensor({})}, {"a.bias", file.tensor({})}, {"b.weight", file.tensor({})}}));
        VERIFY_CONTAINS(findingsOf(scratch.path()), "|ungathered|");
    }

    void theFirstBadSlotIsNamedAfterItsParameter() {
        const Scratch scratch;
        writeTraining(scratch.path("e1.pt"), {.epoch = 1});
        writeTraining(scratch.path("e2.pt"), {.epoch = 2, .biasAverage = INFINITY});
        writeTraining(scratch.path("e3.pt"), {.epoch = 3, .bias = NAN, .biasAverage = NAN});
        VERIFY_CONTAINS(findingsOf(scratch.path()), "e2.pt|optimizer.state.1.exp_avg|");
        VERIFY_CONTAINS(findingsOf(scratch.path()), "1 Inf among 1 value, in the optimizer state of model.fc.bias");
        const RunCheck check = checkRun(scratch.path());
        COMPARE_TEXT(fileName(check.divergence.value().path), "e2.pt");
        VERIFY_CONTAINS(check.divergence->message, "It starts in optimizer.state.1.exp_avg");
        COMPARE_TEXT(fileName(check.resumeFrom), "e1.pt");
    }

    void manyBadTensorsHaveNoKnownOrigin() {
        const RunCheck check = checkRun(sample("sweep/lr0.25-width6"));
        COMPARE_TEXT(fileName(check.divergence.value().path), "epoch=3-val_loss=nan.ckpt");
        VERIFY_CONTAINS(check.divergence->message, "origin is unknown");
        COMPARE_TEXT(fileName(check.resumeFrom), "epoch=2-val_loss=2.84.ckpt");
    }

    void refusedClassesAreListedAndCommandsAreFaults() {
        const Scratch scratch;
        TorchFile file;
        const std::string weights = dict({{"w", file.tensor({1})}});
        file.write(scratch.path("class.pt"), dict({{"model", weights}, {"args", "cmy_project\nConfig\n)R"}}));
        const RunCheck check = checkRun(scratch.path("class.pt"));
        QVERIFY(check.isSound());
        QCOMPARE(check.verdicts.at(0).refusedClasses, std::vector<std::string>{"my_project.Config"});

        file.write(scratch.path("command.pt"),
                   dict({{"model", weights}, {"x", "cposix\nsystem\n" + tuple({text("true")}) + "R"}}));
        VERIFY_CONTAINS(findingsOf(scratch.path("command.pt")), "|unsafe|");
    }

    void resumingPassesOverDamageThatOnlyAFullReadShows() {
        const Scratch scratch;
        writeTraining(scratch.path("e1.pt"), {.epoch = 1});
        writeTraining(scratch.path("e2.pt"), {.epoch = 2});
        flipWeightBit(scratch.path("e2.pt"));
        COMPARE_TEXT(
            chooseResumable(scan(scratch.path(), allFrameworks(), {}, {}).runs, scratch.path(), {}).checkpoint->name,
            "e1.pt");
        COMPARE_TEXT(checkRun(fixture("runs/lightning-weights-only")).resumeFrom, "");
    }
};

QTEST_APPLESS_MAIN(CheckTest)
#include "tst_check.moc"
