#include "core/base/display.h"
#include "core/base/failure_text.h"
#include "core/base/threads/parallel.h"
#include "core/base/unicode.h"
#include "core/containers/inflate.h"
#include "core/storage/ancestors.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/path.h"
#include "core/storage/text_file.h"
#include "tests/support/assertions.h"

#include <atomic>
#include <random>

using namespace cairn;
using namespace std::string_literals;

class PathsAndTextTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void climbingAlwaysEnds() {
        using Paths = std::vector<std::string>;
        QCOMPARE(leadingFolders("/a/../b//c/"), (Paths{"/a/../b", "/a/..", "/a", "/"}));
        QCOMPARE(leadingFolders("../."), Paths{".."});
        QVERIFY(leadingFolders("/").empty() && leadingFolders("").empty() && leadingFolders("a").empty());

        const test::Scratch scratch;
        test::makeFolder(scratch.path("real/inner"));
        test::makeLink("real/inner", scratch.path("link"));
        const Paths above = foldersAbove(scratch.path("link"), {});
        COMPARE_TEXT(above.front(), canonicalPath(scratch.path("real"), {}));
        COMPARE_TEXT(above.back(), "/");
        QVERIFY(foldersAbove(scratch.path("missing/.."), {}).empty());
        QCOMPARE(test::errorOf([&] { FolderLock(scratch.path("missing/..")); }).value().code(), ErrorCode::NotFound);
    }

    void aLackOfMemoryIsPutIntoWords() {
        QVERIFY(describeFailure(std::bad_alloc()).text != std::bad_alloc().what());
        COMPARE_TEXT(describeFailure(Error(ErrorCode::Io, "cause", "path")).text, "path: cause");
    }

    void pathsKeepTheirSpelling() {
        COMPARE_TEXT(joinPath("./runs/", "a"), "./runs/a");
        COMPARE_TEXT(parentPath("a"), ".");
        COMPARE_TEXT(parentPath("."), "..");
        COMPARE_TEXT(parentPath("../.."), "../../..");
        COMPARE_TEXT(parentPath("/a/"), "/");
        COMPARE_TEXT(fileStem("x/a.b.PT"), "a.b");
        COMPARE_TEXT(fileSuffix("x/a.b.PT"), ".pt");
        COMPARE_TEXT(fileSuffix("x/.metadata"), "");
        COMPARE_TEXT(relativePath("runs/a/b", "runs/"), "a/b");
        QVERIFY(staysInside("a/..b") && !staysInside("a/../../b") && !staysInside("/a"));
    }

    void numbersInNamesSortByValue() {
        std::vector<std::string> names{"step10", "step9", "step", "step09", "a100", "step10b"};
        std::ranges::sort(names, naturalLess);
        QCOMPARE(names, (std::vector<std::string>{"a100", "step", "step09", "step9", "step10", "step10b"}));
    }

    void aNumberHasOneSign() {
        QCOMPARE(parseInteger("+5").value_or(0), 5);
        QVERIFY(!parseInteger("+-5") && !parseNumber("+-5") && !parseNumber("++5"));
    }

    void textFromFilesStaysText() {
        COMPARE_TEXT(printable("é\x1B[2J\n\xC2\x9B\xFF\xE2\x80\xAE"), "é\\x1b[2J\\x0a\\u009b\\xff\\u202e");
        COMPARE_TEXT(csvText("=1+1"), "'=1+1");
        COMPARE_TEXT(csvText(" @a,\"b\""), "\"' @a,\"\"b\"\"\"");
        COMPARE_TEXT(shortened("aéb", 2), "a…");
    }

    void wideCharactersTakeTwoColumns() {
        QCOMPARE(terminalWidth("\u6A21\u578B_1.pt"), 9U);
        QCOMPARE(terminalWidth("e\u0301poque"), 6U);
    }

    void quantitiesRead() {
        COMPARE_TEXT(formatBytes(999'960), "1.0 MB");
        COMPARE_TEXT(formatBytes(48'213), "48.2 kB");
        COMPARE_TEXT(formatCount(-1'234'567), "-1,234,567");
        COMPARE_TEXT(formatNumber(50256), "50256");
    }

    void anyEncodingAndLineEndIsNormalized() {
        COMPARE_TEXT(normalizedText("\xEF\xBB\xBF"
                                    "a\r\nb\rc\n\x1A"),
                     "a\nb\nc\n");
        COMPARE_TEXT(normalizedText("\xFF\xFE\xE9\0\r\0\n\0\x3D\xD8\x00\xDE"s), "é\n😀");
        COMPARE_TEXT(normalizedText("\xFE\xFF\0\xE9"s), "é");
    }

    void deflatedBytesReadInAnyOrder() {
        std::mt19937 random(5);
        QByteArray plain(5'000'000, '\0');
        std::ranges::generate(plain, [&] { return static_cast<char>(random() % 7); });
        // Qt frames the stream with a length and zlib's header.
        const SourcePtr source = inflatingSource(owningSource(qCompress(plain, 1).mid(6).toStdString()), 5'000'000);
        for (int round = 0; round < 40; ++round) {
            const auto offset = static_cast<qsizetype>(round == 0 ? 4'900'000 : random() % 4'900'000);
            QVERIFY(source->readString(offset, 100'000) == plain.mid(offset, 100'000).toStdString());
        }
        VERIFY_REFUSED(inflatingSource(owningSource("\xFF\xFF\xFF"), 10)->readString(0, 10), ErrorCode::Corrupt,
                       "compressed");
    }

    void parallelLoopsVisitEachIndexAndPassOnErrors() {
        std::atomic<std::size_t> sum = 0;
        parallelFor(100, [&](std::size_t i, std::size_t) {
            parallelFor(10, [&](std::size_t j, std::size_t) { sum += 10 * i + j; });
        });
        QCOMPARE(sum.load(), 999U * 1000 / 2);
        VERIFY_REFUSED(parallelFor(100, [](std::size_t, std::size_t) { throwCorrupt("bad"); }), ErrorCode::Corrupt,
                       "bad");
    }
};

QTEST_APPLESS_MAIN(PathsAndTextTest)
#include "tst_paths_and_text.moc"
