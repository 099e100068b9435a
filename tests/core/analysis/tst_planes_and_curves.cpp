#include "core/analysis/channels.h"
#include "core/analysis/difference.h"
#include "core/analysis/histogram.h"
#include "core/analysis/matrix_view.h"
#include "core/analysis/plane.h"
#include "core/analysis/spectrum.h"
#include "core/document/document.h"
#include "core/formats/read_document.h"
#include "core/runs/logs/curve_view.h"
#include "tests/support/assertions.h"
#include "tests/support/memory_tensor.h"

#include <cmath>
#include <numeric>
#include <random>

using namespace cairn;
using namespace cairn::test;

namespace {

std::vector<float> counting(std::size_t count) {
    std::vector<float> values(count);
    std::iota(values.begin(), values.end(), 0.0F);
    return values;
}

Tile wholeOf(const Tensor& tensor) {
    const auto [rows, columns] = matrixShape(tensor);
    return readTile(tensor, {0, 0, rows, columns}, rows, columns, {});
}

} // namespace

class PlanesAndCurvesTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void everyPlaneShowsTheElementThatItNames() {
        const MemoryTensor memory(counting(120), {2, 3, 4, 5});
        Arena arena;
        for (std::size_t rows = 0; rows < 4; ++rows) {
            for (std::size_t columns = 0; columns < 4; ++columns) {
                const Plane plane{rows, rows == columns ? std::nullopt : std::optional(columns), {1, 2, 1, 3}};
                const Tile tile = wholeOf(*cutPlane(arena, *memory.tensor, plane));
                QCOMPARE(tile.height, memory.tensor->shape[rows]);
                for (std::int64_t cell = 0; cell < std::ssize(tile.values); ++cell) {
                    const auto value = static_cast<int>(tile.values[cell]);
                    const QString index("[%1, %2, %3, %4]");
                    COMPARE_TEXT(
                        cellIndexText(*memory.tensor, plane, cell / tile.width, cell % tile.width),
                        index.arg(value / 60).arg(value / 20 % 3).arg(value / 5 % 4).arg(value % 5).toStdString());
                }
            }
        }
        VERIFY_REFUSED(cutPlane(arena, *memory.tensor, {2, 3, {2, 0, 0, 0}}), ErrorCode::Usage, "outside");
    }

    void quantizedAndSparseTensorsCanBeTransposed() {
        int tried = 0;
        for (const char* name : {"formats/torch/quantized.pt", "formats/torch/sparse.pt"}) {
            const DocumentPtr document = readDocument(fixture(name), {});
            for (const NamedTensor& named : document->tensors) {
                if (named.tensor->shape.size() != 2 || named.tensor->elementCount > 10000)
                    continue;
                Arena arena;
                const Tile plain = wholeOf(*named.tensor);
                const Tile flipped = wholeOf(*cutPlane(arena, *named.tensor, {1, 0, {0, 0}}));
                for (std::int64_t cell = 0; cell < std::ssize(plain.values); ++cell)
                    QCOMPARE(flipped.at(cell % plain.width, cell / plain.width), plain.values[cell]);
                ++tried;
            }
        }
        QVERIFY(tried > 3);
    }

    void differenceOfFloat4PairsShowsEveryValue() {
        const MemoryTensor a(DType::Float4Pair, bytesOf<std::uint8_t>({0x22, 0x00}), {2, 1});
        const MemoryTensor b(DType::Float4Pair, bytesOf<std::uint8_t>({0x42, 0x70}), {2, 1});
        Arena arena;
        const Tile tile = wholeOf(*subtracted(arena, {a.tensor, b.tensor}));
        QCOMPARE(tile.width, std::int64_t{2});
        QCOMPARE(tile.values, (std::vector<double>{0, 1, 0, 6}));
    }

    void quantilesIgnoreAnOutlierAndNan() {
        for (const std::size_t count : {1001U, 2'000'001U}) {
            std::vector<float> values = counting(count);
            for (float& value : values)
                value = value / static_cast<float>(count - 1) - 0.25F;
            values.back() = 1e30F;
            values.push_back(NAN);
            const MemoryTensor memory(values, {std::ssize(values)});
            const auto found = computeQuantiles(*memory.tensor, std::array{0.01, 0.5, 0.99}, {});
            for (const auto& [i, expected] : {std::pair{0, -0.24}, {1, 0.25}, {2, 0.74}})
                QVERIFY(std::abs(found.at(i) / expected - 1) < 1.1e-3);
        }
    }

    void channelsKeepTheirLargestMagnitude() {
        const MemoryTensor memory({1, -40, 2, 0, -3, 4, 1, 0}, {2, 4});
        QCOMPARE(channelMaxima(*memory.tensor, Along::Rows, {}), (std::vector{40.0, 4.0}));
        const std::vector<double> columns = channelMaxima(*memory.tensor, Along::Columns, {});
        QCOMPARE(columns, (std::vector{3.0, 40.0, 2.0, 0.0}));
        COMPARE_TEXT(describe(findOutliers(columns)), "1 (13×)");
    }

    void singularValuesAreRightBothWays() {
        for (const auto& [rows, columns] : {std::pair<std::int64_t, std::int64_t>{40, 3}, {400'000, 3}, {3, 400'000}}) {
            // Three orthogonal sign patterns, scaled by 1, 2 and 3.
            const std::int64_t length = std::max(rows, columns);
            std::vector<float> values(static_cast<std::size_t>(3 * length));
            for (std::int64_t i = 0; i < length; ++i) {
                for (std::int64_t k = 0; k < 3; ++k)
                    values[rows > columns ? 3 * i + k : k * length + i] =
                        static_cast<float>((i >> k & 1) != 0 ? k + 1 : -k - 1);
            }
            const std::vector<double> found = singularValues(*MemoryTensor(values, {rows, columns}).tensor, {});
            QCOMPARE(found.size(), 3U);
            for (int k = 0; k < 3; ++k)
                QVERIFY(std::abs(found[k] / std::sqrt(length) - (3 - k)) < 1e-9);
            QVERIFY(std::abs(stableRank(found) - 14.0 / 9) < 1e-9);
        }
        VERIFY_REFUSED(singularValues(*MemoryTensor({1, NAN}, {1, 2}).tensor, {}), ErrorCode::Unsupported, "NaN");
        VERIFY_REFUSED(singularValues(*MemoryTensor({}, {5000, 5000}).tensor, {}), ErrorCode::Limit, "4,096");
    }

    void anIndexFindsWhatALoopFinds() {
        std::mt19937 random(5);
        const auto curve = std::make_shared<Curve>();
        for (std::int64_t step = 0; step < 3000; ++step)
            curve->push_back({3 * step, step % 97 == 0 ? NAN : std::normal_distribution()(random)});
        const CurveIndex index(curve);
        for (int round = 0; round < 300; ++round) {
            const std::size_t first = random() % 3000;
            const std::size_t end = first + random() % (3001 - first);
            double low = HUGE_VAL;
            double high = -HUGE_VAL;
            for (std::size_t i = first; i < end; ++i) {
                low = std::fmin(low, (*curve)[i].value);
                high = std::fmax(high, (*curve)[i].value);
            }
            QCOMPARE(index.extremes(first, end).low, low);
            QCOMPARE(index.extremes(first, end).high, high);
        }
        QCOMPARE(index.nearest(7.4)->step, 6);
        QCOMPARE(index.nearest(1e9)->step, 8997);
    }

    void smoothingStartsAtTheFirstValueAndSkipsNan() {
        const Curve result = smoothed({{0, 4}, {1, NAN}, {2, 1}}, 0.5);
        QCOMPARE(result[0].value, 4.0);
        QVERIFY(std::isnan(result[1].value));
        QCOMPARE(result[2].value, 2.0);
    }
};

QTEST_APPLESS_MAIN(PlanesAndCurvesTest)
#include "tst_planes_and_curves.moc"
