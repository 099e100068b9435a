/// Works the real window by clicks and keys, on an engine that sends everything through JSON.
#pragma once

#include "model/shell/roles.h"
#include "tests/core/engine/json_engine.h"
#include "tests/support/file_spy.h"
#include "views/shell/main_window.h"

#include <QAbstractButton>
#include <QAbstractItemModelTester>
#include <QAbstractProxyModel>
#include <QComboBox>
#include <QDialog>
#include <QHeaderView>
#include <QLabel>
#include <QLineEdit>
#include <QTabBar>
#include <QTemporaryDir>
#include <QTest>
#include <QTreeView>

#include <atomic>
#include <stdexcept>
#include <thread>

namespace cairn::test {

/// Every model is under `QAbstractItemModelTester`, and a file access on
/// the GUI thread fails the test.
class Driver {
public:
    /// `beforeAccess` runs on the thread that is about to open or read a file. `engine` takes the place of the usual
    /// one.
    explicit Driver(std::function<void(const Access&)> beforeAccess = {}, const QString& settingsFile = {},
                    Engine* engine = nullptr)
        : spy_([this, hook = std::move(beforeAccess), gui = std::this_thread::get_id()](const Access& access) {
              guiAccesses_ += std::this_thread::get_id() == gui ? 1 : 0;
              if (hook)
                  hook(access);
              return 0;
          }),
          window(engine != nullptr ? *engine : engine_,
                 settingsFile.isEmpty() ? settings_.filePath("cairn.ini") : settingsFile) {
        window.show();
        activate();
    }
    Driver(const Driver&) = delete;
    Driver& operator=(const Driver&) = delete;
    ~Driver() { QCOMPARE(guiAccesses_.load(), 0); }

    /// Pages and dialogs are made when they are first shown, so this is repeated after every step.
    void watchModels() const {
        for (auto* view : window.findChildren<QAbstractItemView*>()) {
            if (!checksModels || view->model() == nullptr || view->property("is watched").toBool())
                continue;
            view->setProperty("is watched", true);
            // Qt's tester would fetch from inside a reset, and then blame the model for it.
            (new QAbstractItemModelTester(view->model(), view))->setUseFetchMore(false);
            if (const auto* proxy = qobject_cast<QAbstractProxyModel*>(view->model()))
                new QAbstractItemModelTester(proxy->sourceModel(), view);
        }
    }

    template <class Widget = QTreeView>
    Widget& find(const QString& name) const {
        QList<QWidget*> namesakes = window.findChildren<QWidget*>(name);
        std::stable_partition(namesakes.begin(), namesakes.end(), [](const QWidget* one) { return one->isVisible(); });
        for (QWidget* widget : std::as_const(namesakes)) {
            if (auto* found = dynamic_cast<Widget*>(widget))
                return *found;
        }
        throw std::logic_error("no widget is named " + name.toStdString());
    }

    QString label(const QString& name) const { return find<QLabel>(name).text(); }

