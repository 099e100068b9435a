#include "core/analysis/conversion.h"
#include "core/document/packing.h"
#include "core/formats/packed/bands.h"
#include "core/formats/read_document.h"
#include "core/frameworks/registry.h"
#include "core/ops/choose/choose.h"
#include "core/ops/compare/compare.h"
#include "core/ops/compare/gguf_names.h"
#include "core/ops/export/average.h"
#include "core/ops/export/resave.h"
#include "core/ops/quant/packed_codes.h"
#include "core/ops/quant/quant_report.h"
#include "core/ops/tensors/tensor_listing.h"
#include "core/runs/scan/scan.h"
#include "tests/support/assertions.h"
#include "tests/support/memory_tensor.h"
#include "tests/support/program.h"

#include <cmath>
#include <numeric>

using namespace cairn;
using namespace cairn::test;

namespace {

std::string packedModel(const std::string& name) {
    return fixture("quantized/packed/models/" + name);
}

std::string sourceModel(const std::string& name) {
    return fixture("quantized/converted/" + name);
}

std::string ggufModel(const std::string& name) {
    return fixture("quantized/converted/gguf/" + name + ".gguf");
}

/// The tensors that `--unpacked` lists, with what keeps them alive.
struct Listing {
    explicit Listing(const std::string& path) {
        problems = listTensors(path, {.unpacks = true}, {}, [&](const ListedFile& file) {
            files.push_back(file);
            for (const ListedTensor& listed : file.tensors)
                tensors.push_back(listed.named);
        });
    }

    std::vector<ListedFile> files;
    std::vector<NamedTensor> tensors;
    std::vector<LocatedProblem> problems;
};

Comparison compared(const std::string& a, const std::string& b, Compared what = Compared::Weights) {
    return compare(findSubject(a, {}), findSubject(b, {}), {.tolerance = {1e-7}, .compared = what}, {});
}

std::string notesOf(const Comparison& comparison) {
    return std::accumulate(comparison.notes.begin(), comparison.notes.end(), std::string());
}

void replaceIn(const std::string& path, std::string_view from, std::string_view to) {
    editFile(path, [&](std::string& bytes) {
        for (std::size_t at = bytes.find(from); at != std::string::npos; at = bytes.find(from, at + to.size()))
            bytes.replace(at, from.size(), to);
    });
}

/// Overwrites the start of a tensor's bytes.
void spoil(const std::string& path, std::string_view name, std::string_view bytes) {
    const DocumentPtr document = readDocument(path, {});
    const std::uint64_t offset = document->root[name].tensor()->storage->position().value().offset;
    editFile(path, [&](std::string& file) { file.replace(offset, bytes.size(), bytes); });
}

} // namespace

class QuantizedTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void eachSchemeDecodesAsItsLibraryDoes_data() {
        QTest::addColumn<QString>("type");
        for (const auto& [name, type] : {std::pair("gptq-2", "gptq_int2"),
                                         {"gptq-3", "gptq_int3"},
                                         {"gptq-4", "gptq_int4"},
                                         {"gptq-8", "gptq_int8"},
                                         {"gptq-v2-3", "gptq_int3"},
                                         {"gptq-v2-4", "gptq_int4"},
                                         {"awq", "awq_int4"},
                                         {"nf4-nested", "nf4"},
                                         {"nf4-as-floats", "nf4"},
                                         {"fp4-odd", "fp4"},
                                         {"fp8", "fp8"},
                                         {"mxfp4", "mxfp4"}})
            QTest::newRow(name) << type;
    }
    void eachSchemeDecodesAsItsLibraryDoes() {
        QFETCH(QString, type);
        const std::string name = QTest::currentDataTag();
        const DocumentPtr decoded = readDocument(fixture("quantized/packed/decoded/" + name + ".safetensors"), {});
        const NamedTensor& expected = decoded->tensors.at(0);
        const Listing listing(packedModel(name));
        QCOMPARE(listing.tensors.size(), 1U);
        COMPARE_TEXT(listing.tensors[0].name, expected.name);
        COMPARE_TEXT(storedTypeName(*listing.tensors[0].tensor), type.toStdString());
        QVERIFY(holdSameValues(*listing.tensors[0].tensor, *expected.tensor, expected.tensor->dtype, {}));

        const Checkpoint row = scan(packedModel(name), allFrameworks(), {}, {}).runs.at(0)->checkpoints.at(0);
        QCOMPARE(row.parameters.value(), expected.tensor->elementCount);
        const Scratch scratch;
        QCOMPARE(runCairn({"check", scratch.copy(packedModel(name), "model")}).code, 0);
    }

    void bandsJoinWithoutSeams() {
        constexpr std::int64_t rows = 1100;
        constexpr std::int64_t columns = 1000;
        std::vector<float> values(2 * rows * columns);
        std::iota(values.begin(), values.end(), 0.0F);
        const MemoryTensor stack(values, {2, rows, columns});
        Arena arena;
        const Tensor* expected = permuted(arena, *stack.tensor, std::array<std::size_t, 3>{0, 2, 1});
        QVERIFY(holdSameValues(*withLastAxesSwapped(arena, *stack.tensor), *expected, DType::Float32, {}));
    }

    void anotherLayoutHasItsShapeButNoValues() {
        const Scratch scratch;
        const std::string folder = scratch.copy(packedModel("gptq-v2-3"), "model");
        replaceIn(folder + "/config.json", "gptq_v2", "gptq_p");
        const Listing listing(folder);
        COMPARE_TEXT(summaryOf(Value(listing.tensors.at(0).tensor)), "gptq_p_int3 [32 × 96], 1.8 kB");
        QVERIFY(isUndecoded(*listing.tensors[0].tensor));
    }

    void partsThatDoNotFitAreNamed() {
        const Scratch scratch;
        const std::string gptq = scratch.copy(packedModel("gptq-8"), "gptq");
        spoil(gptq + "/model.safetensors", "fc.g_idx", "\3");
        const Outcome outcome = runCairn({"tensors", gptq, "--unpacked", "--stats"});
        QCOMPARE(outcome.code, 2);
        VERIFY_CONTAINS(outcome.errors, "g_idx names a group that has no scale");

        const std::string fp4 = scratch.copy(packedModel("fp4-odd"), "fp4");
        replaceIn(fp4 + "/model.safetensors", "[31, 95]", "[99, 95]");
        const Listing listing(fp4);
        QCOMPARE(listing.tensors.size(), 4U);
        VERIFY_REFUSED(compared(fp4, fp4), ErrorCode::Corrupt, "do not fit its quant_state");
        QCOMPARE(compared(fp4, fp4, Compared::Model).count(Agreement::Same), 4U);
        VERIFY_CONTAINS(listing.problems.at(0).problem.message, "fc.weight is not unpacked");
    }

    void aPackedModelIsComparedWithItsSource() {
        const std::string source = fixture("quantized/packed/source.safetensors");
        for (const std::string name : {"gptq-4", "awq", "nf4-nested"}) {
            const auto errorAgainst = [&](const std::string& other, Compared what) {
                const Comparison comparison = compared(source, other, what);
                return comparison.tensors.size() == 1 ? comparison.tensors[0].result.difference.value().relativeL2 : 9;
            };
            const double expected =
                errorAgainst(fixture("quantized/packed/decoded/" + name + ".safetensors"), Compared::Everything);
            QVERIFY(expected > 0.05 && expected < 0.15);
            QVERIFY(std::abs(errorAgainst(packedModel(name), Compared::Weights) - expected) < 1e-4);
            // The window asks for this.
            QVERIFY(std::abs(errorAgainst(packedModel(name), Compared::Model) - expected) < 1e-4);
        }
        VERIFY_CONTAINS(notesOf(compared(source, packedModel("awq"))), "AWQ rescales channels");
        VERIFY_CONTAINS(notesOf(compared(source, packedModel("awq"), Compared::Everything)), "as they are stored");
    }

    void aConversionAloneCostsNothing_data() {
        QTest::addColumn<QString>("note");
        QTest::newRow("mixtral") << "Q and K was undone";
        QTest::newRow("qwen2") << "go by the names of their sources";
        QTest::newRow("gemma2") << "adds to norms";
        QTest::newRow("gpt2") << "turned back";
        QTest::newRow("nemotron") << "does not know how the architecture \"nemotron\"";
    }
    void aConversionAloneCostsNothing() {
        QFETCH(QString, note);
        const std::string source = sourceModel(QTest::currentDataTag());
        const std::string converted = ggufModel(QTest::currentDataTag());
        for (const Comparison& comparison : {compared(source, converted), compared(converted, source)}) {
            QCOMPARE(comparison.tensors.size(), readDocument(source + "/model.safetensors", {})->tensors.size());
            QCOMPARE(comparison.count(Agreement::Same), comparison.tensors.size());
            VERIFY_CONTAINS(notesOf(comparison), note.toStdString());
        }
    }

    void eachLayerHasItsErrorWorstFirst() {
        const QJsonObject expected = readJson(fixture("quantized/llama_errors.json"));
        const Comparison comparison = compared(sourceModel("llama"), ggufModel("llama-Q4_K_M"));
        QCOMPARE(std::ssize(comparison.tensors), expected.size());
        double previous = 1;
        for (const TensorComparison& row : comparison.tensors) {
            const double error = row.result.difference.value().relativeL2;
            const std::string name = convertedName(row.name).candidates.back();
            QVERIFY2(std::abs(error - expected[name.c_str()].toDouble(9)) < 1e-9, name.c_str());
            QVERIFY(error <= previous);
            previous = error;
        }
        COMPARE_TEXT(comparison.tensors.front().remark(), "bfloat16 → q4_k");
    }

    void aFolderMeansItsModelThoughAConversionLiesInIt() {
        const Scratch scratch;
        const std::string folder = scratch.copy(sourceModel("qwen2"), "model");
        const std::string converted = scratch.copy(ggufModel("qwen2"), "model/Qwen2-0.5B-BF16.gguf");
        COMPARE_TEXT(findSubject(folder, {}).path(), folder);
        COMPARE_TEXT(compared(folder, converted).summary(), "15 tensors the same");
    }

    void packedWeightsAreNeverCastThinnedOrAveraged() {
        const Scratch scratch;
        const std::string output = scratch.path("out.safetensors");
        for (const char* name : {"awq", "gptq-4", "nf4-nested", "fp8"}) {
            const Checkpoint model = *chooseCheckpoint(packedModel(name), {}).checkpoint;
            QVERIFY(planExport(model, {.output = output}, {}).tensorCount > 0);
            VERIFY_REFUSED(planExport(model, {.output = output, .dtype = DType::BFloat16}, {}), ErrorCode::Unsupported,
                           name);
            VERIFY_REFUSED(planResave(model, {.dtype = DType::BFloat16}, {}), ErrorCode::Unsupported, name);
            VERIFY_REFUSED(planResave(model, {.sparsity = 0.5}, {}), ErrorCode::Unsupported, name);
            VERIFY_REFUSED(planAverage(std::array{&model, &model}, {.output = output}, {}), ErrorCode::Unsupported,
                           name);
        }
    }

    void aConversionIsNoFolderForFromPretrained() {
        const Scratch scratch;
        const ExportOptions options{.output = scratch.path("out"), .format = "hub"};
        const std::string folder = scratch.copy(sourceModel("qwen2"), "model");
        const std::string converted = scratch.copy(ggufModel("qwen2"), "model/model.gguf");
        QVERIFY(planExport(*chooseCheckpoint(folder, {}).checkpoint, options, {}).tensorCount > 0);
        VERIFY_REFUSED(planExport(*chooseCheckpoint(converted, {}).checkpoint, options, {}), ErrorCode::Unsupported,
                       "model.gguf");
    }

    void inAnUnknownArchitectureValuesProveThePairs() {
        const Scratch scratch;
        const std::string path = scratch.copy(ggufModel("llama-Q4_K_M"), "model.gguf");
        replaceIn(path, "llama", "other");
        replaceIn(path, "ffn_gate", "whatever");
        const Comparison known = compared(sourceModel("llama"), ggufModel("llama-Q4_K_M"));
        const Comparison proven = compared(sourceModel("llama"), path);
        QVERIFY(std::ranges::equal(known.tensors, proven.tensors, [](const auto& a, const auto& b) {
            return a.name == b.name && a.result.difference.value().maxAbs == b.result.difference.value().maxAbs;
        }));

        // Without the number of heads, nothing undoes the permutation, and so nothing proves those pairs.
        replaceIn(path, "head_count", "head_xxxxx");
        const Comparison partial = compared(sourceModel("llama"), path);
        QCOMPARE(partial.count(Agreement::OnlyA), 4U);
        QCOMPARE(partial.count(Agreement::OnlyB), 4U);
        VERIFY_CONTAINS(notesOf(partial), "12 of 16 tensors");
    }

    void nibblesMayBeSignedOrOffset_data() {
        QTest::addColumn<int>("offset");
        QTest::newRow("signed") << 16;
        QTest::newRow("offset by 8") << 8;
    }
    void nibblesMayBeSignedOrOffset() {
        QFETCH(int, offset);
        constexpr std::int64_t rows = 8;
        constexpr std::int64_t columns = 15;
        std::vector<float> weights;
        std::string bytes(rows * 8, 0);
        for (std::int64_t i = 0; i < rows * columns; ++i) {
            const std::int64_t code = i * i % 31 % 16 - 8;
            weights.push_back(static_cast<float>(code) / 4);
            char& pair = bytes[i / columns * 8 + i % columns / 2];
            pair = static_cast<char>(pair | (code + offset) % 16 << i % columns % 2 * 4);
        }
        Arena arena;
        const Tensor* dump =
            makeRowMajor(arena, DType::UInt8, std::array<std::int64_t, 2>{rows, 8}, arena.make<MemoryStorage>(bytes));
        const std::array scales{ScalesToUnpack{{"weight_scale", {{1, 1}, {0.25}}}}};
        const UnpackedCodes found = unpackCodes({{rows, columns}, weights}, *dump, scales, {}).value();
        COMPARE_TEXT(found.description,
                     std::string("2 to an element along its rows, low nibble first, ") + QTest::currentDataTag());
        QCOMPARE(found.scalings.front().error, 0.0);
    }

    void fourBitDumpsAreUnpacked() {
        const QJsonObject expected = readJson(fixture("quantized/packed/dump_errors.json"));
        const std::map<std::string, std::string> notes{{"gptq", "8 to an element down its columns, low nibble first"},
                                                       {"awq", "in AWQ's order, transposed, unsigned"},
                                                       {"nf4", "2 to an element, high nibble first, as NF4"}};
        const auto layers = reportQuantization(*findDumpRun(fixture("quantized/packed/dumps"), {}), {});
        QCOMPARE(layers.size(), notes.size());
        for (const LayerReport& layer : layers) {
            COMPARE_TEXT(layer.problem, "");
            VERIFY_CONTAINS(layer.notes.at(0), notes.at(layer.name));
            QVERIFY(std::abs(layer.weightError.value() - expected[layer.name.c_str()].toDouble()) < 1e-4);
        }
    }
};

QTEST_APPLESS_MAIN(QuantizedTest)
#include "tst_quantized.moc"
