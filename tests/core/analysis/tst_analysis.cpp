#include "core/analysis/histogram.h"
#include "core/analysis/kernels.h"
#include "core/analysis/matrix_view.h"
#include "core/document/tensor_reader.h"
#include "tests/support/assertions.h"
#include "tests/support/memory_tensor.h"

#include <hwy/targets.h>

#include <cmath>
#include <cstring>
#include <numeric>
#include <random>

using namespace cairn;
using namespace cairn::test;

namespace {

template <class T>
std::string normalValues(std::size_t count, double mean, double deviation) {
    std::mt19937 random(3);
    std::normal_distribution<double> normal(mean, deviation);
    std::vector<T> values(count);
    std::ranges::generate(values, [&] { return static_cast<T>(normal(random)); });
    return bytesOf(values);
}

/// Two plain passes in extended precision.
Moments reference(const std::vector<double>& values) {
    Moments moments;
    for (const double value : values) {
        ++(std::isnan(value) ? moments.nan : std::isinf(value) ? moments.inf : moments.finite);
        moments.zeros += value == 0 ? 1 : 0;
        if (std::isfinite(value)) {
            moments.min = std::min(moments.min, value);
            moments.max = std::max(moments.max, value);
            moments.mean += value;
        }
    }
    moments.mean /= std::max<std::int64_t>(moments.finite, 1);
    for (const double value : values)
        moments.squaredDeviations += std::isfinite(value) ? (value - moments.mean) * (value - moments.mean) : 0;
    return moments;
}

void compareMoments(const Moments& actual, const Moments& expected) {
    QCOMPARE(std::tuple(actual.finite, actual.nan, actual.inf, actual.zeros),
             std::tuple(expected.finite, expected.nan, expected.inf, expected.zeros));
    QVERIFY(actual.min == expected.min && actual.max == expected.max);
    const long double count = std::max<std::int64_t>(expected.finite, 1);
    const long double deviation = std::sqrt(expected.squaredDeviations / count);
    QVERIFY(std::abs(actual.mean - expected.mean) <= 1e-7L * deviation);
    QVERIFY(std::abs(std::sqrt(actual.squaredDeviations / count) - deviation) <= 1e-7L * deviation);
}

} // namespace

class AnalysisTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void cleanup() { hwy::SetSupportedTargetsForTest(0); }

    void everyTargetAgreesWithPlainCode_data() {
        QTest::addColumn<DType>("dtype");
        QTest::addColumn<QByteArray>("bytes");
        const auto add = [](const char* name, DType dtype, const std::string& bytes) {
            QTest::newRow(name) << dtype << QByteArray::fromStdString(bytes);
        };
        std::vector<std::uint16_t> everyHalf(65536 + 13);
        std::iota(everyHalf.begin(), everyHalf.end(), 0);
        add("every float16", DType::Float16, bytesOf(everyHalf));
        add("every bfloat16", DType::BFloat16, bytesOf(everyHalf));
        add("int16", DType::Int16, bytesOf(everyHalf));
        add("any float32 bits", DType::Float32, normalValues<double>(9001, 0, 1));
        add("weights", DType::Float32, normalValues<float>(50'021, 0, 0.02));
        add("float32 far from zero", DType::Float32, normalValues<float>(50'021, 1e6, 0.01));
        add("float64 far from zero", DType::Float64, normalValues<double>(50'021, 1e6, 0.01));
        add("near float32's maximum", DType::Float32, normalValues<float>(9001, 0, 6e37));
        add("near float64's maximum", DType::Float64, normalValues<double>(9001, 0, 3e307));
        add("near float64's minimum", DType::Float64, normalValues<double>(9001, 0, 1e-300));
        add("outlier first", DType::Float32, bytesOf<float>({1e30F}) + normalValues<float>(9001, 1, 1e-3));
        add("constant", DType::Float32, bytesOf(std::vector<float>(9001, 0.1F)));
        add("all NaN", DType::Float32, bytesOf(std::vector<float>(5000, NAN)));
        add("infinity last", DType::Float32, normalValues<float>(4200, 0, 1) + bytesOf<float>({-INFINITY}));
        add("one value", DType::Float64, bytesOf<double>({-0.0}));
    }
    void everyTargetAgreesWithPlainCode() {
        QFETCH(DType, dtype);
        QFETCH(QByteArray, bytes);
        std::vector<double> values(static_cast<std::size_t>(bytes.size()) / elementBytes(dtype));
        decode(dtype, bytes.constData(), values);
        const Moments expected = reference(values);
        const auto targets = hwy::SupportedAndGeneratedTargets();
        QVERIFY(!targets.empty());
        for (const auto target : targets) {
            hwy::SetSupportedTargetsForTest(target);
            compareMoments(summarize(dtype, bytes.constData(), values.size()), expected);
            QCOMPARE(anyNonFinite(dtype, bytes.constData(), values.size()), expected.nan + expected.inf > 0);
            QVERIFY2(!QTest::currentTestFailed(), hwy::TargetName(target));
        }
    }

    void chunksOnManyThreadsAddUp() {
        const std::string bytes = normalValues<float>(5'000'003, 1e6, 0.05);
        std::vector<float> values(bytes.size() / sizeof(float));
        std::memcpy(values.data(), bytes.data(), bytes.size());
        const MemoryTensor memory(values, {std::ssize(values)});
        const Moments expected = reference({values.begin(), values.end()});
        const Statistics::Finite actual = computeStatistics(*memory.tensor, {}).finite.value_or(Statistics::Finite());
        const auto deviation = static_cast<double>(std::sqrt(expected.squaredDeviations / expected.finite));
        QVERIFY(std::abs(actual.std - deviation) <= 1e-9 * deviation);
        QVERIFY(std::abs(actual.mean - static_cast<double>(expected.mean)) <= 1e-6 * deviation);
    }

    void stopRequestEndsThePass() {
        const MemoryTensor memory(std::vector<float>(1000), {1000});
        const std::stop_source source;
        source.request_stop();
        QVERIFY_THROWS_EXCEPTION(Cancelled, computeStatistics(*memory.tensor, Context().stoppedBy(source.get_token())));
    }

    void anyViewReadsAsItsIndicesSay() {
        std::vector<float> storage(600'000);
        std::iota(storage.begin(), storage.end(), 0.0F);
        MemoryTensor memory(storage, {std::ssize(storage)});
        std::mt19937 random(4);
        const auto below = [&](std::int64_t limit) {
            return static_cast<std::int64_t>(random() % static_cast<std::uint64_t>(limit));
        };
        for (int round = 0; round < 400; ++round) {
            std::vector<std::int64_t> shape(static_cast<std::size_t>(below(5)));
            std::vector<std::int64_t> strides(shape.size());
            std::ranges::generate(shape, [&] { return 1 + below(7); });
            std::ranges::generate(strides, [&] {
                return below(std::array{2, 9, 60, 20'000}.at(static_cast<std::size_t>(below(4))));
            });
            const Tensor* view =
                makeView(memory.arena, DType::Float32, shape, strides, below(100), memory.tensor->storage);

            std::vector<double> expected;
            for (std::int64_t element = 0; element < view->elementCount; ++element) {
                std::int64_t position = view->offset;
                std::int64_t rest = element;
                for (std::size_t axis = shape.size(); axis-- > 0; rest /= shape[axis])
                    position += rest % shape[axis] * strides[axis];
                expected.push_back(static_cast<double>(position));
            }
            const std::int64_t first = below(view->elementCount);
            std::vector<double> actual(static_cast<std::size_t>(1 + below(view->elementCount - first)));
            SourceCache cache(localOnly);
            TensorReader(*view, ElementLayout::rowMajor(*view), cache).read(first, actual);
            QVERIFY(std::equal(actual.begin(), actual.end(), expected.begin() + first));
            QCOMPARE(computeStatistics(*view, {}).finite->mean + 1, static_cast<double>(reference(expected).mean) + 1);
        }
    }

    void histogramCountsEveryFiniteValue() {
        const MemoryTensor memory({0, 0.1F, 1, 2.5F, 4, 4, NAN, INFINITY}, {8});
        const Histogram histogram = computeHistogram(*memory.tensor, computeStatistics(*memory.tensor, {}), 4, {});
        QCOMPARE(histogram.counts, (std::vector<std::int64_t>{2, 1, 1, 2}));
    }

    void shrinkingKeepsOutliersAndNan() {
        std::vector<float> values(std::size_t{1000} * 600, 0.5F);
        values[123 * 600 + 456] = -9;
        values[999 * 600 + 0] = NAN;
        const MemoryTensor memory(values, {1000, 600});
        const Tile whole = readTile(*memory.tensor, {0, 0, 1000, 600}, 10, 6, {});
        QCOMPARE(whole.at(1, 4), -9.0);
        QVERIFY(std::isnan(whole.at(9, 0)));
        QCOMPARE(std::ranges::count(whole.values, 0.5), 58);
        const Tile close = readTile(*memory.tensor, {122, 455, 2, 3}, 100, 100, {});
        QCOMPARE(close.values, (std::vector{0.5, 0.5, 0.5, 0.5, -9.0, 0.5}));
    }
};

QTEST_APPLESS_MAIN(AnalysisTest)
#include "tst_analysis.moc"
