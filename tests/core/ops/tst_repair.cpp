#include "core/document/document.h"
#include "core/document/tensor_reader.h"
#include "core/formats/read_document.h"
#include "core/frameworks/lightning/best_k_file.h"
#include "core/frameworks/lightning/lightning_state.h"
#include "core/frameworks/registry.h"
#include "core/ops/check/check.h"
#include "core/ops/repair/repair.h"
#include "core/runs/scan/scan.h"
#include "core/storage/path.h"
#include "tests/support/assertions.h"

using namespace cairn;
using namespace cairn::test;

namespace {

const std::string folder = "/lightning_logs/version_0/checkpoints";

void repair(const std::string& path) {
    const RepairPlan plan = planRepair(path, {});
    QVERIFY(plan.warnings.empty() && !plan.repairs.empty());
    carryOut(plan.transaction, {});
    QVERIFY(planRepair(path, {}).repairs.empty());
}

} // namespace

class RepairTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void recordsNameWhatIsThereWhereItIs() {
        const Scratch scratch;
        const std::string home = canonicalPath(scratch.copy(sample("lightning"), "it's \"moved\": here") + folder, {});
        removePath(home + "/epoch=9-val_loss=0.29.ckpt");
        repair(scratch.path());

        const std::vector paths{home + "/epoch=10-val_loss=0.31.ckpt", home + "/epoch=11-val_loss=0.36.ckpt"};
        const BestKScores scores = readBestKFile(home + "/best_k_models.yaml", {});
        QCOMPARE(scores.size(), 2U);
        QCOMPARE((std::vector{scores[0].first, scores[1].first}), paths);
        SourceCache cache(localOnly);
        const DocumentPtr last = readDocument(home + "/last.ckpt", cache);
        const Value state = last->root["callbacks"].entries().back().value;
        const auto record = readEmbeddedRecord(last->root, cache);
        QCOMPARE(record.size(), 2U);
        QCOMPARE((std::vector{record[0].path, record[1].path}), paths);
        COMPARE_TEXT(state["dirpath"].string(), home);
        COMPARE_TEXT(state["best_model_path"].string(), paths[0]);
        COMPARE_TEXT(state["kth_best_model_path"].string(), paths[1]);
        QCOMPARE(readScalar(state["best_model_score"], cache), record[0].score);
        QCOMPARE(readScalar(state["kth_value"], cache), record[1].score);
    }

    void everyReleaseReadsTheSameAfterwards() {
        const Scratch scratch;
        for (const FolderEntry& entry : listFolder(fixture("runs"), {}).entries) {
            if (entry.name.starts_with("lightning-") && entry.type == FileType::Folder)
                scratch.copy(fixture("runs/" + entry.name), entry.name);
        }
        const ScanResult before = scan(scratch.path(), allFrameworks(), {}, {});
        repair(scratch.path());
        const ScanResult after = scan(scratch.path(), allFrameworks(), {}, {});
        QVERIFY(before.runs.size() > 20);
        for (std::size_t i = 0; i < before.runs.size(); ++i) {
            for (const Checkpoint& old : before.runs[i]->checkpoints) {
                const Checkpoint& now = *after.runs.at(i)->find(old.path);
                const std::string& monitor = before.runs[i]->monitor;
                QVERIFY2(now.step == old.step && now.epoch == old.epoch && now.resumable == old.resumable,
                         old.path.c_str());
                QCOMPARE(now.score(monitor).value_or(-1), old.score(monitor).value_or(-1));
                QVERIFY(checkCheckpoint(now, {}).isSound());
            }
        }
    }

    void linksBecomeRelativeAndWhole() {
        const Scratch scratch;
        const std::string home = scratch.copy(fixture("runs/lightning-last-link"), "run") + folder;
        removePath(home + "/last.ckpt");
        makeLink("/gone/checkpoints/epoch=4-val_loss=0.45.ckpt", home + "/last.ckpt");
        makeLink("deleted.ckpt", home + "/best.ckpt");
        makeLink(home + "/epoch=2-val_loss=0.23.ckpt", home + "/pinned.ckpt");
        makeLink("/gone/checkpoints/epoch=2-val_loss=0.23.ckpt", home + "/../deployed.ckpt");
        repair(scratch.path());
        COMPARE_TEXT(linkTarget(home + "/../deployed.ckpt").value(), "checkpoints/epoch=2-val_loss=0.23.ckpt");
        COMPARE_TEXT(linkTarget(home + "/last.ckpt").value(), "epoch=4-val_loss=0.45.ckpt");
        COMPARE_TEXT(linkTarget(home + "/best.ckpt").value(), "epoch=2-val_loss=0.23.ckpt");
        COMPARE_TEXT(linkTarget(home + "/pinned.ckpt").value(), "epoch=2-val_loss=0.23.ckpt");
        QCOMPARE(readBestKFile(home + "/best_k_models.yaml", {}).size(), 2U);

        makeLink("unknown.ckpt", home + "/other.ckpt");
        VERIFY_CONTAINS(planRepair(scratch.path(), {}).warnings.at(0), "other.ckpt");
    }
};

QTEST_APPLESS_MAIN(RepairTest)
#include "tst_repair.moc"
