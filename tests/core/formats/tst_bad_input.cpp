#include "core/analysis/matrix_view.h"
#include "core/analysis/statistics.h"
#include "core/document/json_value.h"
#include "core/formats/python_snippet.h"
#include "core/formats/read_document.h"
#include "core/formats/torch/torch_containers.h"
#include "core/frameworks/registry.h"
#include "core/runs/contents/property.h"
#include "core/runs/scan/scan.h"
#include "core/storage/path.h"
#include "tests/support/assertions.h"
#include "tests/support/exercise.h"
#include "tests/support/file_spy.h"
#include "tests/support/torch_writer.h"

#include <filesystem>
#include <random>

#include <sys/stat.h>

using namespace cairn;
using namespace cairn::test;

namespace {

std::string repeated(std::string_view piece, std::size_t times) {
    std::string out;
    for (std::size_t i = 0; i < times; ++i)
        out += piece;
    return out;
}

std::string safetensors(const std::string& header, std::size_t dataBytes) {
    return integer(std::ssize(header)).substr(2) + header + std::string(dataBytes, '\0');
}

void forEachFixture(
    const std::function<void(const std::string& path, const Parser& parser, const std::string& bytes)>& visit) {
    for (const std::string& folder : {fixture("formats"), fixture("runs"), sample()}) {
        for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
            const std::string path = entry.path();
            if (!entry.is_regular_file() || path.ends_with("expected.json") || path.ends_with(".truth.json"))
                continue;
            const std::string bytes = readFile(path);
            const auto parser =
                std::ranges::find_if(parsers(), [&](const Parser& p) { return p.takes(fileName(path), bytes); });
            if (parser != parsers().end() && !bytes.empty())
                visit(path, *parser, bytes);
        }
    }
}

} // namespace

class BadInputTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void refusalsNameTheCause_data() {
        QTest::addColumn<QByteArray>("bytes");
        QTest::addColumn<ErrorCode>("code");
        QTest::addColumn<QString>("cause");
        const auto add = [](const char* name, const std::string& bytes, ErrorCode code, const char* cause) {
            QTest::newRow(name) << QByteArray::fromStdString(bytes) << code << cause;
        };
        add("empty", "", ErrorCode::Truncated, "empty");
        add("zeros", std::string(100, '\0'), ErrorCode::Corrupt, "zeros");
        add("pointer", "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n", ErrorCode::Placeholder,
            "Git LFS");
        add("page", "\n<!DOCTYPE HTML><title>Sign in</title>", ErrorCode::Placeholder, "web page");
        add("flax", "\x82\xA6params\x81", ErrorCode::Truncated, "truncated");
        add("deep maps", repeated("\x81\xA1k", 5000), ErrorCode::Limit, "1,000 levels");
        add("msgpack records", repeated("\x81\xA1k\x01", 2), ErrorCode::UnknownFormat, "no Flax arrays");
        add("prose", "hello there", ErrorCode::UnknownFormat, "not a checkpoint");
        add("deep lists", pickle(repeated("]", 5000) + repeated("a", 4999)), ErrorCode::Limit, "1,000 levels");
        add("deep marks", pickle(repeated("(", 100'000)), ErrorCode::Limit, "1,000 levels");
        add("many objects", pickle(repeated("]0", 10'000'001)), ErrorCode::Limit, "10,000,000 objects");
        add("declared string", "\x80\x04\x8D" + integer(INT64_MAX).substr(2), ErrorCode::Truncated, "truncated");
        add("declared memo", pickle("Nr\xFF\xFF\xFF\x7F"), ErrorCode::Corrupt, "memo");
        add("declared shape", pickle(TorchFile().tensor({1}, {1LL << 40, 1LL << 40}, {0, 0})), ErrorCode::Corrupt,
            "no storage");
        add("declared header", integer(200'000'000).substr(2) + "{", ErrorCode::Limit, "100 MB");
        add("deep header", safetensors("{\"a\":" + repeated("[", 5000), 0), ErrorCode::Limit, "1,000 levels");
        add("overflowing shape",
            safetensors(R"({"a":{"dtype":"F32","shape":[4294967296,4294967296],"data_offsets":[0,0]}})", 0),
            ErrorCode::Limit, "2^55");
        add("overlap",
            safetensors(
                R"({"a":{"dtype":"U8","shape":[2],"data_offsets":[0,2]},"b":{"dtype":"U8","shape":[2],"data_offsets":[1,3]}})",
                3),
            ErrorCode::Corrupt, "overlap");
    }
    void refusalsNameTheCause() {
        QFETCH(QByteArray, bytes);
        QFETCH(ErrorCode, code);
        QFETCH(QString, cause);
        const std::string content = bytes.toStdString();
        VERIFY_REFUSED(readDocumentFromMemory("bad.pt", content), code, cause.toStdString());
        VERIFY_CONTAINS(errorOf([&] { readDocumentFromMemory("bad.pt", content); })->what(), "bad.pt: ");
    }

    void doublingReferencesAreRefusedOnlyWhereTheyHoldTensors() {
        const Scratch scratch;
        TorchFile file;
        const std::string doubling = repeated("2\x86", 60);
        QVERIFY(readDocument(scratch.write("plain.pkl", pickle("]" + doubling)), {})->tensors.empty());
        file.write(scratch.path("a.pt"), file.tensor({1}) + doubling);
        VERIFY_REFUSED(readDocument(scratch.path("a.pt"), {}), ErrorCode::Limit, "2,000,000 tensors");
    }

    void dottedKeyDoesNotLeadRoundACycle() {
        const auto document = std::make_shared<Document>();
        Arena& arena = document->arena;
        const std::string key = repeated("a.", 50'000) + "w";
        document->path = "cycle.pkl";
        document->format = "pickle";
        document->root = makeContainer(arena, Kind::Dict);
        addEntry(arena, document->root, "a", document->root);
        addEntry(arena, document->root, key, Value(makeRowMajor(arena, DType::Float32, {}, nullptr)));
        indexTensors(*document);
        QVERIFY(pythonToLoad({document, document->tensors.at(0)}, {}).ends_with("tensor = data[\"" + key + "\"]\n"));
    }

    void yamlHasLimits() {
        std::string laughs = "a0: &a0 {x: 1, y: 2}\n";
        for (int i = 1; i < 40; ++i)
            laughs += QString("a%1: &a%1 {x: *a%2, y: *a%2}\n").arg(i).arg(i - 1).toStdString();
        VERIFY_REFUSED(parseYaml(laughs), ErrorCode::Limit, "100,000 values");
        VERIFY_REFUSED(parseYaml("a: &a {b: *a}\n"), ErrorCode::Limit, "100 levels");
        QVERIFY(errorOf([] { parseYaml("a: " + repeated("[", 100'000)); }));
        const Scratch scratch;
        VERIFY_REFUSED(readYamlFile(scratch.write("h.yaml", repeated("a: 1\n", 2'000'000)), {}), ErrorCode::Limit,
                       "h.yaml");
    }

    void broadcastOfAQuadrillionElementsIsSummarized() {
        const Scratch scratch;
        TorchFile file;
        const std::string broadcast = file.tensor({0, 4}, {50'000'000, 10'000'000, 2}, {0, 0, 1});
        const std::string overlapping = file.tensor(std::vector<float>(200'000), {100'000, 100'000}, {1, 1});
        file.write(scratch.path("a.pt"), list({broadcast, overlapping}));
        const DocumentPtr document = readDocument(scratch.path("a.pt"), {});
        const Tensor& tensor = *document->tensors.at(0).tensor;
        const Statistics statistics = computeStatistics(tensor, {});
        QCOMPARE(statistics.zeros, 500'000'000'000'000);
        QCOMPARE(statistics.finite->std, 2.0);
        const MatrixShape shape = matrixShape(tensor);
        VERIFY_REFUSED(readTile(tensor, {0, 0, shape.rows, shape.columns}, 10, 10, {}), ErrorCode::Limit, "zoom in");
        VERIFY_CONTAINS(errorOf([&] { computeStatistics(*document->tensors.at(1).tensor, {}); })->what(),
                        "overlaps itself");
    }

    void hundredThousandTensorsOpen() {
        const Scratch scratch;
        TorchFile file;
        std::vector<std::pair<std::string, std::string>> entries;
        entries.reserve(100'000);
        for (int i = 0; i < 100'000; ++i)
            entries.emplace_back("w" + std::to_string(i), file.tensor({static_cast<float>(i)}));
        file.write(scratch.path("many.pt"), dict(entries));
        QCOMPARE(scan(scratch.path(), allFrameworks(), {}, {}).runs.at(0)->checkpoints.at(0).parameters,
                 std::optional<std::int64_t>(100'000));
        const DocumentPtr document = readDocument(scratch.path("many.pt"), {});
        std::vector<const Tensor*> tensors(document->tensors.size());
        std::ranges::transform(document->tensors, tensors.begin(), &NamedTensor::tensor);
        std::size_t correct = 0;
        computeStatistics(tensors, {}, [&](std::size_t i, const StatisticsResult& result) {
            correct += result.statistics->finite->mean == static_cast<double>(i) ? 1 : 0;
        });
        QCOMPARE(correct, tensors.size());
    }

    void oneBadEntryNeverStopsAScan() {
        const Scratch scratch;
        const std::string good = sample("fastnlp/train/epoch_1.pkl");
        scratch.copy(good, "good.pt");
        scratch.copy(good, "not\xFFutf8.pt");
        scratch.copy(good, "secret.pt");
        scratch.copy(good, "denied/inside.pt");
        QCOMPARE(mkfifo(scratch.path("pipe.pt").c_str(), 0600), 0);
        makeLink("self.pt", scratch.path("self.pt"));
        makeLink("nowhere", scratch.path("dangling.pt"));
        makeLink(".", scratch.path("loop"));
        // Permissions do not bind root, so they are simulated.
        const FileSpy spy([](const Access& access) {
            return access.path.ends_with("denied") || access.path.ends_with("secret.pt") ? EACCES : 0;
        });

        const ScanResult result = scan(scratch.path(), allFrameworks(), {}, {});
        QCOMPARE(result.runs.size(), 1U);
        std::map<std::string, std::string> rows;
        for (const Checkpoint& checkpoint : result.runs[0]->checkpoints)
            rows[checkpoint.name] = std::string(nameOf(checkpoint.status())) + " " + checkpoint.explanation();
        QCOMPARE(rows.size(), 6U);
        COMPARE_TEXT(rows["good.pt"], "ok ");
        COMPARE_TEXT(rows["not\xFFutf8.pt"], "ok ");
        COMPARE_TEXT(rows["secret.pt"], "unreadable permission denied");
        COMPARE_TEXT(rows["self.pt"], "damaged a dangling link to self.pt");
        COMPARE_TEXT(rows["dangling.pt"], "damaged a dangling link to nowhere");
        VERIFY_CONTAINS(rows["pipe.pt"], "unsupported a pipe");
        QCOMPARE(result.errors.size(), 1U);
        COMPARE_TEXT(result.errors[0].what(), scratch.path("denied") + ": permission denied");
    }

    void fileThatShrinksGivesAnError() {
        const Scratch scratch;
        const std::string path = scratch.path("a.pt");
        TorchFile file;
        file.write(path, file.tensor(std::vector<float>(500'000, 1)));
        const DocumentPtr document = readDocument(path, {});
        int reads = 0;
        const FileSpy spy([&](const Access& access) {
            if (access.bytes > 0 && ++reads == 3)
                std::filesystem::resize_file(path, 1000);
            return 0;
        });
        VERIFY_CONTAINS(errorOf([&] { computeStatistics(*document->tensors.at(0).tensor, {}); })->what(), "shrank");
        VERIFY_CONTAINS(errorOf([&] { computeStatistics(*document->tensors.at(0).tensor, {}); })->what(),
                        "changed after it was listed");
    }

    void sideFilesStayInsideTheFolder() {
        const Scratch scratch;
        const std::string model =
            scratch.write("m/external.onnx", replaced(readFile(fixture("formats/onnx/external.onnx")),
                                                      "external.onnx.data", "../../../etc/hosts"));
        VERIFY_REFUSED(readDocument(model, {}), ErrorCode::Corrupt, "outside its own folder");
    }

    void noCutFilePassesForWhole() {
        std::mt19937 random(1);
        int cuts = 0;
        forEachFixture([&](const std::string& path, const Parser& parser, const std::string& bytes) {
            for (int round = 0; round < 4; ++round) {
                const std::string cut = bytes.substr(0, round == 0 ? bytes.size() - 1 : random() % bytes.size());
                parser.exercise(path, cut);
                DocumentPtr document;
                errorOf([&] { document = readDocumentFromMemory(path, cut); });
                // Protobuf has no end mark, so a cut between two fields cannot be seen. Tar files end in padding,
                // and a chunk file is a row of whole archives, which only its checkpoint's metadata can miss.
                if (document && !path.ends_with(".distcp") && !isOneOf(parser.name, {"mindspore", "mindir", "onnx"}) &&
                    !startsLikeTar(bytes))
                    QVERIFY2(document->fault, qPrintable(QString("%1 cut at %2").arg(path.c_str()).arg(cut.size())));
                ++cuts;
            }
        });
        QVERIFY(cuts > 2000);
    }

    void corruptedFixturesAreReadOrRefused() {
        std::mt19937 random(2);
        std::map<bool, int> outcomes;
        forEachFixture([&](const std::string& path, const Parser& parser, const std::string& bytes) {
            for (int round = 0; round < 4; ++round) {
                std::string damaged = bytes;
                // Structure lies mostly near the start.
                const std::size_t reach = round % 2 == 0 ? bytes.size() : std::min<std::size_t>(bytes.size(), 1500);
                for (int flip = 0; flip <= round; ++flip)
                    damaged[random() % reach] = static_cast<char>(random());
                ++outcomes[parser.exercise(path, damaged)];
            }
        });
        QVERIFY(outcomes[true] > 100 && outcomes[false] > 100);
    }
};

QTEST_APPLESS_MAIN(BadInputTest)
#include "tst_bad_input.moc"
