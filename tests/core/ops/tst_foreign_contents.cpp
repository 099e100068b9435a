// What a user has put into a checkpoint's folder keeps it from a prune.

#include "core/storage/path.h"
#include "tests/support/assertions.h"
#include "tests/support/saves.h"

using namespace cairn;
using namespace cairn::test;

class ForeignContentsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aFolderWithMoreThanItsSaveIsKept_data() {
        QTest::addColumn<QStringList>("added");
        QTest::addColumn<QString>("removed");
        QTest::newRow("nothing") << QStringList() << "checkpoint-1 checkpoint-2";
        QTest::newRow("a Flax run") << QStringList{"1/ft/checkpoint_7"} << "checkpoint-2";
        QTest::newRow("a manager's run in each")
            << QStringList{"1/ft/ckpt-3.index", "2/ft/ckpt-3.index", "3/ft/ckpt-3.index"} << "";
        QTest::newRow("HDF5") << QStringList{"1/tf_model.h5"} << "checkpoint-2";
        QTest::newRow("LiteRT") << QStringList{"2/model.tflite"} << "checkpoint-1";
        QTest::newRow("an export in two") << QStringList{"1/model.gguf", "3/model.gguf"} << "checkpoint-2";
        QTest::newRow("a quantization of its own in each")
            << QStringList{"1/Q4_0.gguf", "2/Q5_0.gguf", "3/Q8_0.gguf"} << "";
    }
    void aFolderWithMoreThanItsSaveIsKept() {
        QFETCH(QStringList, added);
        QFETCH(QString, removed);
        const Scratch scratch;
        for (const std::string step : {"1", "2", "3"}) {
            const std::string save = scratch.copy(sample("huggingface/checkpoint-150"), "checkpoint-" + step);
            writeFile(save + "/trainer_state.json", "{\"global_step\": " + step + '}');
        }
        for (const QString& path : added) {
            const std::string name = path.toStdString();
            const char* source =
                name.ends_with(".h5") ? "formats/keras/nested.h5" : "quantized/converted/gguf/gpt2.gguf";
            scratch.write("checkpoint-" + name, readFile(fixture(source)));
        }
        letAge(scratch.path());
        COMPARE_TEXT(removedBy(scratch.path(), {.keepLast = 1}), removed.toStdString());
    }
};

QTEST_GUILESS_MAIN(ForeignContentsTest)
#include "tst_foreign_contents.moc"
