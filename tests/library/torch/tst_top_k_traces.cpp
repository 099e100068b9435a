#include "tests/library/torch/network.h"

#include "core/storage/path.h"
#include "tests/support/assertions.h"

#include <QDir>
#include <QJsonArray>
#include <QJsonDocument>

using namespace cairn;
using namespace cairn::test;

/// Replays what Lightning 1.0's `ModelCheckpoint` did: straight through, and with a restart before each validation.
class TopKTracesTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void initTestCase() {
        if (shared("cases/top_k_traces.json").empty())
            QSKIP("the traces are absent");
    }

    void replay_data() {
        QTest::addColumn<QJsonObject>("trace");
        QTest::addColumn<bool>("restarts");
        const QJsonArray traces =
            QJsonDocument::fromJson(QByteArray::fromStdString(readFile(shared("cases/top_k_traces.json")))).array();
        QVERIFY(!traces.isEmpty());
        for (int i = 0; i < 2 * traces.size(); ++i)
            QTest::addRow("%d%s", i / 2, i % 2 == 0 ? "" : " restarted") << traces[i / 2].toObject() << (i % 2 == 1);
    }

    void replay() {
        QFETCH(QJsonObject, trace);
        QFETCH(bool, restarts);
        const Scratch scratch;
        const QJsonValue config = trace.value("config");
        const auto text = [&](const char* key) { return config[key].toString().toStdString(); };
        const train::TopKOptions options{
            .folder = scratch.path(),
            .filename = text("filename"),
            .monitor = text("monitor"),
            .mode = text("mode"),
            .saveTopK = config["save_top_k"].isNull() ? std::nullopt : std::optional(config["save_top_k"].toInt()),
            .period = config["period"].toInt(),
            .saveLast = config["save_last"].toBool(),
            .prefix = text("prefix"),
            .rank = 0};
        Network network;
        std::optional<train::TopKSaver> saver;
        for (const QJsonValue validation : trace["validations"].toArray()) {
            if (restarts || !saver)
                saver.emplace(train::State{network}, options);
            train::Metrics metrics;
            for (const QString& name : validation["metrics"].toObject().keys())
                metrics[name.toStdString()] = numberOf(validation["metrics"][name]);
            saver->onValidationEnd({validation["epoch"].toInt(), validation["step"].toInt()}, metrics);

            QStringList files = QDir(QString::fromStdString(scratch.path())).entryList(QDir::Files | QDir::Hidden);
            files.removeAll("best_k_models.yaml");
            files.sort();
            QCOMPARE(files, validation["files"].toVariant().toStringList());
            COMPARE_TEXT(fileName(saver->bestPath()), validation["best"].toString().toStdString());
        }
    }
};

QTEST_APPLESS_MAIN(TopKTracesTest)
#include "tst_top_k_traces.moc"
