#include "core/engine/local_engine.h"
#include "core/storage/local/tuning.h"
#include "views/shell/main_window.h"

#include <QApplication>
#include <QElapsedTimer>
#include <QHeaderView>
#include <QScrollBar>
#include <QSlider>
#include <QTabWidget>
#include <QTemporaryDir>
#include <QTest>
#include <QTimer>
#include <QTreeView>

#include <cstdio>

using namespace cairn;

namespace {

/// Ends the program once one of the tables has been painted with rows in it.
class FirstRows : public QObject {
protected:
    bool eventFilter(QObject* viewport, QEvent* event) override {
        if (event->type() == QEvent::Paint && static_cast<QTreeView*>(viewport->parent())->model()->rowCount() > 0) {
            QTimer::singleShot(0, [] {
                std::puts("painted");
                std::fflush(stdout);
                std::_Exit(0);
            });
        }
        return false;
    }
};

/// Does one step for each turn of the event loop, painting included, and prints the longest turn in milliseconds.
void timePhase(const char* name, const std::function<bool(int turn)>& step) {
    QEventLoop loop;
    QTimer tick;
    QElapsedTimer clock;
    qint64 longest = 0;
    int turn = 0;
    int turnsLeft = 3;
    QObject::connect(&tick, &QTimer::timeout, [&] {
        longest = std::max(longest, clock.restart());
        // Every other turn is left to what the step has posted.
        ++turn;
        if (turnsLeft == 3 && (turn % 2 == 0 || step(turn / 2)))
            return;
        if (--turnsLeft == 0)
            loop.quit();
    });
    clock.start();
    tick.start(1);
    loop.exec();
    std::printf("%s %lld\n", name, longest);
}

void timeTable(MainWindow& window) {
    auto* tabs = window.findChild<QTabWidget*>("Contents");
    auto* table = window.findChild<QTreeView*>("Checkpoints");
    auto* view = table->model()->rowCount() > 0 ? table : window.findChild<QTreeView*>("Dumps");
    timePhase("showing", [&](int) {
        tabs->setCurrentWidget(view);
        return false;
    });
    if (view == table) {
        timePhase("sorting", [&](int turn) {
            view->sortByColumn(turn / 2, turn % 2 == 0 ? Qt::AscendingOrder : Qt::DescendingOrder);
            return turn + 1 < 2 * view->header()->count();
        });
    }
    timePhase("scrolling", [&](int turn) {
        if (view != table)
            view->expand(view->model()->index(turn, 0));
        view->verticalScrollBar()->setValue(view->verticalScrollBar()->maximum() * turn / 200);
        return turn < 200;
    });
}

void timeCurves(MainWindow& window) {
    timePhase("zooming", [&](int turn) {
        QTest::keyClick(window.findChild<QWidget*>("Metric curves"), turn < 20 ? Qt::Key_Plus : Qt::Key_Minus);
        return turn < 40;
    });
    timePhase("smoothing", [&](int turn) {
        window.findChild<QSlider*>("Smoothing")->setValue(turn);
        return turn < 30;
    });
}

} // namespace

/// Usage: timed_window launch|stalls PATH
int main(int count, char** arguments) {
    keepFreedMemory();
    const QApplication application(count, arguments);
    const QTemporaryDir settings;
    LocalEngine engine;
    MainWindow window(engine, settings.filePath("cairn.ini"));
    const std::string path = QApplication::arguments().value(2).toStdString();
    if (QApplication::arguments().value(1) == "launch") {
        FirstRows filter;
        for (const char* name : {"Leaderboard", "Checkpoints"})
            window.findChild<QTreeView*>(name)->viewport()->installEventFilter(&filter);
        window.open({path});
        window.show();
        return QApplication::exec();
    }
    window.show();
    QTest::qWait(200);
    timePhase("scanning", [&](int turn) {
        if (turn == 0)
            window.open({path});
        return window.isBusy();
    });
    path.ends_with("curve") ? timeCurves(window) : timeTable(window);
    return 0;
}
