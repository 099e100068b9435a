#include "core/analysis/conversion.h"
#include "core/document/packing.h"
#include "core/formats/gguf/gguf.h"
#include "core/formats/read_document.h"
#include "core/frameworks/registry.h"
#include "core/runs/scan/scan.h"
#include "tests/support/assertions.h"
#include "tests/support/program.h"

#include <hwy/targets.h>

using namespace cairn;
using namespace cairn::test;

namespace {

std::string typesFile() {
    return fixture("formats/gguf/types.gguf");
}

std::string splitIn(const std::string& folder, int number) {
    return folder + "/types-0000" + std::to_string(number) + "-of-00003.gguf";
}

template <class T>
std::string bytesOf(T value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string text(const std::string& characters) {
    return bytesOf<std::uint64_t>(characters.size()) + characters;
}

std::string start(std::uint64_t tensors, std::uint64_t pairs, std::uint32_t version = 3) {
    return "GGUF" + bytesOf(version) + bytesOf(tensors) + bytesOf(pairs);
}

std::string vectorRecord(const std::string& name, std::uint64_t length, std::uint32_t type, std::uint64_t offset) {
    return text(name) + bytesOf<std::uint32_t>(1) + bytesOf(length) + bytesOf(type) + bytesOf(offset);
}

std::string withData(std::string header, std::size_t dataBytes) {
    header.resize((header.size() + 31) / 32 * 32 + dataBytes);
    return header;
}

/// The names of the tensors whose bits are not those that the `gguf` package gives.
std::string misreadIn(const Document& document) {
    const DocumentPtr expected = readDocument(fixture("quantized/types.safetensors"), {});
    std::string names = document.tensors.size() == expected->tensors.size() ? "" : "(the count) ";
    for (const auto& [name, wanted, isTransient] : expected->tensors) {
        const Tensor* found = document.root[name].tensor();
        if (found == nullptr || !holdSameValues(*found, *wanted, wanted->dtype, {}))
            names += std::string(name) + ' ';
    }
    return names;
}

std::vector<Checkpoint> rowsAt(const std::string& path) {
    return scan(path, allFrameworks(), {}, {}).runs.at(0)->checkpoints;
}

} // namespace

class GgufTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void cleanup() { hwy::SetSupportedTargetsForTest(0); }

