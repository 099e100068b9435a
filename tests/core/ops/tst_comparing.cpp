#include "core/ops/compare/compare.h"
#include "core/ops/quant/quant_report.h"
#include "tests/support/assertions.h"
#include "tests/support/memory_tensor.h"
#include "tests/support/torch_writer.h"

#include <hwy/targets.h>

#include <cmath>
#include <random>

using namespace cairn;
using namespace cairn::test;

namespace {

Difference differenceOf(const MemoryTensor& a, const MemoryTensor& b, ErrorBounds tolerance = {}) {
    return computeDifferences(std::array{TensorPair{a.tensor, b.tensor}}, tolerance, {}).front().difference.value();
}

Difference differenceOf(const std::vector<float>& a, const std::vector<float>& b, ErrorBounds tolerance = {}) {
    return differenceOf(MemoryTensor(a, {std::ssize(a)}), MemoryTensor(b, {std::ssize(b)}), tolerance);
}

std::string rowsOf(const Comparison& comparison) {
    std::string text;
    for (const TensorComparison& row : comparison.tensors)
        text += row.name + ' ' + std::string(nameOf(row.agreement)) + "; ";
    return text;
}

Comparison compared(const std::string& a, const std::string& b) {
    return compare(findSubject(a, {}), findSubject(b, {}), {}, {});
}

void dump(const Scratch& scratch, const std::string& name, const std::vector<float>& values,
          const std::vector<std::int64_t>& shape) {
    TorchFile file;
    file.write(scratch.path(name + ".pt"), file.tensor(values, shape));
}

constexpr std::int64_t side = 16;

/// A square layer whose scales run along its columns, or else its rows. Returns its weights.
std::vector<float> dumpSquareLayer(const Scratch& scratch, bool byColumn, float scaleFactor = 1) {
    std::mt19937 random(1);
    std::vector<float> scales(side), codes, weights;
    std::ranges::generate(scales, [&] { return std::uniform_real_distribution(0.001F, 0.01F)(random); });
    for (std::int64_t i = 0; i < side * side; ++i) {
        const float exact = std::uniform_real_distribution(-127.0F, 127.0F)(random);
        codes.push_back(std::round(exact));
        weights.push_back(exact * scales[byColumn ? i % side : i / side]);
    }
    for (float& scale : scales)
        scale *= scaleFactor;
    dump(scratch, "weights/fc.weight_16x16", weights, {side, side});
    dump(scratch, "generate_weights/fc.weight_16x16", codes, {side, side});
    if (scaleFactor != 0)
        dump(scratch, "generate_weights/fc.weight_scale_16", scales, {side});
    return weights;
}

LayerReport onlyLayer(const Scratch& scratch) {
    return reportQuantization(*findDumpRun(scratch.path(), {}), {}).at(0);
}

} // namespace

class ComparingTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void cleanup() { hwy::SetSupportedTargetsForTest(0); }

    void everyTargetAgreesWithPlainCode() {
        std::mt19937 random(2);
        std::vector<float> a(10'007), b;
        std::ranges::generate(a, [&] { return std::normal_distribution<float>()(random); });
        long double errors = 0, squaresOfA = 0, squaresOfB = 0, products = 0, largest = 0;
        for (const long double x : a) {
            const long double y = b.emplace_back(static_cast<float>(x) + std::normal_distribution(0.0F, 0.1F)(random));
            errors += (x - y) * (x - y), squaresOfA += x * x, squaresOfB += y * y, products += x * y;
            largest = std::max(largest, std::abs(x - y));
        }
        a.insert(a.begin() + 5000, {NAN, INFINITY});
        b.insert(b.begin() + 5000, {NAN, INFINITY});
        for (const std::int64_t target : hwy::SupportedAndGeneratedTargets()) {
            hwy::SetSupportedTargetsForTest(target);
            const Difference found = differenceOf(a, b);
            QCOMPARE(found.maxAbs, static_cast<double>(largest));
            QCOMPARE(found.relativeL2, static_cast<double>(std::sqrt(errors / squaresOfA)));
            QCOMPARE(found.cosine.value(), static_cast<double>(products / std::sqrt(squaresOfA * squaresOfB)));
        }
    }

    void edgeValuesAreJudgedExactly() {
        QVERIFY(differenceOf({NAN, -0.0F, INFINITY}, {NAN, 0, INFINITY}).isWithinTolerance);
        QVERIFY(std::isnan(differenceOf({1, 2}, {1, NAN}, {9, 9}).maxAbs));
        QVERIFY(std::isnan(differenceOf({1, 2}, {1, NAN}).cosine.value()));
        QVERIFY(!differenceOf({INFINITY}, {-INFINITY}, {9, 9}).isWithinTolerance);
        QVERIFY(std::isinf(differenceOf({0, 0}, {0, 1}).relativeL2));
        QVERIFY(!differenceOf({0, 0}, {0, 1}).cosine);
        QVERIFY(differenceOf({100, 0}, {101, 0.25F}, {0.25, 0.01}).isWithinTolerance);
        QVERIFY(!differenceOf({100, 0}, {101, 0.5F}, {0.25, 0.01}).isWithinTolerance);

        const auto of = [](DType dtype, const auto& values, std::int64_t count) {
            return MemoryTensor(dtype, bytesOf(values), {count});
        };
        constexpr std::int64_t large = std::int64_t{1} << 62;
        QCOMPARE(
            differenceOf(of(DType::Int64, std::vector{large}, 1), of(DType::Int64, std::vector{large + 1}, 1)).maxAbs,
            1.0);
        for (const double size : {1e300, 1e-300})
            QCOMPARE(differenceOf(of(DType::Float64, std::vector(64, size), 64),
                                  of(DType::Float64, std::vector(64, 3 * size), 64))
                         .relativeL2,
                     2.0);
        QVERIFY(!differenceOf(of(DType::Complex64, std::vector{3.F, 4.F}, 1),
                              of(DType::Complex64, std::vector{4.F, 3.F}, 1))
                     .isWithinTolerance);
        const std::vector<std::uint16_t> oneAndTwo{0x3F80, 0x4000};
        QVERIFY(differenceOf(of(DType::BFloat16, oneAndTwo, 2), MemoryTensor({1, 2}, {2})).isWithinTolerance);
    }

    void theWorstComesFirstAndLayoutDoesNotMatter() {
        const Scratch scratch;
        TorchFile a, b;
        a.write(scratch.path("a.pt"), dict({{"same", a.tensor({1, 2, 3, 4}, {2, 2})},
                                            {"gone", a.tensor({1})},
                                            {"small", a.tensor({100})},
                                            {"large", a.tensor({1})},
                                            {"grown", a.tensor({1})},
                                            {"broken", a.tensor({1})},
                                            {"args", dict({{"lr", real(0.1)}, {"seed", integer(1)}})}}));
        b.write(scratch.path("b.pt"), dict({{"same", b.tensor({1, 3, 2, 4}, {2, 2}, {1, 2})},
                                            {"new", b.tensor({1})},
                                            {"small", b.tensor({102})},
                                            {"large", b.tensor({2})},
                                            {"grown", b.tensor({1, 2})},
                                            {"broken", b.tensor({NAN})},
                                            {"args", dict({{"lr", real(0.2)}, {"seed", integer(1)}})}}));
        const Comparison comparison = compared(scratch.path("a.pt"), scratch.path("b.pt"));
        COMPARE_TEXT(rowsOf(comparison),
                     "broken changed; large changed; small changed; grown shape; gone only_a; new only_b; same same; ");
        QCOMPARE(comparison.hyperparameters.size(), 1U);
        COMPARE_TEXT(comparison.hyperparameters.front().b->text(), "0.2");
    }

    void everyFixtureEqualsItself() {
        int tried = 0;
        for (const char* name :
             {"dtypes", "views", "sparse", "quantized", "float4", "numerics", "meta", "big_endian"}) {
            const std::string path = fixture(std::string("formats/torch/") + name + ".pt");
            const Comparison comparison = compared(path, path);
            QVERIFY2(comparison.count(Agreement::Same) == comparison.tensors.size(), rowsOf(comparison).c_str());
            tried += static_cast<int>(comparison.tensors.size());
        }
        QVERIFY(tried > 50);
    }

    void wrappedAndBareTensorsFindTheirPartners() {
        const Scratch scratch;
        TorchFile a, b;
        a.write(scratch.path("a.pt"), dict({{"state_dict", dict({{"module.w", a.tensor({1})}})}}));
        b.write(scratch.path("b.pt"), dict({{"w", b.tensor({1})}}));
        COMPARE_TEXT(rowsOf(compared(scratch.path("a.pt"), scratch.path("b.pt"))), "state_dict.module.w same; ");
        TorchFile c, d;
        c.write(scratch.path("c.pt"), dict({{"net.w", c.tensor({1})}, {"step", c.tensor({1})}}));
        d.write(scratch.path("d.pt"), dict({{"module.w", d.tensor({2})}, {"step", d.tensor({1})}}));
        COMPARE_TEXT(rowsOf(compared(scratch.path("c.pt"), scratch.path("d.pt"))), "net.w changed; step same; ");
        dump(scratch, "x", {1}, {1});
        dump(scratch, "y", {2}, {1});
        COMPARE_TEXT(rowsOf(compared(scratch.path("x.pt"), scratch.path("y.pt"))), "x changed; ");
    }

    void weightsComeBeforeOptimizerState() {
        const Comparison comparison =
            compared(sample("huggingface/checkpoint-150"), sample("huggingface/checkpoint-600"));
        QVERIFY(comparison.tensors.front().name.starts_with("transformer."));
        QVERIFY(!comparison.tensors.at(comparison.count(Agreement::Changed) - 1).isModel);
    }

    void dumpsPairWithoutTheirShapes() {
        const Scratch scratch;
        dump(scratch, "a/weights/fc.weight_1x2", {1, 2}, {1, 2});
        dump(scratch, "b/weights/fc.weight_2x1", {1, 2}, {2, 1});
        for (const std::string folder : {"a", "b"}) {
            dump(scratch, folder + "/x_tensor/fc_x_0", {1}, {1});
            dump(scratch, folder + "/x_tensor/fc_x_1", {folder == "a" ? 1.F : 2.F}, {1});
        }
        COMPARE_TEXT(rowsOf(compared(scratch.path("a"), scratch.path("b"))),
                     "x_tensor/fc_x_1 changed; weights/fc.weight shape; x_tensor/fc_x_0 same; ");
        VERIFY_REFUSED(compared(scratch.path("a"), sample("lightning")), ErrorCode::Usage, "another dump folder");
    }

    void theSampleHasPyTorchsErrors() {
        const QJsonObject truth = readJson(fixture("runs/sample-dumps.truth.json"))["layers"].toObject();
        const std::vector<LayerReport> layers = reportQuantization(*findDumpRun(sample("dumps"), {}), {});
        QCOMPARE(std::ssize(layers), truth.size());
        for (const LayerReport& layer : layers) {
            const QJsonValue expected = truth[QString::fromStdString(layer.name)];
            QVERIFY(std::abs(layer.weightError.value() / expected["weight_rel_l2"].toDouble() - 1) < 1e-4);
            QVERIFY(std::abs(layer.outputError.value() / expected["output_rel_l2"].toDouble() - 1) < 1e-4);
            QVERIFY(layer.dumpedOutputError.value() < 1e-5);
            COMPARE_TEXT(layer.outliers.empty() ? "" : layer.name, &layer == layers.data() ? "layers.1.fc1" : "");
        }
        QCOMPARE(layers.front().outliers.front().channel, 13);
        QVERIFY(layers.front().weightError < layers.at(1).weightError);
    }

    void aSquareLayerTellsWhichAxisFits() {
        for (const bool byColumn : {false, true}) {
            const Scratch scratch;
            dumpSquareLayer(scratch, byColumn);
            const LayerReport layer = onlyLayer(scratch);
            QCOMPARE(layer.candidates.size(), 2U);
            COMPARE_TEXT(layer.candidates[0].description,
                         byColumn ? "weight_scale, per column" : "weight_scale, per row");
            QVERIFY(layer.candidates[0].fits && !layer.candidates[1].fits && layer.weightError < 0.01);
            QVERIFY(!layer.outputError);
        }
    }

    void aWrongScaleIsBlamedAndAMissingOneFitted() {
        const Scratch wrong, missing;
        dumpSquareLayer(wrong, false, 2);
        QVERIFY(onlyLayer(wrong).weightError > 0.5);
        VERIFY_CONTAINS(onlyLayer(wrong).notes.at(0), "fitted scales, per row would give");
        dumpSquareLayer(missing, true, 0);
        COMPARE_TEXT(onlyLayer(missing).candidates.at(0).description, "fitted scales, per column");
        QVERIFY(onlyLayer(missing).weightError < 0.01);
    }

    void soundRecipesAreNotBlamed_data() {
        QTest::addColumn<QString>("recipe");
        QTest::addColumn<QString>("expected");
        const auto add = [](const char* recipe, const char* expected) { QTest::newRow(recipe) << recipe << expected; };
        add("scale smoothed vector", "weight_scale, per tensor, smoothed by smooth_scale");
        add("scale smoothed", "weight_scale, per tensor, with fitted smoothing");
        add("scale offset zero", "weight_scale, per tensor, with zero points");
        add("scale offset", "weight_scale, per tensor, with fitted zero points");
        add("offset zero", "fitted scales, per tensor, with zero points");
        add("ragged", "weight_scale, per group of 32 in a row");
        add("product", "fitted scales, per tensor");
        add("number", "weight_scale, per tensor");
    }

    void soundRecipesAreNotBlamed() {
        QFETCH(QString, recipe);
        QFETCH(QString, expected);
        constexpr std::int64_t rows = 24, columns = 40;
        constexpr float scale = 0.01F;
        std::mt19937 random(3);
        std::vector<float> smoothing, codes, weights, groups;
        for (std::int64_t column = 0; column < columns; ++column)
            smoothing.push_back(recipe.contains("smoothed") ? static_cast<float>(1 + column % 5) : 1);
        for (std::int64_t i = 0; i < rows * columns; ++i) {
            const float exact = std::uniform_real_distribution(-127.0F, 127.0F)(random);
            if (i % columns % 32 == 0)
                groups.push_back(recipe == "ragged" ? scale * static_cast<float>(1 + groups.size() % 3) : scale);
            codes.push_back(std::round(exact) + (recipe.contains("offset") ? 128.F : 0.F));
            weights.push_back(exact * groups.back() / smoothing[i % columns]);
        }
        const Scratch scratch;
        const std::string layer = "generate_weights/fc.";
        dump(scratch, "weights/fc.weight_24x40", weights, {rows, columns});
        dump(scratch, layer + "weight_24x40", codes, {rows, columns});
        dump(scratch, layer + "weight_shape_2", {rows, columns}, {2});
        dump(scratch, layer + "x_scale_1", {7}, {1});
        dump(scratch, layer + "x_zero_point_1", {3}, {1});
        dump(scratch, "x_tensor/fc_1x40", smoothing, {1, columns});
        if (recipe.contains("scale"))
            dump(scratch, layer + "weight_scale_1", {scale}, {1});
        if (recipe.contains("vector"))
            dump(scratch, layer + "smooth_scale_40", smoothing, {columns});
        if (recipe.contains("zero"))
            dump(scratch, layer + "weight_zero_point_1", {128}, {1});
        if (recipe == "ragged")
            dump(scratch, layer + "weight_scale_24x2", groups, {rows, 2});
        if (recipe == "product")
            dump(scratch, layer + "a_1", {0.8F * scale}, {1});
        if (recipe == "number")
            TorchFile().write(scratch.path(layer + "weight_scale_.pt"), real(scale));
        const LayerReport report = onlyLayer(scratch);
        COMPARE_TEXT(report.problem, "");
        COMPARE_TEXT(report.candidates.at(0).description, expected.toStdString());
        QVERIFY(report.weightError.value() < 0.005 && report.outputError.value() < 0.01);
    }

    void theDumpedOutputsTellWhichWayASquareLayerFaces() {
        const Scratch scratch;
        const std::vector<float> weights = dumpSquareLayer(scratch, false);
        std::vector<float> x(side);
        x[3] = 1;
        dump(scratch, "x_tensor/fc_x_0", x, {1, side});
        dump(scratch, "y_tensor/fc_y_0", {weights.begin() + 3 * side, weights.begin() + 4 * side}, {1, side});
        VERIFY_CONTAINS(onlyLayer(scratch).notes.at(0), "inputs × outputs");
        QCOMPARE(onlyLayer(scratch).dumpedOutputError.value(), 0.0);
    }

    void oneBadDumpSpoilsOnlyItsLayer() {
        const Scratch scratch;
        const std::string folder = scratch.copy(sample("dumps"), "dumps");
        writeFile(folder + "/generate_weights/layers.0.fc1.weight_64x32.pt", "junk");
        const std::vector<LayerReport> layers = reportQuantization(*findDumpRun(folder, {}), {});
        COMPARE_TEXT(layers.front().name, "layers.1.fc1");
        VERIFY_CONTAINS(layers.back().problem, "layers.0.fc1.weight_64x32.pt");
    }
};

QTEST_APPLESS_MAIN(ComparingTest)
#include "tst_comparing.moc"
