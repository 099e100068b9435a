// Loops that adapt to the disk, and what bounds them.

#include "core/base/threads/disk_pace.h"
#include "core/base/threads/parallel.h"
#include "core/engine/json.h"
#include "core/engine/local_engine.h"
#include "core/storage/network.h"
#include "tests/support/assertions.h"
#include "tests/support/saves.h"
#include "tests/support/torch_writer.h"

#include <barrier>
#include <numeric>

using namespace cairn;
using namespace cairn::test;

namespace {

/// Counts the calls that are under way.
class Crowd {
public:
    void visit(const std::function<void()>& action) {
        std::unique_lock lock(mutex_);
        most = std::max(most, ++present_);
        lock.unlock();
        action();
        lock.lock();
        --present_;
    }

    std::size_t most = 0;

private:
    std::mutex mutex_;
    std::size_t present_ = 0;
};

template <class Request>
void compareDisks(const Request& question) {
    std::array<std::string, 2> answers;
    for (const bool isSlow : {false, true}) {
        assumeDiskSlow(isSlow);
        std::string& text = answers.at(isSlow ? 1 : 0);
        const auto result =
            LocalEngine().ask(question, {}, [&](const typename Call<Request>::Row& row) { text += toJsonText(row); });
        text += toJsonText(result);
    }
    COMPARE_TEXT(answers[1], answers[0]);
}

} // namespace

class PaceTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void cleanup() {
        assumeDiskSlow(std::nullopt);
        limitJobs(0);
    }

    /// No call can end before all that may be in flight have begun, so this would hang if the loop did not grow.
    void aLoopGrowsWhileItWaitsAndNoFurtherThanItsBound() {
        assumeDiskSlow(true);
        for (const std::size_t jobs : {0, 1, 5}) {
            limitJobs(jobs);
            const std::size_t width = mostWorkers();
            QVERIFY(jobs == 0 ? width > workerCount() || width >= 64 : width == jobs);
            std::barrier together(static_cast<std::ptrdiff_t>(width));
            Crowd crowd;
            parallelFor(width, [&](std::size_t, std::size_t) {
                onDisk([&] { crowd.visit([&] { together.arrive_and_wait(); }); });
            });
            std::vector<std::atomic<int>> visits(2000);
            parallelFor(4, [&](std::size_t outer, std::size_t) {
                std::vector<Crowd> workers(loopWidth(500));
                parallelFor(500, [&](std::size_t inner, std::size_t worker) {
                    workers.at(worker).visit([&] { onDisk([&] { crowd.visit(std::this_thread::yield); }); });
                    visits[outer * 500 + inner] += static_cast<int>(workers[worker].most);
                });
            });
            QCOMPARE(crowd.most, width);
            QCOMPARE(std::count(visits.begin(), visits.end(), 1), 2000);
        }
    }

    void loopsOfSmallFilesAndOfBucketsHaveBoundsOfTheirOwn() {
        assumeDiskSlow(true);
        const auto mostAtOnce = [](ParallelLoop loop, std::size_t width) {
            std::barrier together(static_cast<std::ptrdiff_t>(width));
            Crowd crowd;
            loop(3 * width, [&](std::size_t index, std::size_t) {
                onDisk([&] {
                    crowd.visit([&] { index < width ? together.arrive_and_wait() : std::this_thread::yield(); });
                });
            });
            return crowd.most;
        };
        for (const std::size_t jobs : {0, 5}) {
            limitJobs(jobs);
            const std::size_t ofFiles = jobs == 0 ? 2 * mostWorkers() : jobs;
            const std::size_t ofBuckets = std::min(overlappedBucketCalls, mostWorkers());
            QCOMPARE(mostAtOnce(smallFilesFor, ofFiles), ofFiles);
            QCOMPARE(mostAtOnce(overlappedBucketFor, ofBuckets), ofBuckets);
        }
    }

    void aFastDiskNeverSeesMoreThreadsThanCores() {
        assumeDiskSlow(false);
        Crowd crowd;
        parallelFor(5000, [&](std::size_t, std::size_t) { onDisk([&] { crowd.visit(std::this_thread::yield); }); });
        QVERIFY(crowd.most <= workerCount());
    }

    void aFailureEndsAGrownLoop() {
        assumeDiskSlow(true);
        const auto body = [](std::size_t index, std::size_t) {
            onDisk(std::this_thread::yield);
            if (index == 700)
                throw Error(ErrorCode::Io, "item 700");
        };
        VERIFY_REFUSED(parallelFor(SIZE_MAX / 2, body), ErrorCode::Io, "item 700");
    }

    void theTightestQuotaCounts() {
        const Scratch scratch;
        scratch.write("slurm/cpu.max", "250000 100000\n");
        scratch.write("slurm/job/cpu.max", "max 100000\n");
        scratch.write("slurm/job/step/cpu.max", "800000 100000\n");
        QCOMPARE(coresOfQuota("0::/slurm/job/step\n", scratch.path()), 3);
        QCOMPARE(coresOfQuota("0::/other\n", scratch.path()), std::nullopt);
        scratch.write("cpu/cpu.cfs_quota_us", "50000\n");
        scratch.write("cpu/cpu.cfs_period_us", "100000\n");
        QCOMPARE(coresOfQuota("5:cpuset:/a\n4:cpu,cpuacct:/docker/abc\n", scratch.path()), 1);
        QCOMPARE(coresOfQuota("5:cpuset:/\n", scratch.path()), std::nullopt);
    }

    void answersAreTheSameOnASlowDisk() {
        const Scratch scratch;
        std::vector<float> values(900'001);
        std::iota(values.begin(), values.end(), 0.3F);
        TorchFile file;
        file.write(scratch.path("large.pt"), dict({{"weight", file.tensor(values)}}));
        compareDisks(request::ListTensors{scratch.path("large.pt"), "", true});
        compareDisks(request::ListTensors{sample(), "", true});
        compareDisks(request::Scan{{sample(), fixture("runs")}});
        compareDisks(request::Check{LocalEngine().ask(request::Scan{{sample()}}, {}).runs});
        compareDisks(request::MeasureStorage{{sample()}});
    }

    void aPruneOnASlowDiskIsTheSameAndIsUndone_data() {
        QTest::addColumn<bool>("slims");
        QTest::newRow("removing") << false;
        QTest::newRow("slimming") << true;
    }
    void aPruneOnASlowDiskIsTheSameAndIsUndone() {
        QFETCH(bool, slims);
        const Scratch scratch;
        std::vector<int> epochs(30);
        std::iota(epochs.begin(), epochs.end(), 1);
        for (const char* run : {"a", "b", "c"})
            writeSaves(scratch.path(run), numbered("epoch_#.pt", epochs, Payload::Resumable));
        makeLink("a/epoch_7.pt", scratch.path("needed"));
        letAge(scratch.path());
        const PruneRules rules{.keepLast = 2, .slims = slims};
        assumeDiskSlow(false);
        const std::string expected = removedBy(scratch.path(), rules);
        assumeDiskSlow(true);
        COMPARE_TEXT(removedBy(scratch.path(), rules), expected);

        const std::string before = describeTree(scratch.path("a"));
        LocalEngine engine;
        const HeldId survey = engine.ask(request::StartSurvey{scratch.path()}, {});
        engine.ask(request::Apply{engine.ask(request::PlanPrune{survey, rules}, {}).plan}, {});
        QVERIFY(describeTree(scratch.path("a")) != before);
        QVERIFY(slims || namesIn(scratch.path("a")) == "epoch_7.pt epoch_29.pt epoch_30.pt");
        QCOMPARE(engine.ask(request::Undo{scratch.path()}, {}).value().restored.size(), 83U);
        COMPARE_TEXT(describeTree(scratch.path("a")), before);
    }
};

QTEST_GUILESS_MAIN(PaceTest)
#include "tst_pace.moc"
