#include "core/analysis/integrity.h"
#include "core/analysis/statistics.h"
#include "core/analysis/value_reader.h"
#include "core/base/checksum.h"
#include "core/base/crc32c.h"
#include "core/base/threads/parallel.h"
#include "core/formats/read_document.h"
#include "core/formats/tensorflow/index_entries.h"
#include "core/formats/tensorflow/object_graph.h"
#include "core/ops/export/editing.h"
#include "core/runs/scan/scan.h"
#include "core/storage/path.h"
#include "tests/support/assertions.h"
#include "tests/support/bundle_parsers.h"
#include "tests/support/file_spy.h"
#include "tests/support/trainer_runs.h"

#include <QJsonArray>

#include <random>

using namespace cairn;
using namespace cairn::test;

namespace {

class FormatCopy {
public:
    explicit FormatCopy(const std::string& format) { scratch_.copy(fixture("formats/" + format), "copy"); }

    std::string path(const std::string& name = "") const { return scratch_.path("copy/" + name); }
    DocumentPtr read(const std::string& name) const { return readDocument(path(name), {}); }
    std::string faultOf(const std::string& name) const { return read(name)->fault.value_or(Fault()).message; }
    Checkpoint row(const std::string& name) const {
        return scan(path(name), allFrameworks(), {}, {}).runs.at(0)->checkpoints.at(0);
    }
    void cut(const std::string& name, std::size_t size) const {
        editFile(path(name), [size](std::string& bytes) { bytes.resize(size); });
    }

private:
    Scratch scratch_;
};

const Tensor& tensorNamed(const Document& document, std::string_view name) {
    const Tensor* tensor = document.root[name].tensor();
    if (tensor == nullptr)
        throw Error(ErrorCode::NotFound, "no such tensor", std::string(name));
    return *tensor;
}

std::vector<double> valuesOf(const Tensor& tensor) {
    std::vector<double> values(tensor.elementCount);
    SourceCache cache(localOnly);
    ValueReader(tensor, cache).read(0, values);
    return values;
}

/// The tensors of each bad record, or else its name, between spaces.
std::string badRecordsOf(const Document& document) {
    std::string names;
    for (const Integrity::BadRecord& bad : verify(document, {}).badRecords)
        names += (bad.tensors.empty() ? bad.name : std::string(document.tensors[bad.tensors[0]].name)) + ' ';
    return names;
}

void compareTensor(const Tensor& tensor, const QJsonObject& expected) {
    COMPARE_TEXT(info(tensor.dtype).name, expected["dtype"].toString().toStdString());
    QJsonArray shape;
    for (const std::int64_t size : tensor.shape)
        shape.append(qint64{size});
    QCOMPARE(shape, expected["shape"].toArray());
    const std::vector<double> values = valuesOf(tensor);
    const QJsonArray head = expected["head"].toArray();
    for (int i = 0; i < head.size(); ++i)
        QCOMPARE(values.at(i), head[i].toDouble());
    if (values.empty())
        return;
    const Statistics::Finite finite = computeStatistics(tensor, {}).finite.value_or(Statistics::Finite());
    const QJsonObject stats = expected["stats"].toObject();
    QCOMPARE(finite.max, stats["max"].toDouble());
    QVERIFY(std::abs(finite.mean - stats["mean"].toDouble()) < 1e-5);
    QVERIFY(std::abs(finite.std - stats["std"].toDouble()) < 1e-5);
}

} // namespace

class KerasAndBundlesTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void fixturesMatchTheirFramework_data() {
        QTest::addColumn<QString>("path");
        QTest::addColumn<QJsonArray>("tensors");
        for (const QString format : {"keras", "tensorflow"}) {
            const QString folder = QString::fromStdString(fixture("formats/")) + format + '/';
            const QJsonObject files = readJson(folder.toStdString() + "expected.json");
            for (const QString& name : files.keys())
                QTest::newRow(qPrintable(name)) << folder + name << files[name].toObject()["tensors"].toArray();
        }
    }
    void fixturesMatchTheirFramework() {
        QFETCH(QString, path);
        QFETCH(QJsonArray, tensors);
        const DocumentPtr document = readDocument(path.toStdString(), {});
        QVERIFY(!document->fault && document->unread.empty());
        QCOMPARE(std::ssize(document->tensors), tensors.size());
        for (const QJsonValue tensor : tensors) {
            const std::string name = tensor["name"].toString().toStdString();
            QVERIFY2(document->root[name].tensor() != nullptr, name.c_str());
            compareTensor(tensorNamed(*document, name), tensor.toObject());
            QVERIFY2(!QTest::currentTestFailed(), name.c_str());
        }
        COMPARE_TEXT(badRecordsOf(*document), "");
    }

    void aModelHasTheSameNamesInEachForm() {
        const std::string names = "block.norm.gamma block.norm.beta block.norm.moving_mean";
        const FormatCopy keras("keras");
        for (const char* file : {"nested.keras", "nested.h5"}) {
            const Checkpoint row = keras.row(file);
            VERIFY_CONTAINS(exportedNames(row), names);
            QVERIFY(!contains(exportedNames(row), "optimizer") && row.resumable);
            QCOMPARE(row.parameters, std::optional<std::int64_t>(18 + 42 + 6 + 6));
            QCOMPARE(row.step, std::optional<std::int64_t>(3));
        }
        QCOMPARE(keras.row("nested.keras").structure, keras.row("nested.h5").structure);
    }

    void weightsThatLieUnderTheOptimizerAreTheModels() {
        const Checkpoint row = FormatCopy("tensorflow").row("objects.index");
        QCOMPARE(row.parameters, std::optional<std::int64_t>(72));
        QCOMPARE(row.step, std::optional<std::int64_t>(3));
        QVERIFY(row.resumable);
        COMPARE_TEXT(bundle::nameByKey("optimizer/_trainable_variables/2/.ATTRIBUTES/VARIABLE_VALUE"),
                     "trainable_variables.2");
        COMPARE_TEXT(bundle::nameByKey("net/l1/kernel/.OPTIMIZER_SLOT/opt/m/.ATTRIBUTES/VARIABLE_VALUE"),
                     "optimizer.net.l1.kernel.m");
    }

    void slotsAndAveragesOfTheFirstVersionAreNoWeights() {
        const FormatCopy copy("tensorflow");
        const Checkpoint row = copy.row("model.ckpt-3.index");
        COMPARE_TEXT(exportedNames(row), "dense.bias dense.kernel");
        QCOMPARE(row.files.size(), 3U);
        QCOMPARE(row.step, std::optional<std::int64_t>(3));
        QCOMPARE(row.sectionBytes, (SectionBytes{80, 80, 20, row.bytes - 180}));
    }

    void aSavedModelIsOneCheckpoint() {
        const FormatCopy copy("tensorflow");
        const Checkpoint row = copy.row("saved");
        QVERIFY(row.isFolder && row.isWholeModel());
        QCOMPARE(row.files.size(), 4U);
        COMPARE_TEXT(exportedNames(row), "kernel");
    }

    void aDataSetIsNoCheckpoint() {
        const FormatCopy copy("keras");
        VERIFY_REFUSED(copy.read("model_3.h5"), ErrorCode::UnknownFormat, "data set");
        QVERIFY(scan(copy.path(), allFrameworks(), {}, {}).runs.at(0)->find(copy.path("model_3.h5")) == nullptr);
    }

    void nothingOutsideTheFileIsFollowed() {
        const DocumentPtr document = FormatCopy("keras").read("outward.weights.h5");
        QVERIFY(document->tensors.empty());
        QCOMPARE(document->unread.size(), 4U);
        VERIFY_CONTAINS(document->unread[0].cause, "a link");
        VERIFY_CONTAINS(document->unread[1].cause, "other files");
        VERIFY_CONTAINS(document->unread[2].cause, "other files");
        VERIFY_CONTAINS(document->unread[3].cause, "filter 32000");
    }

    void anIndexOfShardsStaysInItsFolder() {
        const FormatCopy copy("keras");
        editFile(copy.path("sharded.weights.json"),
                 [](std::string& text) { text = replaced(text, "sharded_", "../"); });
        VERIFY_REFUSED(copy.read("sharded.weights.json"), ErrorCode::Corrupt, "outside its own folder");
    }

    void shardsAreOneRowAndALookAlikeIsNoPartOfIt() {
        const FormatCopy copy("keras");
        renamePath(copy.path("small.weights.h5"), copy.path("sharded_00500.weights.h5"));
        const Checkpoint row = copy.row("sharded.weights.json");
        QCOMPARE(row.files.size(), 3U);
        QCOMPARE(row.parameters, std::optional<std::int64_t>(58));
        VERIFY_CONTAINS(row.notes.at(0), "sharded_00500.weights.h5");
    }

    void missingShardsAndIndexesAreNamed() {
        const FormatCopy keras("keras");
        removePath(keras.path("sharded_00000.weights.h5"));
        VERIFY_CONTAINS(keras.faultOf("sharded.weights.json"), "sharded_00000.weights.h5 is missing");
        removePath(keras.path("sharded.weights.json"));
        VERIFY_CONTAINS(keras.faultOf("sharded_00001.weights.h5"), "sharded.weights.json is missing");

        const FormatCopy bundles("tensorflow");
        removePath(bundles.path("sharded.data-00001-of-00003"));
        COMPARE_TEXT(bundles.faultOf("sharded.index"),
                     "sharded.data-00001-of-00003 is missing; 1 of 2 tensors survives");
        VERIFY_REFUSED(bundles.read("types.data-00000-of-00001"), ErrorCode::UnknownFormat, "open types.index");
        removePath(bundles.path("types.index"));
        VERIFY_CONTAINS(bundles.row("types.data-00000-of-00001").explanation(), "types.index is missing");
    }

    void truncationIsNamedAndWhatPrecedesItSurvives_data() {
        QTest::addColumn<QByteArray>("name");
        for (const char* name : {"nested.keras", "nested.h5"})
            QTest::newRow(name) << QByteArray(name);
    }
    void truncationIsNamedAndWhatPrecedesItSurvives() {
        QFETCH(QByteArray, name);
        const DocumentPtr whole = readDocument(fixture("formats/keras/" + name.toStdString()), {});
        const std::string bytes = readFile(whole->path);
        int survivors = 0;
        for (std::size_t size = 200; size < bytes.size(); size += 997) {
            DocumentPtr document;
            if (const auto error = errorOf([&] {
                    document = readDocumentFromMemory(whole->path, {bytes.data(), size});
                })) {
                QVERIFY2(error->code() == ErrorCode::Truncated, error->what());
                continue;
            }
            QCOMPARE(document->fault.value_or(Fault{FaultKind::Checksum}).kind, FaultKind::Truncated);
            for (const NamedTensor& named : document->tensors) {
                if (!named.tensor->isIntact() || whole->root[named.name].isNone())
                    continue;
                QCOMPARE(valuesOf(*named.tensor), valuesOf(tensorNamed(*whole, named.name)));
                ++survivors;
            }
        }
        QVERIFY(survivors > 20);
    }

    void aTruncatedBundleNamesItsFile() {
        const FormatCopy copy("tensorflow");
        copy.cut("model.ckpt-3.data-00000-of-00001", 100);
        VERIFY_CONTAINS(copy.faultOf("model.ckpt-3.index"), "model.ckpt-3.data-00000-of-00001 is truncated");
        COMPARE_TEXT(badRecordsOf(*copy.read("model.ckpt-3.index")), "");
        copy.cut("types.index", 500);
        VERIFY_REFUSED(copy.read("types.index"), ErrorCode::Truncated, "truncated");
    }

    void aFlippedBitNamesWhatItHit() {
        const FormatCopy copy("tensorflow");
        rot(copy.path("sharded.data-00001-of-00003"), 40);
        COMPARE_TEXT(badRecordsOf(*copy.read("sharded.index")), "table ");
        VERIFY_REFUSED(requireChecksums(*copy.read("sharded.index"), {}), ErrorCode::Corrupt,
                       "table fails its checksum");

        const std::string data = copy.path("types.data-00000-of-00001");
        rot(data, readFile(data).find("threethree"));
        COMPARE_TEXT(badRecordsOf(*copy.read("types.index")), "words ");
        rot(data, readFile(data).find("ATTRIBUTES"));
        VERIFY_CONTAINS(copy.faultOf("types.index"), "graph of objects fails its checksum");
        rot(copy.path("objects.index"), 300);
        VERIFY_REFUSED(copy.read("objects.index"), ErrorCode::Corrupt, "block of its index fails its checksum");

        const FormatCopy keras("keras");
        const std::string bytes = readFile(keras.path("nested.keras"));
        SourceCache cache(localOnly);
        const DocumentPtr document = keras.read("nested.keras");
        const Storage& values = *tensorNamed(*document, "words.embeddings").storage;
        rot(keras.path("nested.keras"), bytes.find(cache.open(values)->readString(0, values.size())));
        COMPARE_TEXT(badRecordsOf(*keras.read("nested.keras")), "model.weights.h5 ");
    }

    void aCompressedChunkHasItsChecksumVerified() {
        const FormatCopy copy("keras");
        const std::string path = copy.path("repacked.weights.h5");
        rot(path, readFile(path).find("\x78\x5E") + 8);
        const DocumentPtr document = copy.read("repacked.weights.h5");
        VERIFY_REFUSED(valuesOf(tensorNamed(*document, "hidden.kernel")), ErrorCode::Corrupt, "checksum");
    }

    /// The library searches such a heap for ever, since its first object claims to have no size.
    void aFileThatBreaksTheLibraryCostsOnlyItself() {
        std::string bytes = readFile(fixture("formats/keras/small.weights.h5"));
        bytes.replace(bytes.find("GCOL") + 16, 16, 16, '\0');
        const auto error = errorOf([&] {
            if (const auto fault = readDocumentFromMemory("a.h5", bytes)->fault)
                throwCorrupt(fault->message);
        });
        VERIFY_CONTAINS(error.value_or(Error(ErrorCode::Io, "")).cause(), "HDF5 structure is corrupt");
        QCOMPARE(readDocument(fixture("formats/keras/small.weights.h5"), {})->tensors.size(), 4U);
    }

    void manyThreadsListAtOnce() {
        std::vector<std::size_t> counts(64);
        overlappedFor(counts.size(), [&](std::size_t i, std::size_t) {
            counts[i] = readDocument(fixture("formats/keras/nested.keras"), {})->tensors.size();
        });
        QCOMPARE(counts, std::vector<std::size_t>(counts.size(), 11));
    }

    void aStoppedJobIsNotBlamedOnTheFile() {
        const std::stop_source stop;
        const FileSpy spy([&](const Access&) { return std::stop_source(stop).request_stop(), 0; });
        QVERIFY_THROWS_EXCEPTION(
            Cancelled, readDocument(fixture("formats/keras/nested.h5"), localOnly.stoppedBy(stop.get_token())));
    }

    /// These are the numbers at which the length grows.
    void sliceKeysSortAsTheirNumbers() {
        const auto spelled = [](std::int64_t origin, std::int64_t size) {
            return QByteArray::fromStdString(bundle::keyOfSlice("w", {{origin}, {size}})).toHex();
        };
        QCOMPARE(spelled(0, -1), "007700010101807f");
        QCOMPARE(spelled(63, 64), "007700010101bfc040");
        QCOMPARE(spelled(8191, 8192), "007700010101dfffe02000");
    }

    /// A literal, a copy that overlaps itself, and one with a longer distance.
    void snappyRepeatsWhatCameBefore() {
        Arena arena;
        const std::string block = QByteArray::fromHex("0461620502060700").toStdString();
        COMPARE_TEXT(bundle::unsnappy(block, 9, arena), "abababaab");
        VERIFY_REFUSED(bundle::unsnappy(block, 8, arena), ErrorCode::Corrupt, "compressed block");
        VERIFY_REFUSED(bundle::unsnappy(block.substr(3), 7, arena), ErrorCode::Corrupt, "compressed block");
    }

    void whatLiesBehindTheChecksumsIsReadOrRefused() {
        std::mt19937 random(3);
        for (const std::string name : {"formats/tensorflow/sharded.index", "formats/tensorflow/objects.graph",
                                       "runs/tensorflow-manager/tf_ckpts/checkpoint"}) {
            const std::vector<Parser> all = bundleParsers();
            const std::string bytes = readFile(fixture(name));
            const Parser& parser =
                *std::ranges::find_if(all, [&](const Parser& one) { return one.takes(fileName(name), bytes); });
            std::map<bool, int> outcomes;
            for (int round = 0; round < 3000; ++round) {
                std::string damaged = bytes;
                for (int flip = 0; flip <= round % 3; ++flip)
                    damaged[random() % damaged.size()] = static_cast<char>(random());
                ++outcomes[parser.exercise(fixture(name), damaged)];
            }
            QVERIFY2(outcomes[true] > 20 && outcomes[false] > 20, name.c_str());
        }
    }

    void crc32cIsTheSameInPiecesOfAnySize() {
        QCOMPARE(crc32cOf("123456789"), 0xE3069283U);
        std::mt19937 random(1);
        std::string bytes(9'000'001, '\0');
        std::ranges::generate(bytes, [&] { return static_cast<char>(random()); });
        const std::string_view all = bytes;
        std::uint32_t crc = 0;
        for (std::size_t at = 0; at < all.size(); at += 1001)
            crc = continueCrc32c(crc, all.substr(at, 1001));
        QCOMPARE(crc32cOf(all), crc);
        QCOMPARE(joinCrc32c(crc32cOf(all.substr(0, 77)), crc32cOf(all.substr(77)), all.size() - 77), crc);

        // A check shares a record of this size among its threads.
        Document document;
        document.checksummed.push_back({"large", document.arena.make<MemoryStorage>(all), crc});
        COMPARE_TEXT(badRecordsOf(document), "");
        bytes.back() ^= 1;
        COMPARE_TEXT(badRecordsOf(document), "large ");
    }
};

QTEST_APPLESS_MAIN(KerasAndBundlesTest)
#include "tst_keras_and_bundles.moc"
