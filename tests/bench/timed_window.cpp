#include "core/engine/local_engine.h"
#include "core/storage/local/tuning.h"
#include "views/shell/main_window.h"

#include <QApplication>
#include <QComboBox>
#include <QElapsedTimer>
#include <QHeaderView>
#include <QLineEdit>
#include <QScrollBar>
#include <QTemporaryDir>
#include <QTest>
#include <QTimer>
#include <QTreeView>

#include <cstdio>

using namespace cairn;

namespace {

/// The turns between two steps that a user could not take at once.
constexpr int pause = 20;

/// Ends the program once the leaderboard has been painted with rows in it.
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

void pressInPhase(const char* name, MainWindow& window, Qt::Key key) {
    timePhase(name, [&](int turn) {
        if (turn == 0)
            QTest::keyClick(&window, key, Qt::ControlModifier);
        return turn < 5 || window.isBusy();
    });
}

void timeScrolling(QTreeView& view) {
    timePhase("scrolling", [&](int turn) {
        view.expand(view.model()->index(turn, 0));
        view.verticalScrollBar()->setValue(view.verticalScrollBar()->maximum() * turn / 200);
        return turn < 200;
    });
}

void timeFiltering(MainWindow& window) {
    auto* filter = window.findChild<QLineEdit*>("Filter");
    timePhase("filtering", [&](int turn) {
        if (turn < 4 * pause && turn % pause == 0)
            QTest::keyClick(filter, turn < 2 * pause ? Qt::Key_1 : Qt::Key_Backspace);
        return turn < 4 * pause || window.isBusy();
    });
}

void timeRuns(MainWindow& window) {
    auto* view = window.findChild<QTreeView*>("Leaderboard");
    int column = 0;
    timePhase("sorting", [&](int) {
        if (!window.isBusy())
            Q_EMIT view->header()->sectionClicked(column++);
        return column < view->header()->count();
    });
    timeScrolling(*view);
    timeFiltering(window);
    view->setFocus();
    timePhase("selecting", [&](int turn) {
        if (turn < 20)
            QTest::keyClick(view, Qt::Key_Down);
        if (turn == 20)
            view->selectAll();
        return turn < 25 || window.isBusy();
    });
    view->clearSelection();
    pressInPhase("inspecting", window, Qt::Key_I);
    pressInPhase("tensors", window, Qt::Key_2);
    pressInPhase("comparing", window, Qt::Key_3);
    pressInPhase("planning", window, Qt::Key_4);
    pressInPhase("checking", window, Qt::Key_5);
    pressInPhase("returning", window, Qt::Key_1);
}

void timeCurves(MainWindow& window) {
    timePhase("zooming", [&](int turn) {
        QTest::keyClick(window.findChild<QWidget*>("Chart 1"), turn < 20 ? Qt::Key_Plus : Qt::Key_Minus);
        return turn < 40;
    });
    timePhase("smoothing", [&](int turn) {
        window.findChild<QComboBox*>("Smoothing")->setCurrentIndex(std::min(turn / pause, 4));
        return turn < 5 * pause || window.isBusy();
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
        window.open({path});
        window.findChild<QTreeView*>("Leaderboard")->viewport()->installEventFilter(&filter);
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
    if (path.ends_with("curve")) {
        timeCurves(window);
    } else if (auto* dumps = window.findChild<QTreeView*>("Dumps")) {
        timeScrolling(*dumps);
        timeFiltering(window);
    } else {
        timeRuns(window);
    }
    return 0;
}