    void activate() {
        window.activateWindow();
        QVERIFY(QTest::qWaitForWindowActive(&window));
    }
    /// Work can start more work from a queued call, so the window has to be idle twice in a row.
    void settle() const {
        watchModels();
        const auto isIdle = [this] {
            const bool wasIdle = !window.isBusy();
            QCoreApplication::processEvents();
            return wasIdle && !window.isBusy();
        };
        QVERIFY(QTest::qWaitFor(isIdle, 120'000));
    }

    void open(const std::string& path) {
        window.open({path});
        settle();
    }

    void press(Qt::Key key, Qt::KeyboardModifiers modifiers = {}) {
        QTest::keyClick(window.focusWidget() != nullptr ? window.focusWidget() : &window, key, modifiers);
        watchModels();
    }
    /// A shortcut with Ctrl, and all the work that it starts.
    void command(Qt::Key key, Qt::KeyboardModifiers more = {}) {
        activate();
        press(key, Qt::ControlModifier | more);
        settle();
    }
    void type(const QString& field, const std::string& text) const {
        auto& edit = find<QLineEdit>(field);
        edit.selectAll();
        QTest::keyClicks(&edit, QString::fromStdString(text));
    }
    void filter(const QString& text) {
        command(Qt::Key_L);
        QTest::keyClicks(window.focusWidget(), text);
        settle();
    }
    /// Waits for the dialog's plan, accepts it, and waits for the change.
    void confirm() {
        QTRY_VERIFY2_WITH_TIMEOUT(find<QWidget>("confirm").isEnabled(), qPrintable(label("plan summary")), 60'000);
        push("confirm");
        QTRY_VERIFY(window.findChild<QDialog*>() == nullptr);
        settle();
        activate();
    }

    /// The first row, at any depth, with a cell that contains the text.
    QModelIndex row(const QString& view, const QString& text) const { return search(*find(view).model(), {}, text); }

    void click(const QString& name, const QString& text, Qt::KeyboardModifiers modifiers = {}) const {
        QTreeView& view = find(name);
        const QModelIndex index = row(name, text);
        QVERIFY2(index.isValid(), qPrintable(name + " has no " + text));
        QVERIFY2(view.isVisible(), qPrintable(name));
        clicks += index.parent().isValid() && !view.isExpanded(index.parent()) ? 2 : 1;
        view.scrollTo(index);
        QTest::mouseClick(view.viewport(), Qt::LeftButton, modifiers, view.visualRect(index).center());
        settle();
    }
    void clickTitle(const QString& name, const QString& title) const {
        QHeaderView& header = *find(name).header();
        const int section = column(name, title);
        QVERIFY2(section >= 0 && !header.isSectionHidden(section), qPrintable(title));
        ++clicks;
        QTest::mouseClick(header.viewport(), Qt::LeftButton, {}, {header.sectionViewportPosition(section) + 12, 5});
        settle();
    }
    void push(QAbstractButton& button) const {
        QVERIFY2(button.isVisible() && button.isEnabled(), qPrintable(button.objectName()));
        ++clicks;
        QTest::mouseClick(&button, Qt::LeftButton, {}, {8, button.height() / 2});
        watchModels();
    }
    void push(const QString& name) const { push(find<QAbstractButton>(name)); }
    void pushAndWait(const QString& name) const {
        push(name);
        settle();
    }
    void choose(const QString& name, int index) const {
        auto& box = find<QComboBox>(name);
        box.setCurrentIndex(index);
        Q_EMIT box.activated(index);
    }
    void turnTo(const QString& name, const QString& title) const {
        auto& bar = find<QTabBar>(name);
        QVERIFY2(bar.isVisible(), qPrintable(name));
        ++clicks;
        for (int tab = 0; tab < bar.count(); ++tab) {
            if (bar.tabText(tab) == title)
                QTest::mouseClick(&bar, Qt::LeftButton, {}, bar.tabRect(tab).center());
        }
        QCOMPARE(bar.tabText(bar.currentIndex()), title);
    }
    static void hover(QWidget& widget, QPointF position) {
        QMouseEvent move(QEvent::MouseMove, position, widget.mapToGlobal(position), Qt::NoButton, {}, {});
        QCoreApplication::sendEvent(&widget, &move);
    }
    static void turnWheel(QWidget& widget, QPointF position) {
        QWheelEvent turn(position, widget.mapToGlobal(position), {}, {0, 120}, {}, {}, Qt::NoScrollPhase, false);
        QCoreApplication::sendEvent(&widget, &turn);
    }

    int column(const QString& view, const QString& title) const {
        const QAbstractItemModel& model = *find(view).model();
        for (int section = 0; section < model.columnCount(); ++section) {
            if (model.headerData(section, Qt::Horizontal).toString() == title)
                return section;
        }
        return -1;
    }

    QString cell(const QString& view, const QString& rowText, const QString& title) const {
        return row(view, rowText).siblingAtColumn(column(view, title)).data().toString();
    }

    int rowCount(const QString& view) const { return find(view).model()->rowCount(); }

    /// Of the leaderboard.
    int checkpointCount() const {
        const QAbstractItemModel& model = *find("Leaderboard").model();
        int count = 0;
        for (int run = 0; run < model.rowCount(); ++run)
            count += model.rowCount(model.index(run, 0));
        return count;
    }
    QString runAt(int place) const { return find("Leaderboard").model()->index(place, 0).data().toString(); }
    QString badges(const QString& rowText) const {
        return row("Leaderboard", rowText).siblingAtColumn(0).data(BadgesRole).toStringList().join(", ");
    }

    /// Those that a user would need for the steps so far.
    mutable int clicks = 0;
    /// Qt's tester visits every cell, which is too slow for a huge model.
    bool checksModels = true;

private:
    static QModelIndex search(const QAbstractItemModel& model, const QModelIndex& parent, const QString& text) {
        for (int row = 0; row < model.rowCount(parent); ++row) {
            for (int column = 0; column < model.columnCount(parent); ++column) {
                const QModelIndex cell = model.index(row, column, parent);
                if (cell.data().toString().contains(text) || cell.data(FullTextRole).toString().contains(text))
                    return cell;
            }
            if (const QModelIndex below = search(model, model.index(row, 0, parent), text); below.isValid())
                return below;
        }
        return {};
    }

    std::atomic<int> guiAccesses_ = 0;
    QTemporaryDir settings_;
    FileSpy spy_;
    JsonEngine engine_;

public:
    MainWindow window; ///< Last, so that its threads end before the spy does.
};

} // namespace cairn::test
