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
#include <QLabel>
#include <QTabBar>
#include <QTabWidget>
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
    /// `beforeAccess` runs on the thread that is about to open or read a file.
    explicit Driver(std::function<void(const Access&)> beforeAccess = {}, const QString& settingsFile = {})
        : spy_([this, hook = std::move(beforeAccess), gui = std::this_thread::get_id()](const Access& access) {
              guiAccesses_ += std::this_thread::get_id() == gui ? 1 : 0;
              if (hook)
                  hook(access);
              return 0;
          }),
          window(engine_, settingsFile.isEmpty() ? settings_.filePath("cairn.ini") : settingsFile) {
        watchModelsIn(window);
        window.show();
        activate();
    }
    Driver(const Driver&) = delete;
    Driver& operator=(const Driver&) = delete;
    ~Driver() { QCOMPARE(guiAccesses_.load(), 0); }

    static void watchModelsIn(QWidget& widget) {
        for (const auto* view : widget.findChildren<QAbstractItemView*>()) {
            // Qt's tester would fetch from inside a reset, and then blame the model for it.
            (new QAbstractItemModelTester(view->model(), &widget))->setUseFetchMore(false);
            if (const auto* proxy = qobject_cast<QAbstractProxyModel*>(view->model()))
                new QAbstractItemModelTester(proxy->sourceModel(), &widget);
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
    void settle() const { QTRY_VERIFY_WITH_TIMEOUT(!window.isBusy(), 120'000); }

    void open(const std::string& path) {
        window.open({path});
        settle();
    }

    void press(Qt::Key key, Qt::KeyboardModifiers modifiers = {}) {
        QTest::keyClick(window.focusWidget() != nullptr ? window.focusWidget() : &window, key, modifiers);
    }

    /// The first row, at any depth, with a cell that contains the text.
    QModelIndex row(const QString& view, const QString& text) const { return search(*find(view).model(), {}, text); }

    void click(const QString& name, const QString& text, Qt::KeyboardModifiers modifiers = {}) const {
        QTreeView& view = find(name);
        const QModelIndex index = row(name, text);
        QVERIFY2(index.isValid(), qPrintable(name + " has no " + text));
        view.scrollTo(index);
        QTest::mouseClick(view.viewport(), Qt::LeftButton, modifiers, view.visualRect(index).center());
        settle();
    }
    void push(const QString& name) const {
        auto& button = find<QAbstractButton>(name);
        QTest::mouseClick(&button, Qt::LeftButton, {}, {8, button.height() / 2});
    }
    void choose(const QString& name, int index) const {
        auto& box = find<QComboBox>(name);
        box.setCurrentIndex(index);
        Q_EMIT box.activated(index);
    }
    void turnTo(const QString& name, const QString& title) const {
        auto& holder = find<QWidget>(name);
        QTabBar& bar =
            holder.inherits("QTabBar") ? static_cast<QTabBar&>(holder) : *static_cast<QTabWidget&>(holder).tabBar();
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
