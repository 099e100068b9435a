#include "core/analysis/statistics.h"
#include "core/analysis/value_reader.h"
#include "core/document/tensor_reader.h"
#include "core/formats/pickle/pickle_safety.h"
#include "core/formats/read_document.h"
#include "core/ops/check/check.h"
#include "core/runs/scan/claim.h"
#include "core/storage/path.h"
#include "tests/support/assertions.h"
#include "tests/support/file_spy.h"
#include "tests/support/torch_writer.h"

#include <QJsonArray>

#include <array>
#include <atomic>
#include <cmath>
#include <map>

using namespace cairn;
using namespace cairn::test;

namespace {

void addRows(const std::string& folder, const std::string& prefix) {
    const QJsonObject files = readJson(folder + "/expected.json");
    for (auto file = files.begin(); file != files.end(); ++file) {
        const std::string name = file.key().toStdString();
        QTest::newRow((prefix + name).c_str()) << QString::fromStdString(joinPath(folder, name)) << file->toObject();
    }
}

void addFixtureRows() {
    QTest::addColumn<QString>("path");
    QTest::addColumn<QJsonObject>("expected");
    for (const std::string folder :
         {"torch", "old_torch", "safetensors", "numpy", "onnx", "mindspore", "flax", "orbax", "nemo"})
        addRows(fixture("formats/" + folder), folder + "/");
}

/// `printed` is the relative error that writing the expected figures down has added.
void compareStatistics(const Statistics& actual, const QJsonObject& expected, double printed) {
    QCOMPARE(actual.nan, expected["nan"].toInteger());
    QCOMPARE(actual.inf, expected["inf"].toInteger());
    QCOMPARE(actual.zeros, expected["zeros"].toInteger(actual.zeros));
    QCOMPARE(actual.finite.has_value(), !expected["mean"].isNull());
    if (!actual.finite)
        return;
    const Statistics::Finite& finite = *actual.finite;
    for (const auto& [name, value] :
         {std::pair{"min", finite.min}, {"max", finite.max}, {"mean", finite.mean}, {"std", finite.std}}) {
        const double wanted = expected[name].toDouble();
        QVERIFY2(std::abs(value - wanted) <= 1e-6 * expected["std"].toDouble() + printed * std::abs(wanted),
                 qPrintable(QString("%1 is %2, not %3").arg(name).arg(value, 0, 'g', 17).arg(wanted, 0, 'g', 17)));
    }
}

void compareHead(const Tensor& tensor, const QJsonArray& head) {
    std::vector<double> values(static_cast<std::size_t>(head.size()));
    SourceCache cache(localOnly);
    ValueReader(tensor, cache).read(0, values);
    for (int i = 0; i < head.size(); ++i) {
        const double wanted = numberOf(head[i]);
        QVERIFY2(values[i] == wanted || std::abs(values[i] - wanted) <= 3e-7 * std::abs(wanted) ||
                     (std::isnan(values[i]) && std::isnan(wanted)),
                 qPrintable(QString("element %1 is %2, not %3").arg(i).arg(values[i]).arg(wanted)));
    }
}

void compareTensor(const Tensor& tensor, const QJsonObject& expected, double printed) {
    COMPARE_TEXT(info(tensor.dtype).name, expected["dtype"].toString().toStdString());
    QJsonArray shape;
    for (const std::int64_t size : tensor.shape)
        shape.append(static_cast<qint64>(size));
    // Nested tensors have no shape of their own.
    if (!expected["shape"].isNull())
        QCOMPARE(shape, expected["shape"].toArray());
    QCOMPARE(tensor.hasData(), !expected["stats"].isNull());
    if (tensor.hasData()) {
        compareStatistics(computeStatistics(tensor, {}), expected["stats"].toObject(), printed);
        compareHead(tensor, expected["head"].toArray());
    }
}

void compareDocument(const Document& document, const QJsonArray& expected, bool withTransient, double printed) {
    QVERIFY(!document.fault);
    std::map<QString, const Tensor*> actual;
    for (const NamedTensor& named : document.tensors) {
        if (withTransient || !named.isTransient)
            actual[QString::fromUtf8(named.name)] = named.tensor;
    }
    for (const QJsonValue tensor : expected) {
        const QString stored = tensor["name"].toString();
        const QString name = document.format == "mindir" ? stored.mid(stored.indexOf(':') + 1) : stored;
        QVERIFY2(actual.contains(name), qPrintable(name + " is missing"));
        compareTensor(*actual[name], tensor.toObject(), printed);
        QVERIFY2(!QTest::currentTestFailed(), qPrintable(name));
    }
    QCOMPARE(std::ssize(actual), expected.size());
}

} // namespace

class FormatsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void fixturesMatchTheirFramework_data() { addFixtureRows(); }
    void fixturesMatchTheirFramework() {
        QFETCH(QString, path);
        QFETCH(QJsonObject, expected);
        if (expected.contains("unsupported"))
            VERIFY_REFUSED(readDocument(path.toStdString(), {}), ErrorCode::Unsupported,
                           expected["unsupported"].toString().toStdString());
        else
            compareDocument(*readDocument(path.toStdString(), {}), expected["tensors"].toArray(), false, 1e-15);
    }

    void corpusMatchesItsRecord_data() {
        QTest::addColumn<QString>("path");
        QTest::addColumn<QJsonObject>("expected");
        if (shared("corpus").empty())
            QSKIP("the shared corpus is absent");
        addRows(shared("corpus"), "");
    }
    void corpusMatchesItsRecord() {
        QFETCH(QString, path);
        QFETCH(QJsonObject, expected);
        if (path.contains("strategy_rank"))
            VERIFY_REFUSED(readDocument(path.toStdString(), {}), ErrorCode::Unsupported, "strategy file");
        else if (path.contains("encrpty"))
            VERIFY_REFUSED(readDocument(path.toStdString(), {}), ErrorCode::Unsupported, "encrypted");
        else
            compareDocument(*readDocument(path.toStdString(), {}), expected["tensors"].toArray(), true, 1e-9);
    }
    void corpusFlaxFileIsRead() {
        const std::string path = shared("corpus/phlippe+saved_models/JAX/tutorial17/LogisticRegression_10.ckpt");
        if (path.empty())
            QSKIP("the shared corpus is absent");
        const DocumentPtr document = readDocument(path, {});
        QVERIFY(!document->fault);
        QCOMPARE(document->tensors.size(), 2U);
    }

    void safeLoadIsPredictedAsPyTorchJudgesIt_data() {
        QTest::addColumn<QString>("path");
        QTest::addColumn<QJsonObject>("expected");
        addRows(fixture("formats/torch"), "");
    }
    void safeLoadIsPredictedAsPyTorchJudgesIt() {
        QFETCH(QString, path);
        QFETCH(QJsonObject, expected);
        const Verdict verdict = checkCheckpoint(fileCheckpoint(path.toStdString(), "", Expectation::Certain), {});
        // Importing its nested-tensor module makes PyTorch accept more than it does by default.
        const bool isAccepted = expected["weights_only"].toBool() && !path.contains("jagged");
        QVERIFY2(verdict.describeRefusal().empty() == isAccepted, verdict.describeRefusal().c_str());
        if (expected.contains("unsafe_globals") && !path.contains("jagged")) {
            QJsonArray refused;
            for (const std::string& name : verdict.refusedClasses)
                refused.append(QString::fromStdString(name));
            QCOMPARE(refused, expected["unsafe_globals"].toArray());
        }
    }

    void formatIsToldByContent() {
        const Scratch scratch;
        COMPARE_TEXT(readDocument(scratch.copy(sample("mindspore/lenet-8_25.ckpt"), "a.pt"), {})->format, "mindspore");
        COMPARE_TEXT(readDocument(scratch.copy(sample("fastnlp/train/epoch_1.pkl"), "b.safetensors"), {})->format,
                     "torch");
        COMPARE_TEXT(
            readDocument(scratch.copy(sample("huggingface/checkpoint-150/model.safetensors"), "c"), {})->format,
            "safetensors");
    }

    void pickledCallsStayData() {
        const Scratch scratch;
        const std::string call = "cos\nsystem\n" + tuple({text("touch " + scratch.path("ran"))}) + "R";
        const DocumentPtr document = readDocument(scratch.write("a.pkl", pickle(dict({{"payload", call}}))), {});
        COMPARE_TEXT(className(document->root["payload"]), "os.system");
        VERIFY_CONTAINS(document->root["payload"].object()->arguments.at(0).string(), "touch");
        QCOMPARE(fileInfo(scratch.path("ran"), {}).type, FileType::Missing);
        QVERIFY(runsCommands(document->globals.at(0)));
    }

    void python2PicklesRead() {
        const std::string bytes =
            "(dp0\nS'name'\np1\nS'caf\\xc3\\xa9\\n'\np2\nsS'big'\nL-12345678901234567890123L\nsS'flag'\nI01\n"
            "sS'text'\nV\\u00e9\xe9\nsS'pairs'\nccollections\nOrderedDict\n((l(lS'k'\naF0.5\naatRs.";
        const DocumentPtr document = readDocumentFromMemory("old.pkl", bytes);
        COMPARE_TEXT(document->root["name"].string(), "café\n");
        COMPARE_TEXT(document->root["big"].digits(), "-12345678901234567890123");
        QCOMPARE(document->root["flag"].kind(), Kind::Bool);
        COMPARE_TEXT(document->root["text"].string(), "éé");
        QCOMPARE(document->root["pairs"]["k"].number(), std::optional(0.5));
    }

    void earliestTensorsAreFilledFromTheirState() {
        const Scratch scratch;
        TorchFile file;
        const std::string modern = file.tensor({1, 2, 6});
        const std::string arguments = modern.substr(modern.find('('), modern.size() - modern.find('(') - 1);
        file.write(scratch.path("a.pt"),
                   dict({{"w", "ctorch.nn.parameter\nParameter\nctorch\nFloatTensor\n)R" + arguments + "b\x85R"}}));
        const DocumentPtr document = readDocument(scratch.path("a.pt"), {});
        QCOMPARE(computeStatistics(*document->tensors.at(0).tensor, {}).finite->mean, 3.0);
    }

    void storagesAreFoundInAnyOrderOfTheirNumbers() {
        const Scratch scratch;
        std::array<std::size_t, 3> order{0, 1, 2};
        for (bool hasMore = true; hasMore; hasMore = std::ranges::next_permutation(order).found) {
            TorchFile file;
            const std::array tensors{file.tensor({0}), file.tensor({1}), file.tensor({2})};
            const std::string path = scratch.path("shuffled.pt");
            file.write(path, list({tensors[order[0]], tensors[order[1]], tensors[order[2]], tensors[order[1]]}));
            const DocumentPtr document = readDocument(path, Context());
            SourceCache cache({});
            for (std::size_t i = 0; i < order.size(); ++i)
                QCOMPARE(readScalar(document->root.at(i), cache), std::optional(static_cast<double>(order[i])));
            QCOMPARE(document->tensors.at(3).tensor->storage, document->tensors.at(1).tensor->storage);
        }
    }

    void anArenaAlignsWhatItGivesAndRefusesPastItsLimit() {
        Arena arena;
        std::vector<std::span<std::int64_t>> given;
        for (std::int64_t count = 1; count < 100'000; count *= 3) {
            arena.copy("odd");
            const std::span<std::int64_t> numbers = given.emplace_back(arena.array<std::int64_t>(count));
            QCOMPARE(reinterpret_cast<std::uintptr_t>(numbers.data()) % alignof(std::int64_t), 0U);
            std::ranges::fill(numbers, count);
        }
        for (const std::span<std::int64_t> numbers : given)
            QCOMPARE(std::ranges::count(numbers, std::ssize(numbers)), std::ssize(numbers));
        QVERIFY_THROWS_EXCEPTION(Error, arena.array<char>(limits::documentMemory));
    }

    void zip64ReachesPastFourGibibytes() {
        const Scratch scratch;
        TorchFile file;
        const std::int64_t count = (std::int64_t{1} << 30) + 1024;
        const std::string huge = file.hollowTensor(count, {7, 8});
        file.write(scratch.path("big.pt"), dict({{"huge", huge}, {"after", file.tensor({1, 2, 3})}}));

        std::atomic<std::uint64_t> bytesRead = 0;
        DocumentPtr document;
        {
            const FileSpy spy([&](const Access& access) { return bytesRead += access.bytes, 0; });
            document = readDocument(scratch.path("big.pt"), {});
        }
        QVERIFY(bytesRead > 0 && bytesRead < 50'000);
        QVERIFY(document->file.size > std::uint64_t{1} << 32);
        QCOMPARE(computeStatistics(*document->tensors.at(1).tensor, {}).finite->mean, 2.0);
        const Statistics statistics = computeStatistics(*document->tensors.at(0).tensor, {});
        QCOMPARE(statistics.zeros, count - 2);
        QCOMPARE(statistics.finite->max, 8.0);
    }

    void listingReadsNoTensors_data() {
        QTest::addColumn<QByteArray>("head");
        const std::string header = R"({"w":{"dtype":"F32","shape":[2000000],"data_offsets":[0,8000000]}})";
        const std::string array = "{'descr': '<f4', 'fortran_order': False, 'shape': (2000000,), }";
        const std::string magic =
            pickle("\x8A\x0A\x6C\xFC\x9C\x46\xF9\x20\x6A\xA8\x50\x19") + pickle(integer(1001)) + pickle("}");
        const std::string legacy =
            pickle(TorchFile().hollowTensor(2'000'000, {})) + pickle(list({text("0")})) + integer(2'000'000).substr(2);
        QTest::newRow("safetensors") << QByteArray::fromStdString(integer(std::ssize(header)).substr(2) + header);
        QTest::newRow("npy") << QByteArray::fromStdString("\x93NUMPY\x02\x01" + text(array).substr(1));
        QTest::newRow("legacy") << QByteArray::fromStdString(magic + legacy);
        QTest::newRow("mindspore") << QByteArray::fromHex(
            "0a9aa4e8030a01771292a4e8030880897a1207466c6f617433321a80a4e803");
    }
    void listingReadsNoTensors() {
        QFETCH(QByteArray, head);
        const Scratch scratch;
        const std::string path = scratch.write("w", head.toStdString() + std::string(8'000'000, '\0'));
        std::uint64_t bytesRead = 0;
        const FileSpy spy([&](const Access& access) { return bytesRead += access.bytes, 0; });
        const DocumentPtr document = readDocument(path, {});
        QVERIFY(!document->fault);
        QCOMPARE(document->tensors.at(0).tensor->elementCount, 2'000'000);
        QVERIFY(bytesRead > 0 && bytesRead < 50'000);
    }
};

QTEST_APPLESS_MAIN(FormatsTest)
#include "tst_formats.moc"
