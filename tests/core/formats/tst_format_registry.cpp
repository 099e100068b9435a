#include "core/analysis/conversion.h"
#include "core/formats/python_snippet.h"
#include "core/formats/read_document.h"
#include "core/formats/registry.h"
#include "core/ops/export/export_formats.h"
#include "tests/support/assertions.h"
#include "tests/support/exercise.h"
#include "tests/support/memory_tensor.h"

using namespace cairn;
using namespace cairn::test;

namespace {

void addRowsWhere(bool (*isWanted)(const Format&)) {
    QTest::addColumn<QByteArray>("name");
    for (const Format* format : allFormats()) {
        const QByteArray name = QByteArray::fromStdString(std::string(format->name));
        if (isWanted(*format))
            QTest::newRow(name.constData()) << name;
    }
}

/// Two tensors, or as many of them as the format holds, in a file whose name does not give the format away.
class WrittenFile {
public:
    explicit WrittenFile(const Format& format) {
        if (!format.writing.holdsOneTensor)
            tensors_.push_back({"fc.bias", bias_.tensor});
        const UnwrittenFile file = format.writing.write(tensors_);
        file.write(path(), {});
        plannedBytes_ = file.bytes;
    }

    std::string path() const { return scratch_.path("weight"); }
    std::uint64_t plannedBytes() const { return plannedBytes_; }
    bool isHeldBy(const Document& document) const {
        return !document.fault && std::ranges::equal(document.tensors, tensors_, [](auto read, auto written) {
            return read.name == written.name && read.tensor->dtype == written.tensor->dtype &&
                   holdSameValues(*read.tensor, *written.tensor, written.tensor->dtype, {});
        });
    }

private:
    Scratch scratch_;
    MemoryTensor weight_{{1, -2, 3.5, 0, 5, 6}, {2, 3}};
    MemoryTensor bias_{{7, 8}, {2}};
    std::vector<NamedTensor> tensors_{{"weight", weight_.tensor}};
    std::uint64_t plannedBytes_ = 0;
};

} // namespace

class FormatRegistryTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void capabilitiesFitTogether_data() {
        addRowsWhere([](const Format&) { return true; });
    }
    void capabilitiesFitTogether() {
        QFETCH(QByteArray, name);
        const Format& format = formatNamed(name.constData());
        const Format::Writing& writing = format.writing;
        QVERIFY(!format.name.empty());
        QCOMPARE(std::ranges::count(allFormats(), format.name, &Format::name), 1);
        QCOMPARE(format.recognises != nullptr, format.read != nullptr);
        QCOMPARE(format.folder.partOf != nullptr, format.folder.indexFor != nullptr);
        const std::array ways{writing.write != nullptr, writing.refill != nullptr, !writing.refusal.empty()};
        QCOMPARE(std::ranges::count(ways, true), writing.label.empty() ? 0 : 1);
        QVERIFY(writing.refill == nullptr || format.holdsGraph());
        if (writing.write != nullptr)
            QCOMPARE(&formatToWrite("", std::string(writing.usualFile), false), &format);
        for (const std::string_view suffix : format.suffixes)
            QCOMPARE(suffixClaim("a" + std::string(suffix)), SuffixClaim::Certain);
        for (const std::string_view suffix : format.likelySuffixes)
            QCOMPARE(suffixClaim("a" + std::string(suffix)), SuffixClaim::Likely);
    }

    void eachWordAsksForOneFormat_data() {
        addRowsWhere([](const Format& format) { return format.writing.write != nullptr; });
    }
    void eachWordAsksForOneFormat() {
        QFETCH(QByteArray, name);
        const Format& format = formatNamed(name.constData());
        QVERIFY(!format.writing.suffixes.first().empty());
        QCOMPARE(&formatToWrite(name.toUpper().constData(), "out.onnx", false), &format);
        for (const std::string_view alias : format.writing.aliases)
            QCOMPARE(&formatToWrite(alias, "out", true), &format);
        for (const std::string_view suffix : format.writing.suffixes)
            QCOMPARE(&formatToWrite("", "out" + std::string(suffix), false), &format);
    }

    void whatIsWrittenReadsBack_data() {
        addRowsWhere([](const Format& format) { return format.writing.write != nullptr && format.read != nullptr; });
    }
    void whatIsWrittenReadsBack() {
        QFETCH(QByteArray, name);
        const Format& format = formatNamed(name.constData());
        const WrittenFile written(format);
        const DocumentPtr document = readDocument(written.path(), {});
        QCOMPARE(&formatOf(*document), &format);
        QCOMPARE(document->file.size, written.plannedBytes());
        QVERIFY(written.isHeldBy(*document));
        if (format.python != nullptr)
            VERIFY_CONTAINS(pythonToLoad({document, document->tensors.at(0)}, {}), canonicalPath(written.path(), {}));
        if (!format.rewritesAsItself())
            return;
        const std::string copy = written.path() + "-copy";
        format.rewriting.blueprint(*document, false, {}).write(copy, {});
        QCOMPARE(&formatOf(*readDocument(copy, {})), &format);
        QVERIFY(written.isHeldBy(*readDocument(copy, {})));
    }

    void everyReaderHasAFuzzer_data() {
        addRowsWhere([](const Format& format) { return format.read != nullptr; });
    }
    void everyReaderHasAFuzzer() {
        QFETCH(QByteArray, name);
        QCOMPARE(std::ranges::count(parsers(), std::string_view(name.constData()), &Parser::name), 1);
    }

    void aFolderIsToldByItsFiles() {
        const std::string folder = fixture("runs/distributed/step-5");
        const FolderListing listing = listFolder(folder, {});
        const Format* format = formatOfFolder(listing.entries);
        QCOMPARE(format, &formatNamed("distributed"));
        QCOMPARE(&formatOf(*readDocument(folder + "/" + format->folder.indexFor("__1_0.distcp", false), {})), format);
        COMPARE_TEXT(format->folder.indexFor("__1_0.distcp", true), "__1.metadata");
        QCOMPARE(folderFileNamed(".metadata").part, FolderPart::Index);
        QCOMPARE(folderFileNamed("__1.metadata").part, FolderPart::RankIndex);
        QCOMPARE(folderFileNamed("__1_0.distcp").part, FolderPart::Data);
        QCOMPARE(folderFileNamed("model.pt").part, FolderPart::None);
        QVERIFY(formatOfFolder(listFolder(fixture("formats/numpy"), {}).entries) == nullptr);
    }

    void whatIsUnknownHasNoCapability() {
        QVERIFY(formatNamed("").read == nullptr && !formatNamed("").holdsGraph());
        QCOMPARE(suffixClaim("notes.txt"), SuffixClaim::None);
        QCOMPARE(suffixClaim(".pt"), SuffixClaim::None);
    }

    void anUnknownFormatIsNamedWithTheKnownOnes() {
        const auto byName = errorOf([] { formatToWrite("tflite", "out.pt", false); });
        const auto bySuffix = errorOf([] { formatToWrite("", "out.tflite", false); });
        QVERIFY(byName && bySuffix);
        QCOMPARE(byName->code(), ErrorCode::Usage);
        QCOMPARE(byName->advice().remedy, Remedy::None);
        QCOMPARE(bySuffix->advice().remedy, Remedy::ChooseFormat);
        VERIFY_CONTAINS(byName->cause(), "tflite");
        for (const ExportFormat& format : exportFormats()) {
            if (format.needsGraph) {
                VERIFY_ADVISED(formatToWrite(format.name, "out", false), ErrorCode::Usage, Remedy::GiveGraph);
                continue;
            }
            VERIFY_CONTAINS(byName->cause(), format.name);
            VERIFY_CONTAINS(bySuffix->cause(), format.suffix);
        }
    }
};

QTEST_APPLESS_MAIN(FormatRegistryTest)
#include "tst_format_registry.moc"