    void everyTargetDecodesEveryTypeToTheSameBits() {
        for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
            hwy::SetSupportedTargetsForTest(target);
            COMPARE_TEXT(misreadIn(*readDocument(typesFile(), {})), "");
        }
    }

    void aReadMayStartAndEndInsideBlocks() {
        const DocumentPtr document = readDocument(typesFile(), {});
        SourceCache cache(localOnly);
        for (const std::string_view name : {"q4_0.weight", "q6_k.weight"}) {
            const SourcePtr values = cache.open(*document->root[name].tensor()->storage);
            const std::string whole = values->readString(0, values->size());
            for (const auto& [offset, length] : {std::pair(4U, 8U), {124U, 1200U}, {1023U, 1025U}})
                COMPARE_TEXT(values->readString(offset, length), whole.substr(offset, length));
        }
    }

    void metadataKeepsItsTypes() {
        const DocumentPtr document = readDocument(fixture("formats/gguf/undecoded.gguf"), {});
        const Value metadata = ggufMetadata(*document);
        std::string values;
        for (const Entry& entry : metadata.entries().first(13))
            values += summaryOf(entry.value) + ' ';
        COMPARE_TEXT(values,
                     "test 64 200 -100 60000 -30000 4000000000 -7 9223372036854775808 -1099511627776 0.5 0.1 True ");
        COMPARE_TEXT(summaryOf(metadata["test.nested"].at(0)), "[1, 2]");
        QCOMPARE(metadata["test.words"]["length"].integer().value(), 1025);
        COMPARE_TEXT(metadata["test.words"]["first"].at(7).string(), "7");
        VERIFY_CONTAINS(runCairn({"show", document->path}).output, "general.architecture");
    }

    void theSecondVersionReadsAlike() {
        std::string bytes = readFile(typesFile());
        bytes[4] = 2;
        COMPARE_TEXT(misreadIn(*readDocumentFromMemory("old.gguf", bytes)), "");
    }

    void aTypeThatIsNotDecodedIsNoDamage() {
        const Scratch scratch;
        const std::string path = scratch.copy(fixture("formats/gguf/undecoded.gguf"), "model.gguf");
        const Checkpoint row = rowsAt(path).at(0);
        QCOMPARE(row.status(), Status::Ok);
        QCOMPARE(row.parameters.value(), 528);
        QCOMPARE(row.sectionBytes[0], 2 * 66 + 64U);
        const Outcome listing = runCairn({"tensors", path, "--stats"});
        QCOMPARE(listing.code, 0);
        VERIFY_CONTAINS(listing.output, "132 B of tq2_0, which Cairn does not decode");
        const Outcome check = runCairn({"check", path});
        QCOMPARE(check.code, 0);
        VERIFY_CONTAINS(check.output, "1 tensor of tq2_0 were not checked");
        // Nothing shows that two such tensors are the same.
        QCOMPARE(runCairn({"diff", path, path}).code, 2);
        VERIFY_CONTAINS(runCairn({"export", path, "-o", scratch.path("out.safetensors")}).errors,
                        "ternary.weight: 132 B of tq2_0");
    }

    void aTypeOfTheFutureReachesToTheNextTensor() {
        const std::string bytes =
            withData(start(2, 0) + vectorRecord("new", 100, 99, 0) + vectorRecord("plain", 1, 0, 64), 68);
        const DocumentPtr document = readDocumentFromMemory("model.gguf", bytes);
        QVERIFY(!document->fault);
        COMPARE_TEXT(summaryOf(document->root["new"]), "type_99 [100], 64 B");
    }

    void checkFindsAScaleThatIsNan() {
        const Scratch scratch;
        const std::string path = scratch.copy(typesFile(), "model.gguf");
        QCOMPARE(runCairn({"check", path}).code, 0);
        const std::uint64_t offset =
            readDocument(path, {})->root["q4_k.weight"].tensor()->packing->stored[0]->position().value().offset;
        editFile(path, [&](std::string& bytes) { bytes.replace(offset, 2, "\xFF\x7F"); });
        const Outcome check = runCairn({"check", path});
        QCOMPARE(check.code, 1);
        VERIFY_CONTAINS(check.output, "q4_k.weight");
        VERIFY_CONTAINS(check.output, "256 NaN among 512 values");
    }

    void aTruncatedFileKeepsItsFirstTensors() {
        const std::string bytes = readFile(typesFile());
        const std::uint64_t offset =
            readDocument(typesFile(), {})->root["q5_0.weight"].tensor()->packing->stored[0]->position().value().offset;
        const DocumentPtr document =
            readDocumentFromMemory("model.gguf", std::string_view(bytes).substr(0, offset + 9));
        COMPARE_TEXT(document->fault.value().message, "truncated; 2 of 23 tensors survive");
    }

    void badHeadersAreRefused_data() {
        QTest::addColumn<QByteArray>("bytes");
        QTest::addColumn<ErrorCode>("code");
        QTest::addColumn<QString>("cause");
        const auto add = [](const char* cause, ErrorCode code, const std::string& bytes) {
            QTest::newRow(cause) << QByteArray::fromStdString(bytes) << code << cause;
        };
        const auto pair = [](const std::string& key, std::uint32_t type) {
            return start(0, 1) + text(key) + bytesOf(type);
        };
        std::string nested = pair("a", 9);
        for (int depth = 0; depth < 20; ++depth)
            nested += bytesOf<std::uint32_t>(9) + bytesOf<std::uint64_t>(1);
        add("version other than", ErrorCode::Unsupported, start(0, 0, 1));
        add("big-endian", ErrorCode::Unsupported, start(0, 0, 3U << 24U));
        add("2,000,000 tensors", ErrorCode::Limit, start(UINT64_MAX, 0));
        add("1,000,000 keys", ErrorCode::Limit, start(0, UINT64_MAX));
        add("truncated", ErrorCode::Truncated, pair("a", 9) + bytesOf<std::uint32_t>(10) + bytesOf(UINT64_MAX / 4));
        add("8 levels", ErrorCode::Limit, nested);
        add("unknown type 13", ErrorCode::Corrupt, pair("a", 13));
        add("power of two", ErrorCode::Corrupt, pair("general.alignment", 4) + bytesOf<std::uint32_t>(0));
        add("whole blocks", ErrorCode::Corrupt, start(1, 0) + vectorRecord("a", 33, 2, 0));
        add("negative", ErrorCode::Corrupt, start(1, 0) + vectorRecord("a", UINT64_MAX, 0, 0));
        add("overlap", ErrorCode::Corrupt, start(2, 0) + vectorRecord("a", 9, 0, 0) + vectorRecord("b", 1, 0, 32));
        add("twice", ErrorCode::Corrupt, start(2, 0) + vectorRecord("a", 1, 0, 0) + vectorRecord("a", 1, 0, 32));
    }
    void badHeadersAreRefused() {
        QFETCH(QByteArray, bytes);
        QFETCH(ErrorCode, code);
        QFETCH(QString, cause);
        VERIFY_REFUSED(readDocumentFromMemory("model.gguf", bytes.toStdString()), code, cause.toStdString());
    }

    void splitsAreOneCheckpoint() {
        const Scratch scratch;
        const std::string folder = scratch.copy(fixture("quantized/splits"), "run");
        for (const std::string& path : {folder, splitIn(folder, 1), splitIn(folder, 3)}) {
            const std::vector<Checkpoint> rows = rowsAt(path);
            QCOMPARE(rows.size(), 1U);
            COMPARE_TEXT(rows[0].path, splitIn(folder, 1));
            QCOMPARE(rows[0].files.size(), 3U);
            QCOMPARE(rows[0].status(), Status::Ok);
            QCOMPARE(rows[0].parameters, rowsAt(typesFile()).at(0).parameters);
            QCOMPARE(rows[0].sectionBytes[0], rowsAt(typesFile()).at(0).sectionBytes[0]);
        }
        QVERIFY(!contains(runCairn({"check", folder}).output, "not checked"));
        QCOMPARE(runCairn({"export", splitIn(folder, 2), "-o", scratch.path("out.safetensors")}).code, 0);
        COMPARE_TEXT(misreadIn(*readDocument(scratch.path("out.safetensors"), {})), "");
    }

    void aMissingSplitIsNamed() {
        for (const int number : {1, 2, 3}) {
            const Scratch scratch;
            const std::string folder = scratch.copy(fixture("quantized/splits"), "run");
            removePath(splitIn(folder, number));
            const std::vector<Checkpoint> rows = rowsAt(folder);
            QCOMPARE(rows.size(), 1U);
            QCOMPARE(rows[0].status(), Status::Incomplete);
            VERIFY_CONTAINS(rows[0].explanation(), splitIn("", number).substr(1) + " is missing");
            QCOMPARE(runCairn({"export", rows[0].path, "-o", scratch.path("out.safetensors")}).code, 2);
        }
    }

    void aSplitThatIsCutMisplacedOrRenamedIsNamed() {
        const Scratch scratch;
        const std::string folder = scratch.copy(fixture("quantized/splits"), "run");
        const std::string second = readFile(splitIn(folder, 2));
        for (const std::size_t kept : {std::size_t{0}, std::size_t{40}, second.size() - 100}) {
            writeFile(splitIn(folder, 2), second.substr(0, kept));
            VERIFY_CONTAINS(rowsAt(folder).at(0).problem.value().message, "00002-of-00003.gguf is truncated");
        }
        writeFile(splitIn(folder, 2), readFile(splitIn(folder, 3)));
        VERIFY_CONTAINS(rowsAt(folder).at(0).problem.value().message, "it is not split 2 of 3");
        VERIFY_CONTAINS(rowsAt(scratch.write("alone/model.gguf", second)).at(0).explanation(), "one of 3 splits");
    }

    void theQuantizationsOfAModelAreNoSeriesToPrune() {
        const Scratch scratch;
        for (const std::string name : {"Q2_K", "Q3_K", "Q4_K", "Q5_K", "Q6_K", "Q8_0"})
            scratch.copy(typesFile(), "run/model-" + name + ".gguf");
        letAge(scratch.path());
        const std::string before = namesIn(scratch.path("run"));
        runCairn({"prune", scratch.path("run"), "--keep-last", "1", "--apply"});
        COMPARE_TEXT(namesIn(scratch.path("run")), before);
    }
};

QTEST_APPLESS_MAIN(GgufTest)
#include "tst_gguf.moc"
