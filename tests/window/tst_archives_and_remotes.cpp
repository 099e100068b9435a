#include "core/hosts/routing_engine.h"
#include "tests/support/assertions.h"
#include "tests/support/saves.h"
#include "tests/support/server.h"
#include "tests/support/ssh_host.h"
#include "tests/support/torch_writer.h"
#include "tests/window/driver.h"
#include "views/plots/heatmap.h"

#include <QInputDialog>

using namespace cairn;
using namespace cairn::test;

/// Runs that are not plain folders of this machine.
class ArchivesAndRemotesTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void anArchiveOpensAsItsRun() {
        const Scratch scratch;
        const std::string archive = scratch.copy(fixture("archives/run.tar.gz"), "run.tar.gz");
        Driver driver;
        driver.open(archive);
        QVERIFY(driver.row("Leaderboard", "epoch=7").isValid());
        VERIFY_CONTAINS(driver.label("toast").toStdString(), "Extracted to " + scratch.path("run") + ": 5 files");
        driver.open(scratch.write("notes.zip", "no archive"));
        VERIFY_CONTAINS(driver.label("warning").toStdString(), "not a zip or tar archive");
    }

    void aHostIsFollowedAndTheWindowKeepsItsPlaceThroughAnOutage() {
        if (!SshHost::canStart())
            QSKIP("sshd is not installed");
        SshHost host;
        host.install();
        writeSaves(host.local("run"), numbered("epoch_#.pt", {1, 2, 3}));
        const auto engine = makeRoutingEngine({});
        Driver driver({}, {}, engine.get());
        driver.open(host.remote("run"));
        driver.click("Leaderboard", "epoch_2");
        const auto isShown = [&](const char* name) { return driver.row("Leaderboard", name).isValid(); };
        const auto save = [&](const char* name) {
            const Unobserved unobserved;
            writeSaves(host.local("run"), {{name}});
        };
        save("epoch_4.pt");
        QTRY_VERIFY_WITH_TIMEOUT(isShown("epoch_4"), 60'000);

        host.relay.mode = Relay::Mode::Cut;
        QTRY_VERIFY_WITH_TIMEOUT(driver.label("running").contains("Offline"), 60'000);
        QVERIFY(isShown("epoch_4"));
        save("epoch_5.pt");
        host.relay.reset();
        QTRY_VERIFY_WITH_TIMEOUT(isShown("epoch_5") && !driver.label("running").contains("Offline"), 60'000);
        driver.settle();
        QCOMPARE(driver.find("Leaderboard").currentIndex().row(), driver.row("Leaderboard", "epoch_2").row());
    }

    /// Nothing comes back meanwhile, so a step that waited for the host would never end.
    void scrubbingAHeatmapNeverWaitsForTheHost() {
        if (!SshHost::canStart())
            QSKIP("sshd is not installed");
        SshHost host;
        host.install();
        const std::string model = host.put(sample("huggingface/checkpoint-150/model.safetensors"), "model.safetensors");
        const auto engine = makeRoutingEngine({});
        Driver driver({}, {}, engine.get());
        driver.open(model);
        driver.command(Qt::Key_2);
        driver.click("Tensors", "wte");
        driver.turnTo("Tensor view", "Heatmap");
        auto& heatmap = driver.find<Heatmap>("Heatmap");
        QTRY_VERIFY(!heatmap.tile().values.empty());
        driver.settle();
        const std::int64_t rows = heatmap.tile().region.rows;

        host.relay.mode = Relay::Mode::Hold;
        for (int step = 0; step < 10; ++step) {
            const QPointF place = heatmap.rect().center() + QPoint(step, step);
            Driver::hover(heatmap, place);
            Driver::turnWheel(heatmap, place);
            QCoreApplication::processEvents();
        }
        QVERIFY(!heatmap.tile().values.empty());
        host.relay.reset();
        QTRY_VERIFY_WITH_TIMEOUT(heatmap.tile().region.rows < rows, 60'000);
    }

    void aRemoteIsBrowsedAndALargeReadWaitsForConsent() {
        if (const std::string obstacle = obstacleTo("named"); !obstacle.empty())
            QSKIP(obstacle.c_str());
        Server server("named");
        TorchFile file;
        file.write(server.local("big.pt"),
                   dict({{"small", file.tensor({1, 2})}, {"large", file.hollowTensor(15'000'000, {7})}}));
        const Scratch scratch;
        const QString settings = QString::fromStdString(scratch.path("cairn.ini"));
        {
            Driver driver({}, settings);
            driver.window.open({"sftp://me:hunter2@cluster/run"});
            driver.press(Qt::Key_L, Qt::ControlModifier | Qt::ShiftModifier);
            auto* dialog = driver.window.findChild<QInputDialog*>();
            dialog->setTextValue(QString::fromStdString(server.remote()));
            dialog->accept();
            QTRY_VERIFY(driver.window.findChild<QDialog*>() == nullptr);
            driver.activate();
            QTRY_VERIFY2_WITH_TIMEOUT(driver.label("status").contains("up to 60.0 MB"),
                                      qPrintable(driver.label("status")), 10'000);
            QVERIFY(server.relay.bytesDown < 2'000'000);
            const auto hasFetched = [&] {
                if (driver.find<QWidget>("Fetch").isVisible())
                    driver.push("Fetch");
                return !driver.window.isBusy();
            };
            QVERIFY(QTest::qWaitFor(hasFetched, 60'000));
            QCOMPARE(driver.cell("Tensors", "large", "Max"), "7");

            server.relay.mode = Relay::Mode::Hold;
            driver.press(Qt::Key_F5);
            QVERIFY(driver.window.isBusy());
            driver.window.close();
        }
        VERIFY_CONTAINS(readFile(settings.toStdString()), "cluster:bucket");
        QVERIFY(!contains(readFile(settings.toStdString()), "hunter2"));
    }
};

QTEST_MAIN(ArchivesAndRemotesTest)
#include "tst_archives_and_remotes.moc"
