// Damage, limits and memory in Flax's, Orbax's and NeMo's files. tst_formats compares their values.

#include "core/analysis/integrity.h"
#include "core/base/checksum.h"
#include "core/containers/gzip.h"
#include "core/formats/orbax/ocdbt.h"
#include "core/formats/orbax/zstd_stream.h"
#include "core/formats/read_document.h"
#include "core/storage/path.h"
#include "tests/support/assertions.h"
#include "tests/support/exercise.h"

#include <QFile>

#include <filesystem>
#include <random>

using namespace cairn;
using namespace cairn::test;
using namespace std::string_literals;

namespace {

/// A scratch copy of one of Orbax's folders.
class Save {
public:
    explicit Save(const std::string& name) : folder_(scratch_.copy(fixture("formats/orbax/" + name), "save")) {}

    std::string path(const std::string& relative) const { return joinPath(folder_, relative); }
    DocumentPtr read() const { return readDocument(path("_METADATA"), {}); }
    std::string fault() const { return read()->fault.value_or(Fault{}).message; }
    std::string largestIn(const std::string& folder) const {
        std::filesystem::directory_entry largest;
        for (const auto& entry : std::filesystem::directory_iterator(path(folder))) {
            if (!largest.exists() || entry.file_size() > largest.file_size())
                largest = entry;
        }
        return joinPath(folder, largest.path().filename().string());
    }
    void replace(const std::string& file, std::string_view from, std::string_view to) const {
        editFile(path(file), [&](std::string& text) { text = replaced(text, from, to); });
    }

private:
    Scratch scratch_;
    std::string folder_;
};

std::string firstDamageIn(const Document& document) {
    const Integrity integrity = verify(document, {});
    return integrity.badRecords.empty() ? "" : integrity.badRecords.front().cause;
}

void cut(const std::string& path, std::size_t size) {
    editFile(path, [&](std::string& bytes) { bytes.resize(size); });
}

} // namespace

class JaxFormatsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void plainValuesKeepTheirTypes() {
        for (const std::string name :
             {"flax/types.msgpack", "orbax/ocdbt-zarr2/_METADATA", "orbax/ocdbt-zarr3/_METADATA"}) {
            const DocumentPtr document = readDocument(fixture("formats/" + name), {});
            QCOMPARE(document->root["step"].integer(), 7);
            QCOMPARE(document->root["rate"].number(), 0.5);
            COMPARE_TEXT(document->root["name"].string(), "tiny");
            QVERIFY(document->unread.empty());
        }
    }

    void aFlaxArrayIsSkippedAndNotFetched() {
        // The file is sparse, and its one array of 3 GiB would pass every limit on a value in memory.
        const Scratch scratch;
        const std::string header =
            "\x82\xA1w\xC9\xC0\x00\x00\x12\x01\x93\x91\xCE\xC0\x00\x00\x00\xA5uint8\xC6\xC0\x00\x00\x00"s;
        const std::string path = scratch.write("checkpoint_1", header);
        std::filesystem::resize_file(path, header.size() + 0xC0000000U);
        QFile file(QString::fromStdString(path));
        QVERIFY(file.open(QIODevice::Append));
        file.write("\xA4step\x05");
        file.close();
        const DocumentPtr document = readDocument(path, {});
        QVERIFY(!document->fault);
        QCOMPARE(document->tensors.at(0).tensor->elementCount, 0xC0000000LL);
        QCOMPARE(document->root["step"].integer(), 5);
    }

    void whatPrecedesACutInAFlaxFileSurvives() {
        const std::string bytes = readFile(fixture("formats/flax/wide.msgpack"));
        const std::string start = bytes.substr(0, bytes.find("layer_3") - 2);
        const DocumentPtr document = readDocumentFromMemory("cut", start);
        VERIFY_CONTAINS(document->fault.value_or(Fault{}).message, "2 of 3 tensors survive");
    }

    void anUnknownTypeIsListedAndIsNoDamage() {
        const std::string bytes =
            replaced(readFile(fixture("formats/flax/types.msgpack")), "float8_e4m3fn", "float8_e3m4fn");
        const DocumentPtr document = readDocumentFromMemory("types", bytes);
        QVERIFY(!document->fault);
        COMPARE_TEXT(document->unread.at(0).name, "list.1");

        const Save save("plain-zarr2");
        save.replace("kernel/.zarray", "zstd", "blosc");
        COMPARE_TEXT(save.fault(), "");
        COMPARE_TEXT(save.read()->unread.at(0).cause, "Cairn lacks its codec, blosc");
    }

    void aMissingChunkIsNamed() {
        for (const auto& [name, chunk] : {std::pair{"plain-zarr2", "kernel/1.0"}, {"plain-zarr3", "kernel/c/1/0"}}) {
            const Save save(name);
            removePath(save.path(chunk));
            VERIFY_CONTAINS(save.fault(), chunk + " is missing"s);
            QVERIFY(!save.read()->tensors.at(0).tensor->isIntact());
        }
    }

    void aMissingOrShortDataFileIsNamed() {
        const Save save("processes");
        const std::string file = save.largestIn("ocdbt.process_1/d");
        cut(save.path(file), 100);
        VERIFY_CONTAINS(save.fault(), file + " is truncated");
        removePath(save.path(file));
        VERIFY_CONTAINS(save.fault(), file + " is missing: it holds kernel/");
    }

    void theIndexIsCheckedAsItIsRead() {
        const Save save("ocdbt-zarr2");
        const std::string node = save.largestIn("d");
        rot(save.path(node), readFile(save.path(node)).size() - 20);
        VERIFY_REFUSED(save.read(), ErrorCode::Corrupt, node + ": its index fails its checksum");
        removePath(save.path(node));
        VERIFY_REFUSED(save.read(), ErrorCode::NotFound, node + " is missing");
        rot(save.path("manifest.ocdbt"), 30);
        VERIFY_REFUSED(save.read(), ErrorCode::Corrupt, "manifest.ocdbt: its index fails its checksum");
        cut(save.path("manifest.ocdbt"), 50);
        VERIFY_REFUSED(save.read(), ErrorCode::Truncated, "manifest.ocdbt: truncated");
    }

    void aCheckFindsDamageInAChunk() {
        const Save second("plain-zarr2");
        COMPARE_TEXT(firstDamageIn(*second.read()), "");
        cut(second.path("kernel/1.0"), 20);
        VERIFY_CONTAINS(firstDamageIn(*second.read()), "kernel/1.0: truncated");

        const Save third("plain-zarr3");
        rot(third.path("kernel/c/0/0"), readFile(third.path("kernel/c/0/0")).size() - 6);
        VERIFY_CONTAINS(firstDamageIn(*third.read()), "kernel/c/0/0: its index fails its checksum");
    }

    void noNameLeadsOutOfTheFolder() {
        const Save save("plain-zarr2");
        save.replace("_METADATA", R"("key": "kernel")", R"("key": "../save/kernel")");
        VERIFY_CONTAINS(save.fault(), "outside its own folder");

        std::string bytes = readFile(fixture("formats/orbax/joined.ocdbt"));
        bytes.resize(static_cast<unsigned char>(bytes[4]));
        bytes.replace(bytes.find("d/"), 3, "../");
        const std::uint32_t checksum = crc32cOf(std::string_view(bytes).substr(0, bytes.size() - 4));
        std::memcpy(&bytes[bytes.size() - 4], &checksum, 4);
        const Save database("ocdbt-zarr2");
        writeFile(database.path("manifest.ocdbt"), bytes);
        VERIFY_REFUSED(database.read(), ErrorCode::Corrupt, "outside its own folder");
    }

    void aTreeOfSeveralLevelsGivesEveryKey() {
        const std::string bytes = readFile(fixture("formats/orbax/joined.ocdbt"));
        const MemoryStorage manifest(std::string_view(bytes).substr(0, static_cast<unsigned char>(bytes[4])));
        const MemoryStorage data(std::string_view(bytes).substr(manifest.size()));
        Arena arena;
        SourceCache cache(localOnly);
        const OcdbtValues values = readOcdbt(
            [&](std::string_view path) { return path == ocdbtManifestName ? &manifest : &data; }, arena, cache);
        QCOMPARE(values.size(), 60U);
        for (int i = 0; i < 60; ++i) {
            const StoredValue& value = values.at("layer_" + std::to_string(i % 7) + '/' + std::to_string(i));
            COMPARE_TEXT(cache.open(*value.file)->readString(value.offset, value.size),
                         QString("%1,").arg(i).repeated(i % 5).toStdString());
        }
    }

    void vastDeclarationsAreRefused() {
        const Save save("plain-zarr2");
        save.replace("kernel/.zarray", R"("shape":[6,4])", R"("shape":[600000000,4])");
        VERIFY_REFUSED(save.read(), ErrorCode::Limit, "4,000,000 chunks");
        const Save sparse("uneven-zarr3");
        sparse.replace("kernel/zarr.json", R"("shape":[7,10])", R"("shape":[700000,10])");
        VERIFY_REFUSED(sparse.read(), ErrorCode::Limit, "200,000 chunks");
        // Each block of this frame is four bytes that stand for 128 KiB.
        std::string bomb = "\x28\xB5\x2F\xFD\x00\x38"s;
        for (int i = 0; i < 100; ++i)
            bomb += "\x02\x00\x10x"s;
        VERIFY_REFUSED(expandZstd(bomb, 1'000'000), ErrorCode::Limit, "expands to more");
    }

    void theFuzzersSeedsReachTheirParsers() {
        for (const char* name : {"joined.ocdbt", "plain-zarr2.zarr", "uneven-zarr3.zarr"}) {
            const std::string bytes = readFile(fixture("formats/orbax/"s + name));
            const auto parser =
                std::ranges::find_if(parsers(), [&](const Parser& one) { return one.takes(name, bytes); });
            QVERIFY2(parser != parsers().end() && parser->exercise(name, bytes), name);
            std::mt19937 random(3);
            int refused = 0;
            for (int round = 0; round < 500; ++round) {
                std::string damaged = bytes;
                damaged[random() % bytes.size()] = static_cast<char>(random());
                refused += parser->exercise(name, damaged) ? 0 : 1;
            }
            QVERIFY(refused > 0 && refused < 500);
        }
    }

    void gzipIsReadAtAnyOffset() {
        std::mt19937 random(4);
        std::string text(9'000'000, '\0');
        std::ranges::generate(text, [&] { return static_cast<char>('a' + random() % 20); });
        // Qt's form is four bytes of size and two of header, the deflate stream, and four bytes of checksum.
        const std::string packed = qCompress(QByteArray::fromStdString(text), 1).toStdString();
        const std::array trailer{crc32Of(text), static_cast<std::uint32_t>(text.size())};
        const SourcePtr file = owningSource("\x1F\x8B\x08\0\0\0\0\0\0\0"s + packed.substr(6, packed.size() - 10) +
                                            std::string(reinterpret_cast<const char*>(trailer.data()), 8));
        Arena arena;
        const GzipIndex index = indexGzip(*file, arena, {});
        QVERIFY(!index.isDamaged && !index.isTruncated && index.points.size() > 3);
        const SourcePtr source = gzipSource(file, index);
        for (const std::size_t offset : {8'999'000, 0, 5'000'001, 3'000'000, 3'001'000, 7'000'000})
            QVERIFY(source->readString(offset, 1000) == text.substr(offset, 1000));
    }

    void anArchivesWeightsKeepTheirChecksums() {
        const Scratch scratch;
        const std::string path = scratch.copy(fixture("formats/nemo/plain.nemo"), "model.nemo");
        const DocumentPtr whole = readDocument(path, {});
        QVERIFY(verify(*whole, {}).hasChecksums);
        SourceCache cache(localOnly);
        const std::string weight = cache.open(*whole->tensors.at(0).tensor->storage)->readString(0, 48);
        rot(path, readFile(path).find(weight));
        QCOMPARE(verify(*readDocument(path, {}), {}).badRecords.at(0).tensors, std::vector<std::size_t>{0});
    }

    void damageToAnArchiveIsNamed() {
        const auto faultOf = [](const std::string& bytes) {
            return readDocumentFromMemory("a.nemo", bytes)->fault.value_or(Fault{}).message;
        };
        const std::string plain = readFile(fixture("formats/nemo/plain.nemo"));
        VERIFY_CONTAINS(faultOf(plain.substr(0, plain.find("data/3"))), "truncated; 3 of 7 tensors survive");
        VERIFY_CONTAINS(faultOf(replaced(plain, "tokenizer", "Tokenizer")), "checksum");
        VERIFY_REFUSED(faultOf(plain.substr(0, 2000)), ErrorCode::Truncated, "no tensors survive");
        std::string gzipped = readFile(fixture("formats/nemo/gzipped.nemo"));
        gzipped[gzipped.size() - 6] ^= 1;
        VERIFY_CONTAINS(faultOf(gzipped), "fails its check");
    }
};

QTEST_APPLESS_MAIN(JaxFormatsTest)
#include "tst_jax_formats.moc"
